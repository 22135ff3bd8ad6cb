"""Settles the scheme, who takes part, and the thresholds, from a scenario's [protocol]."""

from collections.abc import Sequence
from pathlib import Path

from blindsum.scenario.errors import suggestion
from blindsum.scenario.schema import ProtocolKeys
from parties.program.loading import InFile
from parties.table import fold
from parties.workloads.own_protocol import OwnScheme
from parties.workloads.study import Study
from parties.workloads.workload import Workload
from protocol.core.errors import InputError
from protocol.core.parameters import CURATOR, Parameters
from protocol.schemes import SCHEMES, schemes_that
from protocol.schemes.scheme import Scheme, Security
from release.statistics.columns import refuse_repeats


def build_study(
    keys: ProtocolKeys, folder: Path, workload: Workload, names: Sequence[str]
) -> Study:
    scheme = find_scheme(keys.name, folder)
    return Study.of(scheme, build_parameters(scheme, keys, names), workload)


def find_scheme(name: str, folder: Path) -> Scheme:
    """`folder` is where a user's own protocol is looked for."""
    if ":" in name:
        return OwnScheme(name, InFile.parse("protocol.name", name, folder))
    if name not in SCHEMES:
        raise InputError(f'protocol.name: there is no "{name}". {suggestion(name, SCHEMES)}')
    return SCHEMES[name]


def build_parameters(
    scheme: Scheme, keys: ProtocolKeys, names: Sequence[str], contributors: Sequence[str] = ()
) -> Parameters:

    n, per_fault = len(names), scheme.parties_per_fault
    if not 2 <= n <= scheme.most_parties:
        raise InputError(
            f"party: there must be 2 to {scheme.most_parties} parties that compute, not {n}. Add some, "
            "or let some just contribute, with computes = false or split.committee."
        )
    everyone = [*names, *contributors]
    refuse_repeats("party", everyone)
    if CURATOR in map(fold, everyone):
        raise InputError(f'party: the name "{CURATOR}" is kept for the curator. Choose another.')

    t = keys.threshold or scheme.usual_threshold(n)
    if n < scheme.fewest_parties and not t and not keys.allow_unsafe:
        raise InputError(
            f"protocol.name: {keys.name} needs at least {scheme.fewest_parties} parties, and there are {n}. "
            f"Add parties, or use {schemes_that(lambda it: it.fewest_parties == 2)} for sums, or "
            f"{schemes_that(lambda it: it.fewest_parties == 2 and it.engine.multiplies)} for products."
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
    usual = min(inputs, max(inputs - t, t + 2)) if scheme.survives_dropouts else inputs
    if (min_parties := keys.min_parties or usual) > inputs:
        raise InputError(
            f"protocol.min_parties: there are only {inputs} parties. Set it to {inputs} or less."
        )
    deadline = None if keys.deadline is None else float(keys.deadline)
    quorum = n - t if scheme.survives_dropouts else n
    liars = t if scheme.security is Security.MALICIOUS else 0
    return Parameters(
        *(scheme.name, tuple(names), t, quorum, liars, min_parties),
        *(float(keys.timeout), tuple(contributors), deadline),
    )
