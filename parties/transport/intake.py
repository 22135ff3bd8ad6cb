"""When a committee stops taking contributions.

A member is ready to close when all have sent, at the deadline, or when an honest member is ready.
It closes once a quorum is ready, so a cheater cannot make one member close alone. Contributors may
need a member that is still busy, so the time for them starts after that.

There is no I/O, and the caller passes in the time.
"""

import math

from parties.transport.mailbox import Mailbox
from protocol.core.channel import OUTSIDE_ROUNDS
from protocol.core.parameters import Parameters

# The step in which a member says that it is ready.
CLOSING = "closing"


class Intake:
    def __init__(
        self, params: Parameters, mailbox: Mailbox, patience: float, stretch: int, now: float
    ) -> None:
        """A busy member may make a wait last `stretch` times its length."""
        self._params, self._mailbox = params, mailbox
        self._patience, self._stretch = patience, stretch
        self._opened = self._start = self.last_visit = now
        self._ready_since = self._closes_at = math.inf

    def put_off(self, last_busy: float) -> bool:
        """Start the contributors' time after a busy member. Return whether that is the first delay."""
        was_on_time = self._start == self._opened
        latest = self._opened + self._stretch * self._params.timeout
        self._start = min(max(self._opened, last_busy), latest)
        return was_on_time and self._start > self._opened

    def becomes_ready(self, now: float, *, all_sent: bool) -> bool:
        is_over = all_sent or now >= self._due or len(self.ready) > self._params.liars
        if self._ready_since < math.inf or not is_over:
            return False
        # Others may lack a contribution that we have, and wait for it until the deadline.
        self._ready_since = max(now, self._due)
        return True

    def closes(self, now: float, *, all_sent: bool) -> bool:
        if len(self.ready) < self._params.quorum:
            return False
        # What another member already has may still be on its way to us.
        self._closes_at = min(self._closes_at, now + self._params.timeout / 3)
        return all_sent or now >= self._closes_at

    def is_hopeless(self, now: float) -> bool:
        quorum, staying = self._params.quorum, range(self._params.n) - self._mailbox.left.keys()
        return len(self.ready) < quorum and (
            now >= self._give_up or len(staying | self.ready) < quorum
        )

    @property
    def ready(self) -> set[int]:
        return self._mailbox.envelopes(OUTSIDE_ROUNDS, CLOSING).keys() & range(self._params.n)

    @property
    def alarm(self) -> float:
        """When to look again, if nothing arrives."""
        return self._due if self._ready_since == math.inf else min(self._closes_at, self._give_up)

    @property
    def _due(self) -> float:
        if self._params.deadline:
            return self._start + self._params.deadline
        return max(self._start, self.last_visit) + self._patience

    @property
    def _give_up(self) -> float:
        # A member that was busy or held up began later than we did, and ends later.
        stretch = self._stretch if self._mailbox.last_busy else 1
        return self._ready_since + stretch * self._patience
