"""What the parties fix before a run, and what one of them brings to it."""

from collections.abc import Iterable
from dataclasses import dataclass

from protocol.channel import Channel
from protocol.randomness import Randomness
from protocol.signing import Signer

CURATOR = "curator"


@dataclass(frozen=True)
class Terms:
    protocol: str
    names: tuple[str, ...]
    threshold: int
    min_parties: int
    timeout: float

    @property
    def n(self) -> int:
        return len(self.names)

    @property
    def curator(self) -> int:
        """The curator's position, where there is one: after the parties."""
        return self.n

    def name(self, *parties: int) -> str:
        """List parties for a sentence: "ana, bo and cy"."""
        return listed((*self.names, CURATOR)[party] for party in sorted(parties))


@dataclass(frozen=True)
class Seat:
    """One party's place in a run."""

    terms: Terms
    net: Channel
    keys: Signer
    rng: Randomness


def listed(words: Iterable[str], last: str = "and") -> str:
    *most, final = list(words) or ["no one"]
    return f"{', '.join(most)} {last} {final}" if most else final
