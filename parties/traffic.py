"""A note of who sent how much to whom. It never holds a message itself."""

from collections.abc import Mapping
from dataclasses import dataclass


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
