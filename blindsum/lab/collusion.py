"""Runs the attacks on a coalition's real view, and judges them. Only the judge sees the truth."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import tee

import numpy as np

from blindsum.attacks.strategy import Plot
from blindsum.lab import distinguishing
from blindsum.lab.deduction import Algebra, Equation, beyond
from blindsum.lab.distinguishing import Distinction, distinguish
from blindsum.lab.layout import Flags, Layout
from blindsum.lab.lookalikes import lookalikes
from blindsum.lab.made_up import random_vector
from blindsum.lab.probing import Model
from blindsum.lab.replay import Replay, Source, TooCostly, Values
from blindsum.lab.steadying import follows_from_release
from blindsum.lab.views import Sights, holders, pooled_view
from blindsum.simulator.roles import Performance, Role, cast
from parties.study import Study
from protocol.field import Elements

# At effort 1, roughly: the seconds for each optional stage, and for the probes that must be made.
_SPARE_SECONDS, _MOST_SECONDS = 2, 12
_MOST_ELEMENTS = 100_000


@dataclass(frozen=True)
class Findings:
    leak: str
    layout: Layout
    view: Elements
    # What the coalition worked out, and those of it that a trusted third party would not tell.
    learned: Sequence[Equation]
    excess: Sequence[Equation]
    # How many values it saw, and how many of them the linear analysis could not account for.
    seen: int
    unexplained: int
    # The runs spent on testing those, and two inputs that were told apart: the true ones first.
    test_runs: int = 0
    distinction: tuple[Distinction, Values, Values] | None = None


@dataclass
class Laboratory:
    """The models of one study or program. They are built from its code, and from no real input."""

    # Without a plot, and without ledgers.
    roles: Sequence[Role]
    watched: Collection[int]
    spare_runs: int
    # The plot to replay. Without one, the equations of an honest run are tried on the view.
    plot: Plot | None = None
    fixed: Values = field(default_factory=dict)
    most_runs: float = math.inf

    @cached_property
    def model(self) -> Model:
        return Model(self._replay(self.plot), self.spare_runs)

    @cached_property
    def ideal(self) -> Model:
        """What a trusted third party tells is what an honest run outputs."""
        if self.plot is None or self.plot.name == "observe":
            return self.model
        return Model(self._replay(None), self.spare_runs, outputs_only=True)

    @cached_property
    def steady(self) -> Flags:
        return follows_from_release(self.model)

    def _replay(self, plot: Plot | None) -> Replay:
        plan = self.roles[0].study.plan
        vector_for = None if plan is None else partial(random_vector, plan)
        return Replay(
            cast(self.roles, plot, None), self.watched, self.fixed, vector_for, self.most_runs
        )


def runs_in(seconds: float, performance: Performance) -> int:
    """Estimate from a run's traffic, and not from a clock, so that a verdict can be repeated."""
    reports = performance.reports.values()
    messages = sum(len(report.sent) for report in reports)
    one_run = 1e-3 * len(reports) + 1.2e-4 * messages + 4e-8 * sum(it.bytes_sent for it in reports)
    return int(seconds / one_run)


def is_affordable(study: Study, performance: Performance, plot: Plot) -> bool:
    """Whether the run is small enough to replay as often as it takes, at the plot's effort."""
    inputs = [value.size for it, value in _truth(performance).items() if it.kind == "input"]
    elements = sum(inputs) * study.terms.n * (len(plot.corrupt) + 1)
    probes = len(inputs) * (study.terms.threshold + 2) + 10
    most_probes = runs_in(_MOST_SECONDS * plot.effort, performance)
    return 0 < probes < most_probes and elements <= _MOST_ELEMENTS * plot.effort


def investigate(roles: Sequence[Role], performance: Performance, plot: Plot) -> Findings | None:
    if not is_affordable(roles[0].study, performance, plot):
        return None
    truth = _truth(performance)
    own = {it: x for it, x in truth.items() if it.kind == "input" and it.owner in plot.corrupt}
    spare_runs = runs_in(_SPARE_SECONDS * plot.effort, performance)
    most_runs = runs_in((_MOST_SECONDS + 3 * _SPARE_SECONDS) * plot.effort, performance)
    lab = Laboratory(roles, holders(plot), spare_runs, plot, own, most_runs)
    try:
        return examine(lab, performance, plot)
    except TooCostly:
        return None


def examine(lab: Laboratory, performance: Performance, plot: Plot) -> Findings:
    model, view = lab.model, pooled_view(performance, plot)
    vector, seen = model.layout.read(view)
    claims = Algebra(model, plot.corrupt).deduce(view)

    # The attack is over. From here on the judge speaks.
    truth = _truth(performance)
    inputs = {source: value for source, value in truth.items() if source.kind == "input"}
    learned = [claim for claim in claims if claim.holds_for(truth)]
    outputs, own = (_rows(lab.ideal, plot, kind) for kind in ("output", "own"))
    told = [terms for terms, _ in Algebra(lab.ideal, plot.corrupt).consequences(outputs | own)]
    others, more_others = tee(lookalikes(lab.ideal, outputs, inputs, plot.corrupt))
    excess = suspect = beyond(learned, told)
    if suspect and _has_exact_nonlinear_output(lab.ideal, outputs):
        excess = _ruling_out(suspect, truth, others)

    unexplained = seen & ~model.linear
    replayed = lab.plot is not None or plot.name == "observe"
    whole = replayed and model.regular and len(learned) == len(claims) and not plot.broker
    whole = whole and not suspect and view.keys() <= model.layout.rows.keys()
    if whole and unexplained.any() and model.layout.opaque[unexplained].all():
        unexplained &= ~lab.steady
    whole = whole and not unexplained.any()
    # Where nothing was beyond the outputs, whatever was learned follows from them.
    exposed = any(len(it.terms) == 1 and next(iter(it.terms)).source in inputs for it in learned)
    leak = "protocol" if excess else "output" if exposed else "none" if whole else "none-found"
    findings = Findings(
        leak, model.layout, vector, learned, excess, int(seen.sum()), int(unexplained.sum())
    )
    lessons = min(lab.spare_runs // 2 - distinguishing.SCORING_RUNS, distinguishing.MOST_LESSONS)
    if excess or not unexplained.any() or not replayed or lessons < distinguishing.FEWEST_LESSONS:
        return findings
    other = next(more_others, None)
    return findings if other is None else _tested(findings, model, view, (inputs, other), lessons)


def _tested(
    findings: Findings, model: Model, view: Sights, candidates: tuple[Values, Values], lessons: int
) -> Findings:
    layout, runs = model.layout, distinguishing.SCORING_RUNS + lessons
    samples = [
        np.stack([layout.read(model.replay.run(inputs, (side, k)).sights)[0] for k in range(runs)])
        for side, inputs in enumerate(candidates)
    ]
    found = distinguish(layout, layout.read(view)[1], samples, findings.view)
    if found is None:
        return replace(findings, test_runs=2 * runs)
    return replace(findings, leak="protocol", test_runs=2 * runs, distinction=(found, *candidates))


def _truth(performance: Performance) -> dict[Source, Elements]:
    return {
        Source(me, *name): value
        for me, report in performance.reports.items()
        for name, value in report.journal.items()
        if not isinstance(value, bytes)
    }


def _rows(model: Model, plot: Plot, kind: str) -> Flags:
    places, theirs = model.layout.rows, holders(plot)
    return model.layout.flags([it for it in places if it.kind == kind and it.holder in theirs])


def _has_exact_nonlinear_output(ideal: Model, outputs: Flags) -> bool:
    """Such an output may imply a linear fact, as a mean implies its total."""
    if not (nonlinear := outputs & ~ideal.linear).any():
        return False
    inputs = {it: value for it, value in ideal.base.values.items() if it.kind == "input"}
    again = ideal.layout.read(ideal.replay.run(inputs, "again").sights)[0]
    return bool((again == ideal.origin)[nonlinear].all())


def _ruling_out(
    equations: Sequence[Equation], truth: Values, others: Iterator[Values]
) -> Sequence[Equation]:
    """Return the equations if they rule out some inputs that give the same output."""
    for other in others:
        if not all(equation.holds_for({**truth, **other}) for equation in equations):
            return equations
    return []
