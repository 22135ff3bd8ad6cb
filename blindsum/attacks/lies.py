"""Strategies that lie about values: inputs, dealings, products and openings."""

from collections.abc import Collection, Iterable, Mapping
from fractions import Fraction

import numpy as np

from blindsum.attacks.strategy import Strategy
from protocol.circuits.claims import is_within
from protocol.core import field
from protocol.core.engine import Limits
from protocol.core.field import HALF, Elements
from protocol.core.messages import Message, Part
from protocol.core.polynomials import SECRET, interpolate
from protocol.schemes.additive import slices_of
from release.statistics.statistic import COUNT

RESULT_STEPS = ("open", "total")


def shifted(values: Elements, by: int = 1000) -> Elements:
    return field.add(values, field.element(by))


def altered(part: Part) -> Part:
    if isinstance(part, bytes):
        return bytes([part[0] ^ 1]) + part[1:] if part else b"\0"
    return shifted(part)


class Tamper(Strategy):
    needs = "an opening of a result"

    async def shares(self, step: str, shares: Elements) -> Elements:
        return shifted(shares) if step in RESULT_STEPS else shares

    def noise(self, exact: Elements, noisy: Elements) -> Elements:
        return shifted(noisy) if self.me == self.study.params.curator else noisy


class SkipNoise(Strategy):
    """Adds no noise of its own, and gives zeros as its part of shared randomness."""

    needs = "a mode in which it adds noise, or helps to draw it"

    def noise(self, exact: Elements, noisy: Elements) -> Elements:
        return exact

    def randomness(self, values: Elements) -> Elements:
        return field.zeros(values.shape)


class Steer(Strategy):
    """Speaks last, and picks the shares that give the best chance of opening `target`."""

    needs = "a result that is opened to it while it can still speak (a curator's is not)"

    async def shares(self, step: str, shares: Elements) -> Elements:
        engine, sharing = self.engine, self.study.scheme.sharing
        majority = sharing == "polynomial"
        # A sum needs only one last speaker; the other corrupt parties go before it.
        if step != "open" or not sharing or not (majority or self.me == self.plot.corrupt[0]):
            return shares
        others = self.honest if majority else [j for j in engine.members if j != self.me]
        heard = {j: message[0] for j, message in (await self.rush(step, others)).items() if message}
        theirs = {j: part for j, part in heard.items() if not isinstance(part, bytes)}
        if len(theirs) < (engine.t if majority else len(others)):
            return shares
        if not majority:
            # Of a long array it hears, and so can steer, only the slice that it adds up.
            ours = slices_of(shares.size, engine.members)[self.me]
            true, chosen = field.zeros(shares.size), shares.copy()
            if any(part.shape != shares[ours].shape for part in theirs.values()):
                return shares
            true[ours] = engine.reconstruct(engine.params, {**theirs, self.me: shares[ours]}).value
            chosen[ours] = field.add(shares, field.sub(self._aim(true), true))[ours]
            return chosen
        # The coalition all pick one polynomial: through the target and t honest shares.
        kept = dict(list(theirs.items())[: engine.t])
        true = interpolate({**kept, self.me: shares}, [SECRET])[0]
        steered: Elements = interpolate({**kept, SECRET: self._aim(true)}, [self.me])[0]
        return steered

    def _aim(self, true: Elements) -> Elements:
        """Return the totals that would make every answer come out as the target."""
        target, plan = Fraction(self.plot.target or 0), self.study.plan
        if plan.size != true.size:
            return np.full_like(true, field.element(round(target)))
        aim = true.copy()
        for blocks in (it.blocks for it in plan.layout):
            last = blocks[-1]
            averaged = len(blocks) > 1 and blocks[0].component == COUNT
            counts = field.decode(true[blocks[0].cells]).tolist()
            steps = target * 10**last.component.decimals
            aim[last.cells] = [
                round(steps * (count if averaged else 1)) % field.P for count in counts
            ]
        return aim


class BadDeal(Strategy):
    needs = "a dealing"

    def parcels(self, step: str, parcels: Mapping[int, Part]) -> Mapping[int, Part]:
        return {j: altered(part) if j == self.honest[0] else part for j, part in parcels.items()}

    def messages(self, step: str, outgoing: Mapping[int, Message]) -> Mapping[int, Message]:
        """In additive shares, it is a mask other than the one that it subtracts, or a bad ciphertext."""
        scheme, sent = self.study.scheme, {j: it for j, it in outgoing.items() if it}
        if step != "input" or scheme.sharing != "additive":
            return outgoing
        victims = sent.keys() if scheme.encrypts else sent.keys() & self.honest[:1]
        return {**outgoing, **{j: (*sent[j][:-1], altered(sent[j][-1])) for j in victims}}


class BadMultiply(Strategy):
    needs = "a product of secrets"

    def products(self, products: Elements) -> Elements:
        return shifted(products)


class FalseAccuse(Strategy):
    needs = "a chance to complain of a dealer"

    def accuse(self, step: str) -> Collection[int]:
        return self.honest[:1]


class OutOfRange(Strategy):
    """Enters `target`, or else 10^15, as the last value of its input: for a mean, the sum."""

    needs = "an input with a declared range that it can leave"

    def input(self, value: Elements, limits: Limits | None) -> Elements:
        target, plan = self.plot.target, self.study.plan
        if target is None:
            return out_of_range(value, limits, -1, (10**15, HALF, -HALF))
        decimals = plan.blocks[-1].component.decimals if plan.blocks else 0
        return out_of_range(value, limits, -1, [round(Fraction(target) * 10**decimals)])


def out_of_range(
    value: Elements, limits: Limits | None, place: int, candidates: Iterable[int]
) -> Elements:
    """Put at `place` the first candidate that breaks the limits. If none does, change nothing."""
    if limits is None or not value.size:
        return value
    false = value.copy()
    for candidate in candidates:
        false[place] = field.element(candidate)
        if not is_within(false, limits):
            return false
    return value
