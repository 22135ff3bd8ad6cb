"""Who had to be trusted, and what ε means, from what the scheme and the mode claim."""

import math
from collections.abc import Iterator

from blindsum.render.text.terms import WEAK_EPSILON
from blindsum.results.figures import figure
from blindsum.results.saved import Saved
from protocol.core.parameters import Parameters, briefly
from protocol.schemes.scheme import Scheme, Security
from release.accounting.cost import ADD_REMOVE
from release.modes.promises import trust_in
from release.queries.plan import Plan


def who_took_part(saved: Saved, verified: bool) -> Iterator[str]:
    """Contributors may be people, so they are counted and not named."""
    params, members = saved.params, set(saved.params.names)
    yield f"{params.n} parties were to do the computing: {briefly(params.names)}."
    if params.contributors:
        counted = len(set(saved.included) - members)
        yield (
            "Others could hand them data without taking part in that. The figures include "
            f"{counted:,} of the {len(params.contributors):,} who were listed."
        )
    if missing := [name for name in params.names if name not in saved.included]:
        yield f"The figures include no data from {briefly(missing)}."
    if left := [name for name in saved.dropped if name in members]:
        yield f"The run ended without {briefly(left)}, which is no sign of cheating."
    if saved.blamed:
        accused = [name for name in saved.blamed if name in members]
        if others := len(saved.blamed) - len(accused):
            accused.append(f"{others:,} of the others")
        evidence = (
            "was checked for this page, and" if verified else "was not checked for this page. It"
        )
        yield (
            f"The result accuses {briefly(accused)} of cheating. The evidence {evidence} holds only if "
            f"at most {params.threshold} cheated{', and the curator did not' if params.has_curator else ''}."
        )


def who_was_trusted(saved: Saved) -> dict[str, str]:
    scheme, params = saved.scheme, saved.params
    n, t = params.n, params.threshold
    trusted = {"True data": "Everyone was trusted to enter true records. No one could check that."}
    if not scheme.holds(params):
        trusted["Everything else"] = (
            "Nothing vouches for this protocol, so all had to trust each other."
        )
    else:
        trusted["Secrecy"] = _secrecy(scheme, params)
        if scheme.encrypts:
            trusted["Encryption"] = "That secrecy assumes that no one can break lattice encryption."
        if scheme.security is Security.MALICIOUS:
            trusted["Fair play"] = (
                f"Any {t} of the {n} parties could cheat in any way, and change the figures only through "
                "what they entered. The rest had to be honest."
            )
        else:
            trusted["Fair play"] = (
                "Every party was trusted to follow the protocol. One that did not could change the "
                "figures unnoticed"
                + (
                    "."
                    if scheme.hides_from_liars
                    else ", and the secrecy above is not promised then."
                )
            )
    if saved.mode.private:
        trusted["The curator" if saved.mode.has_curator else "The noise"] = _noise(saved)
    return trusted


def _secrecy(scheme: Scheme, params: Parameters) -> str:
    n, t = params.n, params.threshold
    if scheme.sharing != "additive":
        return (
            f"No {'single party' if t == 1 else f'{t} parties together'} could learn more from the "
            f"messages than the totals and their own data imply. Any {t + 1} of the {n} together could "
            "read everyone's input, and were trusted not to."
        )
    if params.contributors:
        return f"All {n} parties together could read every contribution, and were trusted not to."
    return (
        "However many of the parties pooled what they saw, the messages showed them no more than the "
        "totals and their own data imply."
    )


def _noise(saved: Saved) -> str:
    mode, scheme, params = saved.mode, saved.scheme, saved.params
    if mode.has_curator:
        return (
            "One more role, the curator, saw the exact totals. It was trusted to keep them to itself, "
            "and to report them with nothing changed but the noise."
        )
    if not mode.needs_secrecy:
        return (
            "Whoever held a record added its noise. A person had to trust that holder, and no one "
            "else. The number of records is public."
        )
    if not scheme.holds(params):
        return "It protects people only if the protocol kept the exact totals hidden."
    who = "the parties"
    if mode.deals_noise and params.contributors:
        who += " and the others who were listed"
    honestly = "" if scheme.security is Security.MALICIOUS else ", and all followed the protocol"
    return (
        "No one had to be trusted with the exact totals. The noise protects people as long as no "
        f"{mode.tolerates(params) + 1} of {who} worked together against it{honestly}."
    )


def in_the_protocols_words(saved: Saved) -> list[str]:
    """Without the study, only the mode can speak for itself."""
    mode, scheme, params = saved.mode, saved.scheme, saved.params
    if not (mode.private and scheme.holds(params)):
        return []
    sharers = mode.settle(Plan(), params).sharers
    return [trust_in(mode, scheme, params, sharers, may_widen=bool(saved.privacy.rho))]


def what_epsilon_means(saved: Saved) -> Iterator[str]:
    if saved.privacy.epsilon is None:
        yield (
            "No noise was added, so nothing limits what these figures say about a person. A figure "
            "for a group of one is that person's own."
        )
        return
    epsilon, delta = float(saved.privacy.epsilon), float(saved.privacy.delta or 0)
    yield (
        "Random noise was added on purpose, so that the figures say little about any one person. This "
        f"is differential privacy. The number ε (epsilon) measures how little, and here it is "
        f"{figure(saved.privacy.epsilon)}. The smaller it is, the stronger the protection."
    )
    if saved.seeded:
        yield "But this run was seeded. None of what follows holds against anyone who can guess the seed."
    doubt = (
        "whether one person's record is in the data"
        if saved.privacy.neighbours == ADD_REMOVE
        else "which of two values one person's record holds"
    )
    if epsilon > WEAK_EPSILON:
        yield f"At this ε the promise is weak: it allows a reader to become over 99% sure {doubt}."
    elif saved.privacy.rho:
        right = (
            math.ceil(1000 * (1 + delta * math.exp(-epsilon)) / (1 + math.exp(-epsilon)) + 1e-9)
            / 10
        )
        yield (
            f"Suppose that someone knows every other record, and is 50% sure {doubt}. With these "
            f"figures, their best guess is right at most {right:g}% of the time."
        )
    else:
        # Rounded up, so that it never promises too much.
        sure = math.ceil(1000 / (1 + math.exp(-epsilon)) + 1e-9) / 10
        yield (
            f"Suppose that someone knows every other record, and is 50% sure {doubt}. These figures "
            f"can make them at most {sure:g}% sure."
        )
    if saved.privacy.neighbours != ADD_REMOVE:
        yield "That a person took part is not hidden."
    if saved.privacy.rho:
        yield (
            "On rare occasions, noise of this kind gives away more than ε says. A second number, δ "
            f"(delta), limits how much that adds to the chance of any outcome. Here it is {delta:g}."
        )
    elif delta:
        odds = (
            f"about 1 in {float(f'{1 / delta:.2g}'):,.0f}"
            if delta > 1e-9
            else "at most 1 in a billion"
        )
        yield f"The promise has a chance of failing, called δ (delta), of {odds}."
    yield (
        "It holds if those named below deserved their trust, and if no person has more records than the "
        "study allows for. It is for this release alone: each further one about the same people adds "
        "its own ε. What is true of a whole group is not hidden, since that is what the study is for."
    )
