"""Notes of who sent how much to whom. Only a simulator adds anything of the messages themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Sending:
    """What one role sent in one step."""

    sender: int
    round: int
    step: str
    context: str
    # Bytes before sealing, by recipient.
    sizes: Mapping[int, int]
    # By time.perf_counter, which is the same in every process of one machine.
    at: float


Discovery = tuple[Literal["caught", "silent", "absent"], int]


@dataclass
class TraceEntry:
    sending: Sending
    # The start of each message, by recipient.
    glimpses: Mapping[int, str] = field(default_factory=dict)
    # How the role deviated here for the first time.
    acts: list[str] = field(default_factory=list)
    # What it had found out about others since it last sent.
    discoveries: Sequence[Discovery] = ()
    # Why it gave up, if this is where it said so.
    stopped: str | None = None
