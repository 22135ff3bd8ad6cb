"""Runs the attacks on a coalition's real view, and judges them. Only the judge sees the truth."""

import dataclasses
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, tee

import numpy as np

from blindsum.lab.allowance import Allowance, TooCostly, runs_in
from blindsum.lab.comparing_views import Comparison, compare_views
from blindsum.lab.confirming import holds_at_the_bounds, holds_in
from blindsum.lab.deduction import Algebra, Equation, beyond
from blindsum.lab.distinguishing import FEWEST_LESSONS, MOST_LESSONS, SCORING_RUNS
from blindsum.lab.equivalent_inputs import equivalent_inputs
from blindsum.lab.layout import Flags, ViewLayout
from blindsum.lab.masking import cover
from blindsum.lab.output_dependence import follows_from_release
from blindsum.lab.probing import Model
from blindsum.lab.replay import Replay, Source, Values
from blindsum.lab.views import PUBLIC, Place, Sights, holders, pooled_view
from blindsum.simulator.roles import Adversary, Role, RunRecord, assign_roles
from protocol.core import field
from protocol.core.field import Elements

# At effort 1, roughly: the seconds for each optional stage, for the probes that must be made, and in all.
_SPARE_SECONDS, _PROBING_SECONDS, _MOST_SECONDS = 2, 12, 25
# The clock is only a backstop: a slow machine should reach the same verdict as a fast one.
_CLOCK_SLACK = 4
_MOST_COMPARED = 6
_MOST_ELEMENTS = 100_000


@dataclass(frozen=True)
class Findings:
    leak: str
    layout: ViewLayout
    view: Elements
    # What the coalition worked out, and those of it that a trusted third party would not tell.
    learned: Sequence[Equation]
    excess: Sequence[Equation]
    # How many values it saw, and how many of them the linear analysis could not account for.
    seen: int
    unexplained: int
    # Whether the same messages came in this run and in every replay.
    regular: bool = True
    # Whether some facts were put down to a non-linear output, for want of a counterexample.
    presumed: bool = False
    # Whether some values are hidden by masks that are wide, but not uniform.
    masked: bool = False
    comparison: Comparison | None = None


@dataclass
class Laboratory:
    """The models of one study or program. They are built from its code, and from no real input."""

    # Without an adversary, and without ledgers.
    roles: Sequence[Role]
    watched: Collection[int]
    spare_runs: int
    # The adversary to replay. Without one, the equations of an honest run are tried on the view.
    adversary: Adversary | None = None
    # The coalition's inputs, and those that it entered in their place.
    fixed: Values = dataclasses.field(default_factory=dict)
    dealt: Values = dataclasses.field(default_factory=dict)
    allowance: Allowance = dataclasses.field(default_factory=Allowance)

    @cached_property
    def model(self) -> Model:
        return Model(self._replay(self.adversary, self.fixed), self.spare_runs)

    @cached_property
    def ideal(self) -> Model:
        """What a trusted third party tells is what an honest run outputs."""
        if self.adversary is None or not self.adversary.deviates:
            return self.model
        return Model(
            self._replay(None, {**self.fixed, **self.dealt}), self.spare_runs, outputs_only=True
        )

    @cached_property
    def steady(self) -> Flags:
        return follows_from_release(self.model)

    @cached_property
    def at_the_bounds(self) -> tuple[Flags, bool]:
        return holds_at_the_bounds(self.model)

    def _replay(self, adversary: Adversary | None, fixed: Values) -> Replay:
        return Replay(
            assign_roles(self.roles, adversary, None),
            self.watched,
            fixed,
            self.allowance,
        )


def investigate(
    roles: Sequence[Role], run_record: RunRecord, adversary: Adversary
) -> Findings | None:
    lab = laboratory_for(roles, run_record, adversary)
    try:
        return None if lab is None else examine(lab, run_record, adversary)
    except TooCostly:
        return None


def laboratory_for(
    roles: Sequence[Role], run_record: RunRecord, adversary: Adversary
) -> Laboratory | None:
    """Return None if the run is too large to replay as often as it takes, at the adversary's effort."""
    study, truth = roles[0].study, _truth(run_record)
    inputs = {it: value for it, value in truth.items() if it.kind == "input"}
    elements = (
        sum(it.size for it in inputs.values()) * study.params.n * (len(adversary.corrupt) + 1)
    )
    terms = study.params
    # A contributor deals no shares: it has only its input, and perhaps noise.
    probes = 10 + sum(2 if it.owner in terms.outsiders else terms.threshold + 2 for it in inputs)
    spare, needed, most = (
        runs_in(seconds * adversary.effort, run_record)
        for seconds in (_SPARE_SECONDS, _PROBING_SECONDS, _MOST_SECONDS)
    )
    if probes >= needed or elements > _MOST_ELEMENTS * adversary.effort:
        return None
    own = {it: value for it, value in inputs.items() if it.owner in adversary.corrupt}
    # What a party adds to a study's sum makes no difference to what the sum tells it.
    dealt = {} if study.plan.queries else _dealt_instead(own, truth, run_record)
    allowance = Allowance(most, _CLOCK_SLACK * _MOST_SECONDS * adversary.effort)
    return Laboratory(roles, holders(adversary), spare, adversary, own, dealt, allowance)


def examine(lab: Laboratory, run_record: RunRecord, adversary: Adversary) -> Findings:
    model, view = lab.model, pooled_view(run_record, adversary)
    vector, seen = model.layout.read(view)
    claims = Algebra(model, adversary.corrupt).deduce(view)

    # The attack is over. From here on the judge speaks.
    truth = _truth(run_record)
    # A corrupt party's output follows from the rest of its view, so it needs no explaining.
    seen &= ~model.layout.flags(
        [it for it in model.layout.rows if it.kind == "output" and it.holder != PUBLIC]
    )
    inputs = {source: value for source, value in truth.items() if source.kind == "input"}
    true_claims = [claim for claim in claims if claim.holds_for(truth)]
    sizes = _sizes(model.base.values, truth) if any(it.widths for it in claims) else {}
    covers = [cover(claim, sizes) for claim in true_claims]
    learned = [it for it, covered in zip(true_claims, covers, strict=True) if covered == "bare"]
    outputs, own = (_rows(lab.ideal, adversary, kind) for kind in ("output", "own"))
    told = [terms for terms, _ in Algebra(lab.ideal, adversary.corrupt).consequences(outputs | own)]
    others, more_others = tee(
        equivalent_inputs(lab.ideal, outputs, inputs, adversary.corrupt, lab.spare_runs)
    )
    excess = suspect = beyond(learned, told)
    if suspect and _has_exact_nonlinear_output(lab.ideal, outputs):
        excess = _ruling_out(suspect, truth, others)

    # Where nothing was beyond the outputs, whatever was learned follows from them.
    exposed = any(len(it.terms) == 1 and next(iter(it.terms)).source in inputs for it in learned)
    unexplained = seen & ~model.linear
    for claim, covered in zip(true_claims, covers, strict=True):
        unexplained[list(claim.recipe)] |= covered == "unsure"
    findings = Findings(
        "protocol" if excess else "output" if exposed else "none-found",
        *(model.layout, vector, learned, excess, int(seen.sum()), int(unexplained.sum())),
        presumed=bool(suspect and not excess),
        masked="hidden" in covers,
    )
    if excess or (lab.adversary is None and adversary.deviates):
        return findings

    # What remains can only firm up the verdict, so it may be cut short.
    with suppress(TooCostly):
        expected = _messages(model.base.sights, adversary)
        regular = model.regular and _messages(view, adversary) == expected
        regular = regular and bool(seen[model.layout.flags(expected)].all())
        if model.layout.opaque[unexplained].all():
            at_the_bounds, regular_there = lab.at_the_bounds
            unexplained |= seen & model.linear & ~at_the_bounds
            unexplained |= seen & model.linear & ~holds_in(model, run_record, view)
            regular = regular and regular_there
        whole = regular and len(learned) == len(claims) and not suspect and not adversary.broker
        if whole and unexplained.any() and model.layout.opaque[unexplained].all():
            unexplained &= ~lab.steady
        findings = replace(findings, unexplained=int(unexplained.sum()), regular=regular)
        if whole and not unexplained.any():
            return findings if exposed else replace(findings, leak="none")
        lessons = min(lab.spare_runs // 2 - SCORING_RUNS, MOST_LESSONS)
        if (unexplained.any() or not regular) and lessons >= FEWEST_LESSONS:
            few = islice(more_others, _MOST_COMPARED)
            comparison = compare_views(model, view, adversary.corrupt, inputs, few, lessons)
            leak = "protocol" if comparison and comparison.found else findings.leak
            return replace(findings, leak=leak, comparison=comparison)
    return findings


def _dealt_instead(own: Values, truth: Values, run_record: RunRecord) -> Values:
    """A trusted third party would take any valid input from a cheater, or go on without one."""
    dealt = {it: truth.get(it._replace(kind="dealt"), value) for it, value in own.items()}
    endings = (getattr(it.outcome, "ending", None) for it in run_record.reports.values())
    absent = {
        me for ending in endings if ending for me, step in ending.left_out.items() if not step
    }
    return {it: np.zeros_like(x) if it.owner in absent else x for it, x in dealt.items()}


def _sizes(*samples: Values) -> dict[Source, int]:
    sizes: dict[Source, int] = {}
    for source, value in chain.from_iterable(sample.items() for sample in samples):
        sizes[source] = int(np.abs(field.decode(value)).max(initial=sizes.get(source, 1)))
    return sizes


def _messages(sights: Sights, adversary: Adversary) -> set[Place]:
    return {
        it
        for it in sights
        if it.kind == "message"
        and it.holder in adversary.corrupt
        and it.sender not in adversary.corrupt
    }


def _truth(run_record: RunRecord) -> dict[Source, Elements]:
    return {
        Source(me, *name): value
        for me, report in run_record.reports.items()
        for name, value in report.journal.items()
        if not isinstance(value, bytes)
    }


def _rows(model: Model, adversary: Adversary, kind: str) -> Flags:
    places, theirs = model.layout.rows, holders(adversary)
    study = model.replay.roles[0].study
    if study.workload.publishes and kind == "output":
        # A study owes a party its release, whatever a user's protocol returns there.
        theirs &= {PUBLIC, study.params.curator}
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
