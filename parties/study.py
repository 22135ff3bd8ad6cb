"""What the parties agree to compute. It holds nothing private."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Literal

from protocol.additive import Additive
from protocol.contributing import width_of
from protocol.engine import Engine
from protocol.messages import digest
from protocol.robust import Robust
from protocol.shamir import Shamir
from protocol.terms import CURATOR, Terms
from release.joint import DELTA
from release.ledger import NO_PRIVACY
from release.limits import input_limits
from release.plan import Plan

Mode = Literal["exact", "curator", "distributed", "joint", "local"]

ENGINES: dict[str, type[Engine]] = {"additive": Additive, "shamir": Shamir, "robust": Robust}
# Room for a letter's heading, a signature or a reason for leaving.
_ENVELOPE_BYTES = 4096


@dataclass(frozen=True)
class Study:
    terms: Terms
    mode: Mode
    # None when the parties run a program instead of queries.
    plan: Plan | None

    @property
    def engine(self) -> type[Engine]:
        return ENGINES[self.terms.protocol]

    @cached_property
    def roles(self) -> tuple[str, ...]:
        """The name of every process in a run, in order of position."""
        return (*self.terms.everyone, *[CURATOR] * (self.mode == "curator"))

    @property
    def cost(self) -> tuple[Fraction, Fraction]:
        """The ε and δ that one run with noise spends."""
        assert self.plan is not None
        assert self.plan.epsilon is not None
        return self.plan.epsilon, DELTA if self.mode == "joint" else Fraction(0)

    def cost_to(self, party: int) -> tuple[Fraction, Fraction, str]:
        """The ε and δ that a party's ledger is charged, and the neighbours that they are for."""
        assert self.plan is not None
        if self.mode == "exact":
            return Fraction(0), Fraction(0), NO_PRIVACY
        epsilon, delta = self.cost
        if party in self.plan.neighbours.exposed:
            return 2 * epsilon, delta, "replace"
        return epsilon, delta, self.plan.neighbours.label

    @property
    def largest_letters(self) -> dict[int, int]:
        """The most bytes that a message from each contributor can need."""
        if self.plan is None or not self.terms.contributors:
            return {}
        checked = bool(self.engine.liars(self.terms))
        width = width_of(checked, self.plan.size, input_limits(self.plan))
        return dict.fromkeys(self.terms.outsiders, 8 * width + _ENVELOPE_BYTES)

    @property
    def digest(self) -> bytes:
        # Every part is a frozen dataclass of strings and exact numbers, so its repr is canonical.
        return digest(b"blindsum study 1", ascii(self).encode())
