"""What the parties fix before a run, and what one of them brings to it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from protocol.core.channel import Channel
from protocol.core.randomness import Randomness
from protocol.core.signing import Signer

CURATOR = "curator"


@dataclass(frozen=True)
class Parameters:
    protocol: str
    # The parties that compute.
    names: tuple[str, ...]
    threshold: int
    # How many of them must stay for a run to go on, and how many may lie without harm.
    quorum: int
    liars: int
    min_parties: int
    timeout: float
    # Parties that only give an input. Their positions follow those of `names`.
    contributors: tuple[str, ...] = ()
    # For how many seconds contributions are taken. Without one, until they stop coming.
    deadline: float | None = None
    has_curator: bool = False

    @property
    def n(self) -> int:
        return len(self.names)

    @cached_property
    def everyone(self) -> tuple[str, ...]:
        """Every party that has an input."""
        return (*self.names, *self.contributors)

    @cached_property
    def roles(self) -> tuple[str, ...]:
        """The name of every process in a run, in order of position."""
        return (*self.everyone, CURATOR) if self.has_curator else self.everyone

    @property
    def outsiders(self) -> range:
        """The contributors' positions."""
        return range(self.n, self.curator)

    @property
    def curator(self) -> int:
        """The curator's position, where there is one: after the parties."""
        return len(self.everyone)

    def inputs_needed(self, senders: int) -> int:
        """How many of a step's senders must count. Contributors may make up the rest."""
        return min(max(self.min_parties - len(self.contributors), 1), senders)

    def name(self, *parties: int) -> str:
        """List parties for a sentence: "ana, bo and cy"."""
        return briefly(
            [CURATOR if at == self.curator else self.everyone[at] for at in sorted(parties)]
        )


@dataclass(frozen=True)
class PartyContext:
    """One party's place in a run."""

    params: Parameters
    net: Channel
    keys: Signer
    rng: Randomness


def briefly(words: Sequence[str], most: int = 40) -> str:
    return listed(words if len(words) <= most else [*words[:5], f"{len(words) - 5:,} others"])


def listed(words: Iterable[str], last: str = "and") -> str:
    *most, final = list(words) or ["no one"]
    return f"{', '.join(most)} {last} {final}" if most else final
