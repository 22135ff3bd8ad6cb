"""What a dealer claims about the values that it deals: valid triples, or an input in range."""

from dataclasses import dataclass

import numpy as np

from protocol.core import field
from protocol.core.engine import Limits
from protocol.core.field import Elements


@dataclass(frozen=True)
class Claims:
    """That x * y = z, element by element, and that `zeros` is all zero.

    Each is an affine map of the dealt values, so a party gets its shares of them from its shares.
    """

    x: Elements
    y: Elements
    z: Elements
    zeros: Elements

    def hold(self) -> bool:
        return np.array_equal(field.mul(self.x, self.y), self.z) and not self.zeros.any()


def no_claims() -> Claims:
    nothing = field.zeros(0)
    return Claims(nothing, nothing, nothing, nothing)


def triple_claims(dealt: Elements) -> Claims:
    a, b, c = dealt.reshape(3, -1)
    return Claims(a, b, c, field.zeros(0))


def with_digits(value: Elements, limits: Limits) -> Elements:
    """Return the input followed by the binary digits of each of its slacks."""
    weights, slacks = _weights(limits), limits.slacks(value)
    digits = field.zeros(weights.shape)
    for place in reversed(range(weights.shape[1])):
        # Greedy from the top: take a weight when the lower ones cannot make up the rest.
        taken = slacks >= np.uint64(1 << place)
        digits[:, place] = taken
        slacks = slacks - taken * weights[:, place]
    return np.concatenate([value, digits[weights > 0]])


def digit_count(limits: Limits) -> int:
    return int(np.count_nonzero(_weights(limits)))


def range_claims(dealt: Elements, limits: Limits) -> Claims:
    """Every digit is its own square, so 0 or 1, and the digits of each slack add up to it."""
    weights = _weights(limits)
    used = weights > 0
    value, digits = np.split(dealt, [dealt.size - np.count_nonzero(used)])
    weights[used] = field.mul(digits, weights[used])
    return Claims(digits, digits, digits, field.sub(limits.slacks(value), field.total(weights, 1)))


def folded_ranges(limits: Limits, size: int, weights: Elements) -> tuple[Elements, Elements]:
    """Return a and c such that <weights, zeros> = <a, dealt> + c, for any input of this size."""
    blank = field.inner(weights, limits.slacks(field.zeros(size)))
    units = ((np.arange(size) == place).astype(np.uint64) for place in range(size))
    on_values = np.array([field.inner(weights, limits.slacks(unit)) for unit in units])
    digits = _weights(limits)
    on_digits = field.mul(digits, field.sub(field.element(0), weights)[:, None])[digits > 0]
    return np.concatenate([field.sub(on_values, blank), on_digits]), blank


def _weights(limits: Limits) -> Elements:
    """Return 1, 2, 4, ... for each slack, the last cut short so that they add up to just its most."""
    powers = 1 << np.arange(int(limits.most.max(initial=0)).bit_length())
    return np.clip(limits.most[:, None] - (powers - 1), 0, powers).astype(np.uint64)
