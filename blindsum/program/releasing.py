"""Laplace noise for a program's secret, added before anyone sees it."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Real

from blindsum.program.integers import Bounds
from protocol import field
from protocol.engine import Engine
from protocol.errors import InputError
from protocol.field import HALF, Elements
from protocol.majority import HonestMajority
from release.distributed import noise_share
from release.joint import DELTA, MAX_EPSILON, Order, joint_noise, largest_draw, precision_for
from release.laplace import MAX_SCALE, sum_tail_bound


@dataclass(frozen=True)
class Spending:
    mode: str
    epsilon: Fraction
    delta: Fraction


def checked_terms(sensitivity: object, epsilon: object) -> tuple[int, Fraction]:
    if (
        isinstance(sensitivity, bool)
        or not isinstance(sensitivity, Integral)
        or int(sensitivity) < 1
    ):
        raise InputError(
            "`sensitivity` must be a whole number, 1 or more: the most one person moves x."
        )
    try:
        # By way of its text, 0.1 is one tenth.
        cost = Fraction(str(epsilon)) if isinstance(epsilon, Real | Decimal) else Fraction(0)
    except ValueError:
        cost = Fraction(0)
    if not 0 < cost <= MAX_EPSILON:
        raise InputError(f"`epsilon` must be a number above 0, and at most {MAX_EPSILON}.")
    return int(sensitivity), cost


async def with_noise(
    engine: Engine, shares: Elements, bounds: Bounds | None, sensitivity: int, epsilon: Fraction
) -> tuple[Elements, Spending]:
    """Draw the noise jointly, or, where there are only sums, have each party add a share of it."""
    scale, terms, cells = sensitivity / epsilon, engine.terms, shares.size
    room = HALF // 2 if bounds is None else HALF - max(-bounds.low, bounds.high)
    precision, sharers = precision_for(epsilon, cells), terms.n - terms.threshold
    jointly = isinstance(engine, HonestMajority)
    largest = largest_draw(scale, precision) if jointly else sum_tail_bound(scale, terms.n, cells)
    if scale > MAX_SCALE or largest > room:
        raise InputError(
            "This noise could pass 2^60 and wrap round. Raise `epsilon`, or scale x down."
        )
    if isinstance(engine, HonestMajority):
        [noise] = await joint_noise(engine, [Order(scale, cells)], precision)
        return field.add(shares, noise), Spending("joint", epsilon, DELTA)
    ours = engine.rng.perturb(
        field.zeros(cells), lambda rng, _: field.encode(noise_share(rng, scale, sharers, cells))
    )
    # Added straight to our share, the noise would show up between two releases of one secret.
    included, noise = set(engine.included), await engine.total(ours)
    engine.included = included
    return field.add(shares, noise), Spending("distributed", epsilon, Fraction(0))
