"""What a protocol claims. All that blindsum prints or refuses about one is read from here."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import ClassVar, Literal

from protocol.core.engine import Engine
from protocol.core.parameters import Parameters

LEARNS_NOTHING = "learns more than its own inputs and what is opened to it imply"

Security = Enum("Security", ["NONE", "SEMI_HONEST", "MALICIOUS"])


@dataclass(frozen=True)
class Needs:
    """What some work asks of a scheme, beyond a sum."""

    # What it cannot finish without products for, if anything.
    products_for: str = ""
    # Whether it needs the input of each party that holds columns.
    every_holder: bool = False
    # Whether inputs may come at any step, and in any shape.
    free_inputs: bool = False
    # Whether it multiplies at all, for the purpose above or for any other.
    products: bool = False
    # The parties without whose input it cannot finish, and whether it needs `min_parties` inputs.
    holders: tuple[int, ...] = ()
    counts_inputs: bool = True
    # The parties whose tables a union pools. It needs `inputs_needed` of them, which may be all.
    senders: tuple[int, ...] = ()


class Scheme(ABC):
    """The defaults claim nothing. The conformance tests hold a scheme to each claim that it makes."""

    name: str
    security = Security.NONE
    # It stands against t corrupt parties if it has more than `parties_per_fault` * t.
    parties_per_fault = 1
    # Whether it goes on without t parties, and whether it names cheaters, with evidence.
    survives_dropouts = False
    blames = False
    # Whether inputs stay secret from parties that lie, even if the result may be wrong.
    hides_from_liars = False
    # False if the engine hands each party the total itself.
    has_shares = True
    # How an input is dealt, for explanations and attacks: the sharing, the part of an "input"
    # message that holds a share, and the step after which the dealing is whole.
    sharing: Literal["additive", "polynomial"] | None = None
    share_part = 1
    dealt_after = "input"
    # Whether it is dealt in ciphertexts instead, so that no message holds a share.
    encrypts = False
    most_parties = 200
    disclaimer = "this protocol claims no security"
    # What each of its steps is for.
    steps: ClassVar[Mapping[str, str]] = {}

    @property
    @abstractmethod
    def engine(self) -> type[Engine]: ...

    @property
    def title(self) -> str:
        """What a sentence calls it."""
        return self.name

    @property
    def fewest_parties(self) -> int:
        return self.parties_per_fault + 1

    @property
    def _nothing(self) -> str:
        return f"Nothing: {self.disclaimer}. Add an [adversary] to see what it gives away."

    def __repr__(self) -> str:
        return self.name

    def check_installed(self) -> None:
        """Raise InputError if its engine cannot run on this machine."""

    def usual_threshold(self, n: int) -> int:
        return (n - 1) // max(self.parties_per_fault, 2)

    def holds(self, params: Parameters) -> bool:
        """Whether it claims anything at this threshold."""
        within = self.parties_per_fault * params.threshold < params.n
        return within and self.security is not Security.NONE

    def parties_needed(self, params: Parameters, needs: Needs) -> int:
        """Return how many of the parties that compute must stay to the end."""
        return params.quorum

    def guarantee(self, params: Parameters, needs: Needs) -> str:
        """Say what it promises, where it `holds`."""
        return self._nothing

    def party_sees(self, params: Parameters) -> str:
        return f"whatever {self.title} sends it"

    def curator_sees(self) -> str:
        return f"whatever {self.title} sends it, and the exact totals"

    def promise(self, params: Parameters, needs: Needs) -> str:
        n, t = params.n, params.threshold
        if self.security is Security.NONE:
            return self._nothing
        promise = f"Nothing: {self.name} cannot hold a threshold of {t} among {n} parties."
        if self.holds(params):
            promise = self.guarantee(params, needs)
        if not params.contributors:
            return promise
        enough = f"any {t + 1}" if self.survives_dropouts else f"all {n}"
        return (
            f"{promise} Here the parties are the {n} members of the committee, and {enough} of them "
            f"together can read every contribution. A total holds at least {params.min_parties:,} "
            "inputs, of which any may be a colluder's own."
        )
