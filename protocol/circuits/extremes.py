"""Largest and smallest of shared values, all of which must be under 2^59 in size."""

import numpy as np

from protocol.circuits.comparison import is_negative
from protocol.core import field
from protocol.core.engine import Engine
from protocol.core.field import Elements


async def maximum(engine: Engine, x: Elements, y: Elements) -> Elements:
    gap = field.sub(x, y)
    smaller = (await is_negative(engine, gap.ravel())).reshape(gap.shape)
    return field.sub(x, await engine.multiply(smaller, gap))


async def argmin(engine: Engine, x: Elements) -> Elements:
    """Return shares of where each row has its first smallest value, by a knock-out."""
    places = engine.constant(np.arange(x.shape[1], dtype=np.uint64))
    standing = np.stack([x, np.broadcast_to(places, x.shape)])
    while (pairs := standing.shape[2] // 2) > 0:
        left, right = standing[..., 0 : 2 * pairs : 2], standing[..., 1 : 2 * pairs : 2]
        gap = field.sub(right, left)
        upset = (await is_negative(engine, gap[0].ravel())).reshape(gap[0].shape)
        winners = field.add(left, await engine.multiply(np.stack([upset, upset]), gap))
        standing = np.concatenate([winners, standing[..., 2 * pairs :]], axis=2)
    return standing[1, :, 0]
