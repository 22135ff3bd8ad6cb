"""What a run returns. Each part reads as attributes, or as the mapping that --json prints."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, NoReturn

from blindsum.results.working import Working
from parties.transport.traffic import TraceEntry
from protocol.core.field import Elements, Integers
from protocol.core.messages import Part
from protocol.core.parameters import listed
from protocol.core.randomness import Randomness
from release.statistics.statistic import Amount

FORMAT = 1

# Marks a field that is left out of the mapping while it is None.
_OPTIONAL = {"optional": True}
# Marks one that is always left out.
_INTERNAL = {"internal": True}


class Outputs(dict[str, Any]):
    """What the program returned at each honest party that finished."""

    def __init__(self, outputs: Mapping[str, Any], reason: str | None = None) -> None:
        super().__init__(outputs)
        self.reason = reason

    def __missing__(self, name: str) -> NoReturn:
        why = f"the run aborted. {self.reason}" if self.reason else f"only {listed(self)} have one."
        raise KeyError(f"{name} has no output: {why}")


class _Keyed(Mapping[str, Any]):
    def __iter__(self) -> Iterator[str]:
        for key in dataclasses.fields(self):  # type: ignore[arg-type]
            absent = key.metadata.get("optional") and getattr(self, key.name) is None
            if not (absent or key.metadata.get("internal")):
                yield key.name

    def __getitem__(self, key: str) -> Any:
        if key not in iter(self):
            raise KeyError(key)
        return getattr(self, key)

    def __len__(self) -> int:
        return sum(1 for _ in self)


@dataclass(frozen=True, eq=False)
class Contrast(_Keyed):
    value: Amount | str | None
    interval: list[Amount | None] | None
    # Whether either group is. The first estimator does not say.
    too_small: bool | None = field(default=None, metadata=_OPTIONAL)


@dataclass(frozen=True, eq=False)
class Answer(_Keyed):
    query: str
    group: dict[str, str]
    measure: str | None
    value: Amount | str | None
    _: KW_ONLY
    difference: Contrast | None = field(default=None, metadata=_OPTIONAL)
    ratio: Contrast | None = field(default=None, metadata=_OPTIONAL)


@dataclass(frozen=True, eq=False)
class Row(Answer):
    interval: list[Amount | None] | None
    too_small: bool


@dataclass(frozen=True, eq=False)
class Privacy(_Keyed):
    mode: str
    # None in exact mode, which has no differential privacy.
    epsilon: Amount | None
    delta: Amount | None
    neighbours: str | None
    # Only where the noise is paid for in zero-concentrated differential privacy.
    rho: float | None = field(default=None, metadata=_OPTIONAL)


@dataclass(frozen=True, eq=False)
class Protocol(_Keyed):
    name: str
    parties: list[str]
    threshold: int
    min_parties: int
    contributors: list[str] | None = field(default=None, metadata=_OPTIONAL)


@dataclass(frozen=True, eq=False)
class Cost(_Keyed):
    seconds: float
    rounds: int
    bytes: int


@dataclass(frozen=True, eq=False)
class Attack(_Keyed):
    strategy: str
    corrupt: list[str]
    seed: int
    # False if the strategy never found a step to alter: the run then says nothing about it.
    acted: bool
    acts: dict[str, list[str]]
    note: str | None


@dataclass(frozen=True, eq=False)
class Collusion(_Keyed):
    coalition: list[str]
    facts: list[str]
    verdict: str
    steps: list[Mapping[str, Any]] | None = field(metadata=_OPTIONAL)
    # For a reader: the first few facts, each as a sum.
    workings: Sequence[Working] = field(default=(), repr=False, metadata=_INTERNAL)


class Seed(bytes):
    """Bytes that stand for a stream of uniform field elements."""

    def expand(self, shape: int | tuple[int, ...]) -> Elements:
        """Return the elements that everyone who holds this seed derives from it."""
        return Randomness(self).elements(shape)


@dataclass(frozen=True, eq=False)
class SeenMessage:
    round: int
    step: str
    sender: str
    recipient: str
    values: tuple[Part, ...]


@dataclass(frozen=True, eq=False)
class SealedMessage:
    sender: str
    recipient: str
    payload: bytes


@dataclass(frozen=True, eq=False)
class OwnDraw:
    kind: str
    value: Elements | Integers | Seed


@dataclass(frozen=True, eq=False)
class CoalitionView:
    """What the corrupt roles sent, were sent, entered and drew."""

    coalition: list[str]
    messages: list[SeenMessage] = field(repr=False)
    inputs: dict[str, list[Integers]] = field(repr=False)
    draws: dict[str, list[OwnDraw]] = field(repr=False)
    # All that a corrupt broker carried.
    sealed: list[SealedMessage] = field(repr=False)


@dataclass(frozen=True, eq=False)
class Simulation(_Keyed):
    """The judge's view. It is private: no real party could compute it."""

    truth: list[Answer]
    outcome: Literal["correct", "wrong", "aborted"] | None
    leak: str | None
    recovered: dict[str, dict[str, Any]]
    seeded: bool
    # What each data owner would be told about its own data.
    warnings: list[str]
    attack: Attack | None = field(default=None, metadata=_OPTIONAL)
    collusion: Collusion | None = field(default=None, metadata=_OPTIONAL)
    links: dict[str, Any] | None = field(default=None, metadata=_OPTIONAL)
    comparison: list[dict[str, Any]] | None = field(default=None, metadata=_OPTIONAL)
    explanation: list[dict[str, Any]] | None = field(default=None, metadata=_OPTIONAL)
    # What `synthetic` would hold with no noise.
    marginals: Sequence[dict[str, Any]] = field(default=(), repr=False, metadata=_INTERNAL)
    view: CoalitionView | None = field(default=None, repr=False, metadata=_INTERNAL)
    # For a report: what each role sent, by its position.
    traces: Mapping[int, Sequence[TraceEntry]] = field(
        default_factory=dict, repr=False, metadata=_INTERNAL
    )


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Outcome(_Keyed):
    """What a real party can know of a run."""

    format: int = FORMAT
    title: str
    status: Literal["released", "aborted", "refused"]
    reason: str | None = field(default=None, metadata=_OPTIONAL)
    # For each query: what it asked, and of which columns.
    queries: list[dict[str, Any]] | None = field(default=None, metadata=_OPTIONAL)
    results: list[Row] = field(default_factory=list)
    # For each synthetic table: the released marginals, from which its rows follow.
    synthetic: list[dict[str, Any]] | None = field(default=None, metadata=_OPTIONAL)
    # For a program: what it returned at each honest party.
    outputs: dict[str, Any] | None = field(default=None, metadata=_OPTIONAL)
    # At a real party: the program's name and hash, and what it returned there.
    program: dict[str, str] | None = field(default=None, metadata=_OPTIONAL)
    output: Any = field(default=None, metadata=_OPTIONAL)
    # For each query: which totals or picks were opened, and how they were protected.
    opened: list[dict[str, Any]] | None = field(default=None, metadata=_OPTIONAL)
    # What a reader of the results should know, such as a trade-off that they show.
    remarks: list[dict[str, str]] | None = field(default=None, metadata=_OPTIONAL)
    privacy: Privacy
    budget: list[dict[str, Any]] | None = field(default=None, metadata=_OPTIONAL)
    protocol: Protocol
    included: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    blamed: list[str] = field(default_factory=list)
    evidence: dict[str, Any] | None = field(default=None, metadata=_OPTIONAL)
    # Whether spare shares confirmed every opening.
    checked: bool = False
    cost: Cost
    warnings: list[str]
    signed: dict[str, Any] | None = field(default=None, metadata=_OPTIONAL)
    promises: Mapping[str, str] = field(default_factory=dict, metadata=_INTERNAL)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class SimulatedOutcome(Outcome):
    simulation: Simulation
