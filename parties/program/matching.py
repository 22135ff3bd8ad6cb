"""A program's stable matching."""

import numpy as np

from parties.program.integers import as_integers, refuse_size
from parties.program.mpc import Mpc
from parties.program.secret import Secret, lifted
from protocol.circuits.bounds import BIT, Bounds
from protocol.circuits.deferred_acceptance import (
    NO_ONE,
    deferred_acceptance,
    products_in_a_step,
    read_lists,
    steps_needed,
)
from protocol.core import field
from protocol.core.errors import InputError
from protocol.core.field import Elements, Integers
from protocol.core.messages import digest
from protocol.core.parameters import briefly

MAX_PRODUCTS = 10**10


async def stable_matching(
    mpc: Mpc,
    proposers: object,
    receivers: object,
    *,
    places: object = 1,
    reverse: bool = False,
    check: bool = True,
) -> Secret:
    """Return each proposer's partner, still secret, or -1 for none.

    Row i of each side lists its partners, best first, and -1 fills up a short list. `places` is
    public: how many each receiver takes. Of all stable matchings this is the best for every
    proposer, or with `reverse`, in which the receivers propose, the best for every receiver.

    With `check`, all learn which lists are not rankings, and such a list is refused. Under a
    protocol that outlasts liars it is warned of, and its repeats and unknown entries are skipped.
    Without `check` they are always skipped, and nothing is opened.
    """
    engine = mpc._multiplying("A matching")
    proposers, receivers = _lists(mpc, "proposers", proposers), _lists(mpc, "receivers", receivers)
    (n, length), (m, depth) = proposers.shape, receivers.shape
    # No receiver can fill more places than it lists proposers.
    room = np.minimum(_places(places, m), min(n, depth))
    _refuse_work(*((int(room.sum()), depth, n) if reverse else (n, length, m)))
    refuse_size("matching", max(proposers.size * (m + 2), receivers.size * (n + 2)))

    wishes = await _read(mpc, "proposers", proposers, m, check)
    rankings = await _read(mpc, "receivers", receivers, n, check)
    step = f"stable_matching {proposers.shape} {'from' if reverse else 'to'} {receivers.shape}"
    async with mpc._step(step, proposers, receivers, public=digest(field.encode(room))):
        numbers = np.arange(m)
        if reverse:
            # Each place proposes for itself, with its receiver's list.
            numbers = np.repeat(numbers, room)
            one_each = np.ones(n, np.int64)
            pairs = (
                await deferred_acceptance(engine, rankings[numbers], wishes[..., numbers], one_each)
            ).T
        else:
            pairs = await deferred_acceptance(engine, wishes, rankings, room)
        partners = field.add(
            field.inner(pairs, field.encode(numbers - NO_ONE)),
            engine.constant(field.element(NO_ONE)),
        )
        return mpc._result(partners, Bounds(NO_ONE, m - 1))


def _lists(mpc: Mpc, side: str, lists: object) -> Secret:
    secret = lifted(mpc._engine, lists)
    if secret.ndim != 2 or not secret.size:
        raise InputError(
            f"`{side}` has shape {secret.shape}. Give one row for each of them, of one entry or more."
        )
    if secret.fraction_bits:
        raise InputError(f"`{side}` must be integers. List partners by their numbers, best first.")
    return secret


def _places(places: object, receivers: int) -> Integers:
    if isinstance(places, Secret):
        raise InputError("`places` is public, since it sets the work. Give plain integers.")
    counts = as_integers(places, "number of places")
    if counts.shape not in ((), (receivers,)) or (counts < 0).any():
        raise InputError(
            f"`places` must be 0 or more: one number for all the receivers, or a list of {receivers}."
        )
    return np.broadcast_to(counts, receivers)


def _refuse_work(n: int, length: int, m: int) -> None:
    if (work := steps_needed(n, length) * products_in_a_step(n, length, m)) > MAX_PRODUCTS:
        raise InputError(
            f"This matching takes {work:,} products, and the limit is {MAX_PRODUCTS:,}. Shorten the "
            "lists of the side that proposes, or match fewer."
        )


async def _read(mpc: Mpc, side: str, lists: Secret, others: int, check: bool) -> Elements:
    engine = mpc._engine
    async with mpc._step(f"stable_matching reads {lists.shape} of {others}", lists):
        named, faulty = await read_lists(engine, lists._shares, lists._range, others)
        faults = mpc._result(faulty, BIT)
    if not check:
        return named
    try:
        rows = [str(it) for it in np.flatnonzero(await mpc.open(faults))]
    except InputError as refusal:
        refusal.add_note("stable_matching opens which lists are not rankings. Pass check=False.")
        raise
    if rows:
        several = len(rows) > 1
        fault = (
            f"{'Rows' if several else 'Row'} {briefly(rows)} of `{side}`, counting from 0, "
            f"{'are not rankings' if several else 'is not a ranking'}. A ranking holds numbers from 0 "
            f"to {others - 1}, each at most once, and is filled up with {NO_ONE}."
        )
        # A refusal would let one liar stop everyone's matching.
        if not engine.params.liars:
            raise InputError(fault)
        engine.warn(
            f"{fault} The matching skipped repeats and unknown numbers, and is stable for the lists "
            "without them."
        )
    return named
