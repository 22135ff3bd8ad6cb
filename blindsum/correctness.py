"""Decides whether a study's release is right, noise aside. Only a simulator can."""

from collections.abc import Mapping, Sequence

import numpy as np

from blindsum.simulator.roles import Performance
from parties.party import Released
from parties.study import Study
from protocol import field
from protocol.decoding import fit
from protocol.randomness import Randomness
from release.capacity import largest_noise
from release.columns import Integers
from release.plan import Plan
from release.selection import with_picks


def dealt_vectors(
    study: Study, vectors: Sequence[Integers], performance: Performance
) -> list[Integers]:
    """Return what each party should have shared: its vector, with any noise of its own."""
    own = [performance.reports[party].perturbed for party in range(len(vectors))]
    return [
        vector + field.decode(field.sub(it[0][1], it[0][0])) if it else vector
        for it, vector in zip(own, vectors, strict=True)
    ]


def is_correct(
    study: Study,
    vectors: Sequence[Integers],
    held: Mapping[int, Released],
    performance: Performance,
) -> bool | None:
    """Return None if a process died with something that the verdict needs."""
    plan, first = study.plan, next(iter(held.values()))
    assert plan is not None
    if any(not np.array_equal(released.totals, first.totals) for released in held.values()):
        return False
    dealt, included = dealt_vectors(study, vectors, performance), first.ending.included
    total = field.encode(np.sum([dealt[party] for party in included], axis=0))
    if study.mode == "exact":
        return np.array_equal(field.encode(first.totals), with_picks(plan, Randomness(), total))
    if study.mode == "joint":
        return _is_jointly_correct(plan, study, field.decode(total), held)
    adders = [study.terms.curator] if study.mode == "curator" else included
    if not all(performance.reports[role].perturbed for role in adders):
        return None
    if study.mode == "curator":
        (exact, noisy), *picks = performance.reports[study.terms.curator].perturbed
        opened = [*(place for place, *_ in plan.cells()), *range(plan.size, plan.released_size)]
        due = field.decode(np.concatenate([noisy, *(picked for _, picked in picks)]))
        return np.array_equal(exact, total) and np.array_equal(first.totals[opened], due[opened])
    return np.array_equal(first.totals, field.decode(total))


def _is_jointly_correct(
    plan: Plan, study: Study, plain: Integers, held: Mapping[int, Released]
) -> bool | None:
    """No one knows the noise, so ask the honest parties' shares, and whether it is possible noise."""
    t, released = study.terms.threshold, next(iter(held.values())).totals
    if len(held) <= t:
        return None
    before, after = (
        field.decode(fit({party: it.shares[stage] for party, it in held.items()}, t)[0])
        for stage in (0, 1)
    )
    for query, blocks in plan.layout:
        for block in blocks:
            if block.picks is not None:
                off, reach = released[block.picks], query.statistic.cells_per_group
            else:
                off = released[block.cells] - plain[block.cells]
                reach = largest_noise(plan, study.terms.n, blocks, block)
            if np.abs(off).max() > reach:
                return False
    return np.array_equal(before, plain) and np.array_equal(after, released)
