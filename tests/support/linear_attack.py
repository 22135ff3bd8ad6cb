"""Finds the linear combinations of inputs that a coalition can work out from its messages.

Inputs are long random vectors, on which a scheme works place by place. So an input that lies in
the span of the vectors seen is no accident. Finding none is only evidence: a leak may not be linear.
"""

from contextlib import suppress

import numpy as np

from protocol.core import field
from protocol.core.messages import Malformed, unpack
from protocol.core.randomness import SEED_BYTES, Randomness

LENGTH = 256
# A seed may stand for a whole multiplication triple.
VECTORS_PER_SEED = 3


def vectors_in(part):
    """Take arrays as they are, expand what may be a seed, and look inside what is packed."""
    if isinstance(part, np.ndarray):
        yield from part.reshape(-1)[: part.size // LENGTH * LENGTH].reshape(-1, LENGTH)
    elif len(part) == SEED_BYTES:
        yield from Randomness().expand(bytes(part), (VECTORS_PER_SEED, LENGTH))
    else:
        with suppress(Malformed):
            for inner in unpack(part):
                yield from vectors_in(inner)


def rank(vectors):
    rows, found = np.array(list({it.tobytes(): it for it in vectors}.values())), 0
    while len(rows := rows[rows.any(axis=1)]):
        place = np.flatnonzero(rows[0])[0]
        pivot = field.mul(rows[0], field.element(pow(int(rows[0, place]), -1, field.P)))
        rows, found = field.sub(rows, field.mul(rows[:, place, None], pivot[None])), found + 1
    return found


def combinations_learned(sent, coalition, inputs):
    """Count the independent combinations of the others' inputs that the coalition's view fixes."""
    seen = (it.message for it in sent if it.sender in coalition or it.recipient in coalition)
    view = [np.ones(LENGTH, np.uint64), *(inputs[party] for party in coalition)]
    view += [vector for message in seen for part in message for vector in vectors_in(part)]
    others = [value for party, value in enumerate(inputs) if party not in coalition]
    together = rank(view + others)
    assert together < LENGTH, "The view spans everything. Raise LENGTH."
    return rank(view) + len(others) - together
