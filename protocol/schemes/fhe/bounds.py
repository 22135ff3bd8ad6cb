"""The lattice's parameters, and the worst-case bounds that docs/fhe.md derives from them."""

import math
from fractions import Fraction

from protocol.core.field import P

# A polynomial has this many coefficients, and so a ciphertext holds this many values.
N = 16_384
# Ciphertexts are modulo Q. Keys have one prime more, and are modulo 300 bits.
PRIMES = (1152921504600260609, 1152921504604979201, 1152921504605962241, 1152921504606584833)
SPECIAL_PRIME = 1152921504606683137
KEY_PRIMES = (*PRIMES, SPECIAL_PRIME)
Q = math.prod(PRIMES)
# SEAL takes no plaintext modulus as large as p, so a product is made modulo each of these.
PLAIN_PRIMES = (9007199252545537, 9007199252807681, 9007199252840449, 9007199253921793)
T = math.prod(PLAIN_PRIMES)
# An error is the difference between two counts of heads in this many tosses, as in SEAL.
ERROR_TOSSES = 21

MOST_PARTIES = 32
# The statistical distance that one run may put between a coalition's view and a simulation of it.
DISTANCE = Fraction(1, 2**40)
# Smudging is uniform over 2^bits integers around 0. A sum leaves room to tell garbage by.
SUM_SMUDGING_BITS = 121


def sum_noise(n: int) -> int:
    """Bound the noise in the sum of n fresh ciphertexts, under the sum of n keys."""
    return n * n * N


def product_noise(n: int) -> int:
    """Bound the noise in the relinearised product of two such sums."""
    return 4 * max(PLAIN_PRIMES) * n**3 * N**3


def product_smudging_bits(n: int) -> int:
    """All parties' smudging takes up at most half of what decryption can round away."""
    return (Q // (2 * n * max(PLAIN_PRIMES))).bit_length() - 1


def largest_product(n: int) -> int:
    return n * n * P * P


def mask_bits(n: int) -> int:
    """All parties' masks take up at most a quarter of T, which leaves room to tell garbage by."""
    return (T // (4 * n)).bit_length() - 1


def most_products(n: int) -> int:
    """Return how many one run may make. Half of DISTANCE is left for its sums."""
    smudged = Fraction(product_noise(n), 2 ** product_smudging_bits(n))
    masked = Fraction(largest_product(n), 2 ** mask_bits(n))
    return int(DISTANCE / 2 / (len(PLAIN_PRIMES) * smudged + masked))
