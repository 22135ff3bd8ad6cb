"""Forecasts a study's rounds and bytes, and a timeout that fits them, with no data.

One party rehearses each kind of work on the scheme's own engine, with two small amounts of zeros,
in front of a mirror. Every message grows in a straight line with the amount, so the two give its
size for the real one.
"""

import asyncio
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial
from itertools import accumulate
from operator import mul

import numpy as np

from blindsum.results.encrypted_traffic import EncryptedTraffic
from blindsum.results.mirror import SIGNATURE, Mirror, engine_before
from parties.transport.mailbox import Envelope
from parties.workloads.study import Study
from protocol.aggregation import committee
from protocol.broadcast.statements import DIGEST_BYTES
from protocol.circuits import blocks, comparison, sampling, sorting
from protocol.core import field
from protocol.core.channel import ASK, INPUT, OUTSIDE_ROUNDS
from protocol.core.engine import Engine, Limits, Shape
from protocol.core.errors import Abort, InputError
from protocol.core.field import Elements, Integers
from protocol.schemes.additive import SLICED_FROM
from release.modes.joint import joint_precision
from release.noise import joint
from release.noise.laplace import geometric_law
from release.queries import selection
from release.queries.limits import InputLimits
from release.queries.linkage import Linkage
from release.statistics.picking import Picker
from release.vertical import aggregate
from release.vertical.encode import MAX_WORK, line_width, parts_of, row_limits

# What the timeout assumes of each role's line, and of the broker.
MEGABITS, _MESSAGES_A_SECOND = 10, 1000
# For the way through the broker, and for one lost frame.
_SPARE_SECONDS = 1.25
_ENVELOPE_BYTES = len(Envelope(1, "gates", "", ()).packed())
# Binary shares grow in a straight line only by whole bytes.
_BITS_TO_REHEARSE = 128

# Does this amount of some work.
_Work = Callable[[Engine, int], Awaitable[object]]


def expected_cost(study: Study, rows: int) -> dict[str, int] | None:
    """`rows` are in all. Return None where only running a user's own code could tell."""
    if not (study.plan.queries and study.scheme.has_shares):
        return None
    try:
        asyncio.run((bill := _Bill(study)).add_study(rows))
        # The timeout must also fit the slow path, which one cheater can force.
        if study.params.liars and study.workload.needs.products:
            asyncio.run((slow := _Bill(study, slow=True)).add_study(rows))
            bill.longest = max(bill.longest, slow.longest)
    except Abort:
        # Past its threshold, a scheme may lack the parties to finish at all.
        return None
    n, plan = study.params.n, study.plan
    seconds = bill.longest * 8 / (MEGABITS * 1e6) + n * (n - 1) / _MESSAGES_A_SECOND
    timeout = _rounded_up(3 * (seconds + _SPARE_SECONDS))
    # A vector ends in its number of rows, wherever that matters.
    ours = np.array([min(math.ceil(rows / len(study.params.everyone)), plan.max_rows)])
    while True:
        try:
            study.mode.check_input(plan, "", ours, timeout)
        except InputError:
            timeout = _rounded_up(timeout + 1)
        else:
            return {"rounds": bill.rounds, "bytes": round(bill.bytes), "timeout": timeout}


def _rounded_up(seconds: float) -> int:
    unit: int = 10 ** int(math.log10(seconds))
    return math.ceil(seconds / unit) * unit


@dataclass(frozen=True)
class _Proof:
    """An input as it is dealt: its values, hints included, and the digits that prove its range."""

    values: float
    digits: float


class _Bill:
    def __init__(self, study: Study, *, slow: bool = False) -> None:
        self._slow = slow
        self._study, self._params, self._plan = study, study.params, study.plan
        self._limits = InputLimits(study.plan)
        self._rehearsed: dict[tuple[_Work, int], Mirror] = {}
        self._draws: dict[tuple[int, ...], _Work] = {}
        self._gates = self._engine(Mirror()).gates()
        self._encrypted = EncryptedTraffic(study.params.n)
        self._circuit_sample = _BITS_TO_REHEARSE if self._gates else 1
        # The longest is the most bytes that one role sends in one step.
        self.rounds, self.bytes, self.longest = 0, 0.0, 0.0

    async def add_study(self, rows: int) -> None:
        plan, mode, n = self._plan, self._study.mode, self._params.n
        if plan.link:
            await self._add_links(plan.link)
        if plan.row_owners:
            rows = min(rows, plan.max_rows, MAX_WORK // plan.size)
            await self._add_join(plan.link.rows if plan.link else rows)
        if not plan.row_owners or mode.deals_noise:
            await self._add_inputs(self._mean_proof(range(n)))
        if self._params.contributors:
            await self._add_contributors()
        if mode.has_curator:
            await self._add(_hand_over, plan.size)
            await self._add(_get_release, plan.released_size)
            self.longest = max(self.longest, 8 * n * plan.released_size)
        else:
            if mode.products_for and plan.noisy_blocks:
                law = cache(partial(plan.noise.law, precision=joint_precision(plan)))
                await self._add_noise([(law(it.scale), it.size) for it in plan.noisy_blocks])
            for it in plan.selections:
                await self._add_picks(it)
            await self._add(_open, plan.released_size, sample=SLICED_FROM)
        await self._add(_finish)
        self.rounds += self._encrypted.rounds
        self.bytes += self._encrypted.bytes
        self.longest = max(self.longest, self._encrypted.longest)

    async def _add(
        self, work: _Work, amount: float = 1, batches: int = 1, sample: int = 1
    ) -> Sequence[float]:
        """Add `amount` of work in even batches. Return what a party sends in each step of one."""
        each, n = amount / batches, self._params.n
        sample = max(min(sample, math.ceil(each)), 1)
        small = await self._rehearse(work, sample)
        large = small if each == sample else await self._rehearse(work, 2 * sample)

        def scaled(lows: Sequence[int], highs: Sequence[int]) -> list[float]:
            return [a + (b - a) * (each / sample - 1) for a, b in zip(lows, highs, strict=False)]

        sizes = scaled(small.sizes, large.sizes)
        for size in scaled(small.summed, large.summed) * batches:
            self._encrypted.add_sum(round(size))
        for count in scaled(small.multiplied, large.multiplied) * batches:
            self._encrypted.add_products(round(count))
        self.rounds += batches * small.waits
        for step, size in enumerate(sizes):
            # A party with nothing to say still sends an envelope.
            silent = n - small.speakers.get(step, n)
            self.bytes += batches * ((n - silent) * size + silent * (n - 1) * _ENVELOPE_BYTES)
        self.longest = max([self.longest, *sizes])
        return sizes

    async def _rehearse(self, work: _Work, amount: int) -> Mirror:
        if (work, amount) not in self._rehearsed:
            self._rehearsed[work, amount] = mirror = Mirror()
            await work(self._engine(mirror), amount)
        return self._rehearsed[work, amount]

    def _engine(self, mirror: Mirror) -> Engine:
        engine = engine_before(mirror, self._study.scheme.engine, self._params)
        if self._slow:
            engine.give_up_fast_path(engine.members)
        return engine

    def _proof(self, size: int, limits: Callable[[], Limits]) -> _Proof:
        """A claimed product costs as much as a digit, but for the digit itself."""
        if not self._study.scheme.engine.checks_inputs:
            return _Proof(size, 0)
        it = limits()
        digits, products = int(np.frexp(it.most)[1].sum()), it.products.shape[1]
        return _Proof(max(size + it.hint_count - products, 0), digits + products)

    def _mean_proof(self, parties: range) -> _Proof:
        like = {self._plan.rows_at(party): party for party in parties}
        values = digits = 0.0
        for rows, count in Counter(map(self._plan.rows_at, parties)).items():
            it = self._proof(self._plan.size, partial(self._limits, like[rows]))
            values, digits = values + count * it.values, digits + count * it.digits
        return _Proof(values / len(parties), digits / len(parties))

    async def _add_inputs(self, proof: _Proof, scale: float = 1) -> Sequence[float]:
        whole = proof.values + proof.digits

        async def deal(engine: Engine, amount: int) -> None:
            digits = round(amount * proof.digits / whole)
            limits = Limits(lambda _: field.zeros(digits), np.ones(digits, np.int64))
            await engine.total(field.zeros(amount - digits), lambda *_: limits)

        # The check of every party's digits takes each party n^2 times their number.
        return await self._add(deal, whole * scale, sample=max(2**14 // self._params.n**2, 16))

    async def _add_join(self, rows: int) -> None:
        plan, n = self._plan, self._params.n
        widths = [line_width(plan, it) for it in plan.row_owners]
        proofs = [
            self._proof(width, partial(row_limits, plan, owner, width))
            for owner, width in zip(plan.row_owners, widths, strict=True)
        ]
        row = _Proof(sum(it.values for it in proofs), sum(it.digits for it in proofs))
        # The rows come to as much as if each party dealt an nth of them.
        dealing, *_ = [*await self._add_inputs(row, rows / n), 0]
        widest = max(it.values + it.digits for it in proofs) / (row.values + row.digits)
        self.longest = max(self.longest, n * dealing * widest)
        rows *= 1 if plan.holders else len(plan.row_owners)
        for query in plan.tables:
            whether_linked = [1] if plan.link else []
            parts = (part.width for part in parts_of(plan, query))
            first, *widths = accumulate([*whether_linked, *parts], mul)
            cells = max([first, *widths])
            batches = math.ceil(rows / max(aggregate.PRODUCTS_AT_ONCE // cells, 1))
            for width in widths[:-1]:
                await self._add(_multiply, rows * width, batches)
            if widths:
                # Under one scheme a dot costs by the term, and under another by the result.
                one, two = [await self._rehearse(_dot, terms) for terms in (1, 2)]
                by_result = (one.sizes, one.multiplied) == (two.sizes, two.multiplied)
                await self._add(_multiply, cells * (batches if by_result else rows), batches)

    async def _add_links(self, link: Linkage) -> None:
        """The work of a sort is random. This is about its mean."""
        size = link.rows * (2 if link.joins else len(link.tables))
        shuffles = self._study.scheme.encrypts or bool((await self._rehearse(_shuffle, 1)).waits)
        steps, comparisons = sorting.expected_work(self._engine(Mirror()), size, shuffles=shuffles)
        for other in link.tables[1:] if link.joins else [link.tables[0]]:
            for _ in link.keys:
                # Each comparison of two keys follows one of their positions, and is then opened or used.
                await self._add_comparisons(comparisons, 0, steps, size.bit_length())
                await self._add_comparisons(comparisons, 0 if shuffles else 7, steps)
                await self._add(
                    _reveal, comparisons if shuffles else size, steps if shuffles else 1
                )
                await self._add_comparisons(2 * size, 2, 1)
                await self._add_shuffles(size, 9, 2)
            if link.joins:
                await self._add_shuffles(size, line_width(self._plan, other), 1)

    async def _add_shuffles(self, size: int, rows: int, times: int) -> None:
        """`rows` are of all those tables together."""
        if not self._study.scheme.encrypts:
            await self._add(_shuffle, size * rows, times)
            return
        layers, switches = sorting.expected_work(self._engine(Mirror()), size, shuffles=False)
        n = self._params.n
        await self._add(_multiply, n * switches * rows, n * layers * times)

    async def _add_contributors(self) -> None:
        params, engine = self._params, self._study.scheme.engine
        count, width = (
            len(params.outsiders),
            self._study.workload.contribution_size(engine, params),
        )
        batches = math.ceil(count / max(committee.VALUES_AT_ONCE // width, 1))
        await self._add(_masks, count * width, batches, sample=64 * params.n)
        await self._add(_visit, count * width, count)
        await self._add(_close, count)
        if engine.checks_inputs:
            await self._add(_toss)
            await self._add(_reveal, count * self._mean_proof(params.outsiders).digits, batches)
            await self._add(_reveal, count, batches)

    async def _add_noise(self, orders: Sequence[joint.Order], times: int = 1) -> None:
        """A few draws are rehearsed as they are. Of more, the law that takes most stands for all."""

        def blocks_for(order: joint.Order) -> float:
            return sum(order[1] / sampling.draws_at_once(self._gates, it) for it in order[0].tables)

        law, total = max(orders, key=blocks_for)[0], sum(map(blocks_for, orders))
        draws, batches = sum(count for _, count in orders), times * math.ceil(total / times)
        if draws <= self._circuit_sample:
            await self._add(lambda engine, _: joint.joint_noise(engine, orders))
            return

        async def draw(engine: Engine, amount: int) -> None:
            await sampling.draw(engine, [(table, amount) for table in law.tables])

        # Laws with tables of the same sizes cost the same, so one rehearsal does for them all.
        work = self._draws.setdefault(tuple(table.products for table in law.tables), draw)
        await self._add(work, total / blocks_for((law, 1)), batches, self._circuit_sample)
        if law.sign:
            await self._add(_multiply, draws, math.ceil(draws / blocks.PRODUCTS_AT_ONCE))

    async def _add_comparisons(
        self, count: int, products: int, times: int, width: int = comparison.FULL_WIDTH
    ) -> None:
        room = comparison.sign_circuit(field.zeros(0), width).room(self._gates)
        batches = times * math.ceil(count / times / room)
        await self._add(_comparing(width), count, batches, self._circuit_sample)
        if products:
            await self._add(_multiply, count * products, times)

    async def _add_picks(self, it: selection.Selection) -> None:
        picker, histogram = (
            _Counting(it.blocks[0].scale),
            field.zeros((1, it.choice.cells_per_group)),
        )
        if picker.scale:
            await it.choice.pick(histogram, picker)
        else:
            losses, *others = it.choice.losses(histogram)
            picker.maxima += [losses.shape] * len(others)
            picker.picks.append(((*losses.shape[:-1], losses.shape[-1] + 1), 0))

        def sized(shape: Shape) -> tuple[int, int, int]:
            rows = math.prod(shape[:-1]) * it.query.group_count
            return (
                rows,
                shape[-1],
                math.ceil(rows / max(selection.CANDIDATES_AT_ONCE // shape[-1], 1)),
            )

        for rows, entrants, batches in map(sized, picker.maxima):
            await self._add_comparisons(rows * entrants, 1, batches)
        for shape, coarser in picker.picks:
            rows, entrants, batches = sized(shape)
            if coarser:
                law = geometric_law(coarser * picker.scale, joint_precision(self._plan))
                await self._add_noise([(law, rows * entrants)], batches)
                await self._add(_open, rows)
            while pairs := entrants // 2:
                await self._add_comparisons(rows * pairs, 2, batches)
                entrants -= pairs


class _Counting(Picker):
    """Notes the shape of each step of one group's picks."""

    def __init__(self, scale: Fraction) -> None:
        self.one, self.scale = field.element(1), scale
        self.maxima: list[Shape] = []
        self.picks: list[tuple[Shape, int]] = []

    async def maximum(self, x: Elements, y: Elements) -> Elements:
        self.maxima.append(x.shape)
        return x

    async def least(self, losses: Elements, coarser: int = 1) -> Integers:
        self.picks.append((losses.shape, coarser))
        return np.zeros(losses.shape[:-1], np.int64)


async def _multiply(engine: Engine, amount: int) -> None:
    await engine.multiply(field.zeros(amount), field.zeros(amount))


async def _dot(engine: Engine, terms: int) -> None:
    await engine.dot(field.zeros((1, terms)), field.zeros((1, terms)))


@cache
def _comparing(width: int) -> _Work:
    return lambda engine, amount: comparison.is_negative(engine, field.zeros(amount), width)


async def _shuffle(engine: Engine, amount: int) -> None:
    await engine.shuffle(field.zeros((1, amount)))


async def _masks(engine: Engine, amount: int) -> None:
    await engine.masks(amount)


async def _visit(engine: Engine, width: int) -> None:
    """All that passes between one member and one contributor."""
    values = field.zeros(width)
    said = {ASK: (), "mask": (values,), INPUT: (values, SIGNATURE), "receipt": (SIGNATURE,)}
    for step, message in said.items():
        engine.net.send(OUTSIDE_ROUNDS, step, {engine.params.n: message})


async def _close(engine: Engine, contributors: int) -> None:
    engine.net.send(OUTSIDE_ROUNDS, "closing", dict.fromkeys(engine.members, ()))
    await engine.pool("contributions", bytes(DIGEST_BYTES * contributors))


async def _toss(engine: Engine, _: int) -> None:
    await engine.reveal("coin", await engine.random(3))


async def _reveal(engine: Engine, amount: int) -> None:
    await engine.reveal("masked", field.zeros(amount))


async def _hand_over(engine: Engine, amount: int) -> None:
    await engine.hand_over(field.zeros(amount))


async def _get_release(engine: Engine, amount: int) -> None:
    net, curator = engine.net, engine.params.curator
    net.send(OUTSIDE_ROUNDS, "release", {curator: (field.zeros(amount), b"\1", SIGNATURE, b"")})
    await net.first("release", [curator], 1)
    shown = bytes(DIGEST_BYTES), SIGNATURE
    await net.exchange("cross-check", dict.fromkeys(engine.members, shown))


async def _open(engine: Engine, amount: int) -> None:
    # A mirror can stand for the others only if all slices of a long opening are of one length.
    spare = -amount % engine.params.n if amount >= SLICED_FROM else 0
    await engine.open(field.zeros(amount + spare))


async def _finish(engine: Engine, _: int) -> None:
    await engine.finish()
