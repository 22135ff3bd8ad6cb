"""Settles who takes part, and the thresholds, from a scenario's [protocol]."""

from collections.abc import Sequence
from pathlib import Path

from blindsum.program.loading import InFile
from blindsum.program.own_protocol import OwnEngine, OwnStudy
from blindsum.scenario.complaints import refuse_repeats, suggestion
from blindsum.scenario.modes import in_mode
from blindsum.scenario.schema import MAX_PARTIES, ProtocolKeys
from parties.study import ENGINES, Mode, Study
from parties.table import fold
from protocol.errors import InputError
from protocol.terms import CURATOR, Terms
from release.plan import Plan


def build_study(terms: Terms, mode: Mode, plan: Plan | None, folder: Path) -> Study:
    """`plan` is as the scenario gives it. `folder` is where a user's own protocol is looked for."""
    plan = plan and in_mode(plan, terms, mode)
    if terms.protocol in ENGINES:
        return Study(terms, mode, plan)
    return OwnStudy(terms, mode, plan, InFile.parse("protocol.name", terms.protocol, folder))


def build_terms(
    names: Sequence[str], keys: ProtocolKeys, contributors: Sequence[str] = ()
) -> Terms:
    if keys.name not in ENGINES and ":" not in keys.name:
        raise InputError(
            f'protocol.name: there is no "{keys.name}". {suggestion(keys.name, ENGINES)}'
        )
    n, per_fault = len(names), ENGINES.get(keys.name, OwnEngine).parties_per_fault
    if not 2 <= n <= MAX_PARTIES:
        raise InputError(
            f"party: there must be 2 to {MAX_PARTIES} parties that compute, not {n}. Add some, or let "
            "some just contribute, with computes = false or split.committee."
        )
    everyone = [*names, *contributors]
    refuse_repeats("party", everyone)
    if CURATOR in map(fold, everyone):
        raise InputError(f'party: the name "{CURATOR}" is kept for the curator. Choose another.')

    t = keys.threshold or (n - 1) // max(per_fault, 2)
    if per_fault > 1 and not t and not keys.allow_unsafe:
        raise InputError(
            f"protocol.name: {keys.name} needs at least {per_fault + 1} parties, and there are {n}. "
            'Add parties, or use "additive" for sums.'
        )
    t = max(t, 1)
    most = n - 1 if keys.allow_unsafe else (n - 1) // per_fault
    if t > most:
        raise InputError(
            f"protocol.threshold: with {n} parties, {keys.name} holds against at most {most}, not {t}. "
            "Lower it or add parties."
            + (" To watch it fail, set protocol.allow_unsafe = true." if t < n else "")
        )
    inputs = len(everyone)
    usual = inputs if per_fault == 1 else min(inputs, max(inputs - t, t + 2))
    if (min_parties := keys.min_parties or usual) > inputs:
        raise InputError(
            f"protocol.min_parties: there are only {inputs} parties. Set it to {inputs} or less."
        )
    deadline = None if keys.deadline is None else float(keys.deadline)
    return Terms(
        keys.name, tuple(names), t, min_parties, float(keys.timeout), tuple(contributors), deadline
    )
