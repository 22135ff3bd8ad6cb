"""Strategies that meddle with the messages themselves."""

from collections.abc import Collection, Mapping

from blindsum.attacks.lies import RESULT_STEPS, altered
from blindsum.attacks.strategy import Crash, Plot, Strategy
from parties.study import Study
from protocol.evidence import sign_shares
from protocol.majority import HonestMajority
from protocol.messages import Message, Part, digest
from protocol.randomness import Randomness

_STATEMENTS = ("holdings", "headers", "complaints", "answers", "disclosures", "finish")


class Crashing(Strategy):
    """Dies at the moment `when`. A number means halfway through sending that message."""

    needs = "a message at that moment"

    def __init__(self, plot: Plot, study: Study, me: int) -> None:
        super().__init__(plot, study, me)
        self._steps: list[str] = []

    def messages(self, step: str, outgoing: Mapping[int, Message]) -> Mapping[int, Message]:
        self._steps.append(step)
        when, steps = self.plot.when, self._steps
        # Under robust a dealing is whole only once its header has followed the parcels.
        dealt = ("headers" if self.study.terms.protocol == "robust" else "input") in steps[:-1]
        if when == "before-input" or (when == "after-input" and dealt):
            raise Crash
        if when == len(steps) or (when == "during-input" and step == "input"):
            peers = [peer for peer in outgoing if peer != self.me]
            raise Crash({peer: outgoing[peer] for peer in peers[: len(peers) // 2]})
        return outgoing


class Withhold(Strategy):
    """Says nothing to one honest party, and plays along with the rest."""

    def messages(self, step: str, outgoing: Mapping[int, Message]) -> Mapping[int, Message]:
        return {peer: message for peer, message in outgoing.items() if peer != self.honest[0]}


class Garbage(Strategy):
    def messages(self, step: str, outgoing: Mapping[int, Message]) -> Mapping[int, Message]:
        return {j: m if j == self.me else self.scrambled(m) for j, m in outgoing.items()}

    def scrambled(self, message: Message) -> Message:
        """Mostly keep the form and lose the content, which gets further than plain junk does."""
        rng, chance = Randomness(self.random.randbytes(32)), self.random.random()

        def noise(part: Part) -> Part:
            return (
                self.random.randbytes(len(part))
                if isinstance(part, bytes)
                else rng.elements(part.shape)
            )

        if chance < 0.3 or not message:
            return (self.random.randbytes(self.random.randrange(80)), rng.elements(3))[
                : self.random.randint(1, 2)
            ]
        place = self.random.randrange(len(message))
        return tuple(
            noise(part) if at == place or chance < 0.5 else part for at, part in enumerate(message)
        )


class Replay(Strategy):
    """Sends each party what it sent at the last step of the same name, or else one step earlier."""

    needs = "a second message"

    def __init__(self, plot: Plot, study: Study, me: int) -> None:
        super().__init__(plot, study, me)
        self._earlier: dict[str | None, Mapping[int, Message]] = {}

    def messages(self, step: str, outgoing: Mapping[int, Message]) -> Mapping[int, Message]:
        old = self._earlier.get(step) or self._earlier.get(None, {})
        self._earlier[step] = self._earlier[None] = outgoing
        return {j: m if j == self.me else old.get(j, m) for j, m in outgoing.items()}


class Equivocate(Strategy):
    """Tells some honest parties one thing and the rest another, properly signed both times."""

    needs = "a message that should be the same for all"

    def messages(self, step: str, outgoing: Mapping[int, Message]) -> Mapping[int, Message]:
        return self.two_faced(step, outgoing, self.honest[: max(len(self.honest) // 2, 1)])

    def two_faced(
        self, step: str, outgoing: Mapping[int, Message], deceived: Collection[int]
    ) -> Mapping[int, Message]:
        if step not in (*_STATEMENTS, *RESULT_STEPS, "masked", "squares", "coin", "verdicts"):
            return outgoing
        return {j: self._other(m) if j in deceived and m else m for j, m in outgoing.items()}

    def _other(self, message: Message) -> Message:
        engine, other = self.engine, altered(message[0])
        if len(message) == 1 or not isinstance(engine, HonestMajority):
            return (other,)
        occasion = engine.assembly.occasion
        if isinstance(other, bytes):
            return other, engine.keys.sign("statement", occasion, digest(other))
        return other, sign_shares(engine.keys, occasion, other)
