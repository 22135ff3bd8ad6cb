"""Fits a plan to a release mode and a protocol, or says why the two do not go together."""

from dataclasses import replace

from parties.study import ENGINES, Mode
from protocol.committee import MAX_VALUES
from protocol.contributing import width_of
from protocol.errors import InputError
from protocol.terms import Terms
from release.capacity import check_capacity
from release.limits import input_limits
from release.plan import Plan


def _check_contributions(plan: Plan, terms: Terms) -> None:
    if plan.holders or terms.protocol not in ENGINES:
        raise InputError(
            "party, computes: contributors need a built-in protocol, and whole rows. Remove that key, "
            "and split.committee."
        )
    width = width_of(terms.protocol == "robust", plan.size, input_limits(plan))
    if width * len(terms.contributors) > MAX_VALUES:
        raise InputError(
            f"party: each contribution has {width:,} values, so at most {MAX_VALUES // width:,} "
            "contributors fit. Use fewer groups, or a lower release.max_rows."
        )


def in_mode(plan: Plan, terms: Terms, mode: Mode) -> Plan:
    """`plan` is as the scenario gives it, with the neighbours that its data allows."""
    multiplies = terms.protocol in ("shamir", "robust")
    sharers = terms.min_parties - terms.threshold
    if mode in ("curator", "joint") and terms.protocol not in ENGINES:
        raise InputError(
            f"release.mode: {mode} needs shares of the total, and your own protocol returns it in the "
            'clear. Use mode "exact", "distributed" or "local".'
        )
    if plan.holders and not multiplies:
        raise InputError(
            'protocol.name: columns at different parties are joined by products. Use "shamir" or '
            '"robust", and if there are too few parties for that, add some that hold no data.'
        )
    if plan.holders and mode == "local":
        raise InputError(
            'release.mode: local noise needs a whole row at one party. Use mode "joint" or "curator".'
        )
    if mode == "joint" and not multiplies:
        raise InputError(
            "release.mode: joint noise needs products, which additive lacks. Set protocol.name to "
            '"shamir" or "robust", or use mode "distributed".'
        )
    if mode == "distributed" and terms.protocol == "robust":
        raise InputError(
            "release.mode: under robust, a cheater could pass any lie off as its share of distributed "
            'noise. Use mode "joint", which is also more accurate.'
        )
    if mode == "distributed" and sharers < 1:
        raise InputError(
            f"protocol.min_parties: distributed noise needs an honest party among those included. Set "
            f"it above the threshold, {terms.threshold}."
        )
    if mode == "exact":
        plan = replace(plan, epsilon=None, selects=multiplies)
    else:
        plan = replace(
            plan,
            noise=mode,
            neighbours=replace(plan.neighbours, replace=plan.neighbours.replace or mode == "local"),
            sharers=sharers if mode == "distributed" else 1,
            selects=mode in ("curator", "joint"),
        )
    check_capacity(plan, len(terms.everyone))
    if terms.contributors:
        _check_contributions(plan, terms)
    return plan
