"""The field's terms, for a reader who has only the page."""

import math
from collections.abc import Iterable

from blindsum.lab.facts import UNREAD
from blindsum.results.figures import figure
from blindsum.results.records import Outcome, Privacy, SimulatedOutcome
from parties.workloads.study import Study
from protocol.core.parameters import Parameters
from protocol.schemes.scheme import Scheme, Security
from release.modes.mode import Mode

# Past this, an even guess can become 99% sure.
WEAK_EPSILON = math.log(99)

EPSILON = (
    "The measure of differential privacy: noise keeps one person's data from making any result more "
    "than e^ε times as likely. A smaller ε means more noise and more protection."
)
_NOT_PRIVATE = (
    "This run claims no differential privacy, so nothing limits what it says about one person."
)
_DELTA = "How much the chance of any result may exceed what ε allows."
RHO = (
    "The cost of Gaussian noise in zero-concentrated differential privacy. ε and δ follow from it."
)
CURATOR = "One more role, which is trusted to see the exact totals and to add the noise."
COALITION = "The corrupt roles, which pool all that they see."
THRESHOLD = "The threshold: how many corrupt parties a run is set up to stand against."

_PROMISES = {
    Security.NONE: "It claims no security.",
    Security.SEMI_HONEST: "Semi-honest: it promises secrecy and a right result only if no one cheats.",
    Security.MALICIOUS: "It stands against up to t malicious parties, which may cheat in any way.",
}
_STRATEGIES = {
    "observe": "follow the protocol, and only study what they see",
    "crash": "die without a word",
    "tamper": "give a false share of the result",
    "steer": "speak last, and pick their shares to force a chosen result",
    "equivocate": "tell some parties one thing, and the rest another",
    "bad-deal": "deal shares that do not fit together",
    "bad-multiply": "deal false products",
    "bad-gate": "deal false AND gates in a circuit",
    "bad-reshare": "deal shares that do not fit together, partway through a computation",
    "bad-shuffle": "shuffle otherwise than was agreed",
    "split-key": "give one party a different part of a shared key",
    "false-alarm": "say that a sound attempt has failed",
    "withhold": "send nothing to one honest party",
    "garbage": "send random content",
    "nonsense": "sign damaged statements",
    "replay": "send their earlier messages again",
    "false-accuse": "complain of an honest dealer",
    "out-of-range": "enter a value outside its bounds",
    "skip-noise": "add no noise of their own",
    "random": "cheat in several ways, picked at random",
}


def run_terms(result: Outcome, study: Study) -> dict[str, str]:
    terms = threshold_term(study.scheme, study.params) | protocol_terms([study.scheme])
    terms |= mode_terms(study.mode) | privacy_terms(result.privacy)
    if isinstance(result, SimulatedOutcome) and (attack := result.simulation.attack):
        terms |= {"the coalition": COALITION} | strategy_terms([attack.strategy])
    return terms


def strategy_terms(names: Iterable[str]) -> dict[str, str]:
    """A user's own strategy is left out."""
    return {it: f"The corrupt parties {_STRATEGIES[it]}." for it in names if it in _STRATEGIES}


def protocol_terms(schemes: Iterable[Scheme]) -> dict[str, str]:
    return {f"protocol {it.name}": _promise(it) for it in schemes}


def _promise(scheme: Scheme) -> str:
    if scheme.security is Security.SEMI_HONEST and scheme.hides_from_liars:
        return (
            "Semi-honest: it hides the inputs, but promises a right result only if no one cheats."
        )
    return _PROMISES[scheme.security] + (f" {UNREAD}" if scheme.encrypts else "")


def mode_terms(mode: Mode) -> dict[str, str]:
    terms = {f"mode {mode.name}": f"Totals are released {mode.added.format('random')}."}
    return terms | ({"the curator": CURATOR} if mode.has_curator else {})


def privacy_terms(privacy: Privacy) -> dict[str, str]:
    if privacy.epsilon is None:
        return {"not private": _NOT_PRIVATE}
    weak = " One this large promises a person little." if privacy.epsilon > WEAK_EPSILON else ""
    terms = {f"ε = {figure(privacy.epsilon)}": EPSILON + weak}
    if privacy.delta:
        terms[f"δ = {float(privacy.delta):.2g}"] = _DELTA
    if privacy.rho:
        terms["ρ"] = RHO
    return terms


def threshold_term(scheme: Scheme, params: Parameters) -> dict[str, str]:
    void = (
        "" if scheme.holds(params) else " With this protocol, nothing is promised even for those."
    )
    return {f"t = {params.threshold}": THRESHOLD + void}
