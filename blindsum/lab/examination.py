"""Runs the attacks on a coalition's real view, and judges them. Only the judge sees the truth."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from blindsum.lab.allowance import TooCostly, runs_in
from blindsum.lab.comparing_views import FEWEST_LESSONS, MOST_LESSONS, Comparer, Comparison
from blindsum.lab.conditioning import Conditioned
from blindsum.lab.confirming import Trials, bounds_in, holds_at_the_ends, holds_in
from blindsum.lab.deduction import Equation
from blindsum.lab.first_rounds import first_rounds, rounds_in
from blindsum.lab.laboratory import Laboratory
from blindsum.lab.layout import Flags, Reading, ViewLayout
from blindsum.lab.masking import cover
from blindsum.lab.probing import Model
from blindsum.lab.replay import Replay
from blindsum.lab.trusted_party import TrustedParty
from blindsum.lab.views import PUBLIC, Place, Sights, Source, Values, pooled_view, truth_of
from blindsum.simulator.roles import Adversary, RunRecord
from protocol.core import field
from protocol.core.field import Elements

# The spare runs that it takes to compare views at all.
FEWEST_TO_COMPARE = 46
# How many times over the coalition uses what it knows to work out more, and the most terms in that.
_DEEPEST, _MOST_TERMS = 3, 5000


@dataclass(frozen=True)
class Findings:
    leak: str
    model: Model
    view: Elements
    # Which rows of the view were there in the expected form.
    present: Flags
    # What the coalition worked out, and those of it that a trusted third party would not tell.
    learned: Sequence[Equation]
    excess: Sequence[Equation]
    # How many values it saw, and how many of them the linear analysis could not account for.
    seen: int
    unexplained: int
    # Whether the messages and the draws had the same form in this run and in every replay.
    regular: bool = True
    # Whether some facts were put down to a non-linear output, for want of a counterexample.
    presumed: bool = False
    # Whether some values are hidden by masks that are wide, but not uniform.
    masked: bool = False
    comparison: Comparison | None = None
    # The round after which the analysis stopped, if it did not cover the whole run.
    last_round: int | None = None
    # The random runs that the linear model was held against.
    trials: int = 0
    # For a user's protocol, whether its code does more to a value than add and scale it.
    looks_at_values: bool | None = None
    # Whether the coalition had to work some masks out for itself, from what it saw.
    derived: bool = False

    @property
    def layout(self) -> ViewLayout:
        return self.model.layout


def examine(lab: Laboratory, run_record: RunRecord, adversary: Adversary) -> Findings:
    """Raises TooCostly if there is no verdict yet. After that, a stage may be cut short."""
    stages = _Examination(lab, run_record, adversary).stages()
    findings = next(stages)
    with suppress(TooCostly):
        while findings.leak != "protocol" and (firmer := next(stages, None)):
            findings = firmer
    return findings


class _Examination:
    def __init__(self, lab: Laboratory, run_record: RunRecord, adversary: Adversary) -> None:
        self._lab, self._adversary, self._truth = lab, adversary, truth_of(run_record)
        self._record = first_rounds(run_record, lab.last_round)
        self._view = self._start = pooled_view(self._record, adversary)
        if lab.last_round is not None:
            # Rounds spent on ledgers, which no replay has, may push a message past the last round.
            self._view = pooled_view(run_record, adversary) | self._start
        self._readings: dict[Model, Reading] = {}
        self._bounds = bounds_in(run_record)
        self._judge = TrustedParty(lab, adversary, self._truth, lab.model.base.streams)

    def stages(self) -> Iterator[Findings]:
        """Yield the findings so far, each time that they get firmer."""
        lab, model, adversary = self._lab, self._lab.model, self._adversary
        findings, unexplained, settled = self._linear(model)
        yield findings
        if lab.adversary is None and adversary.deviates:
            return

        seen = self._seen(model)
        misfits = seen & model.linear & ~holds_in(model, self._record, self._read(model))
        unexplained |= misfits
        regular = self._is_regular(seen)
        if lab.is_users_protocol:
            findings = replace(findings, looks_at_values=lab.looks_at_values)
        whole = settled and not adversary.broker and lab.last_round is None
        fit = regular and not findings.looks_at_values and model.layout.opaque[unexplained].all()
        if whole and fit:
            (at_the_ends, regular_there), trials = lab.at_the_ends, lab.trials
            fits = at_the_ends & trials.always & lab.fits_beyond_luck(model)
            unexplained |= seen & model.linear & ~fits
            regular = regular_there and trials.regular
            findings = replace(findings, trials=len(trials.fits))
            if regular and unexplained.any() and model.layout.opaque[unexplained].all():
                unexplained &= ~(lab.steady & ~misfits)
        findings = replace(findings, unexplained=int(unexplained.sum()), regular=regular)
        explained = regular and not unexplained.any() and not findings.looks_at_values
        if explained and whole and findings.leak != "output":
            findings = replace(findings, leak="none")
        yield findings
        if explained or lab.spare_runs < FEWEST_TO_COMPARE:
            return

        # The replays can only be made to show the real view if the model fits that view.
        derivable = not misfits.any() and (seen & ~model.linear & ~model.layout.opaque).any()
        conditioned = None
        for deeper in self._conditioned(model) if derivable else ():
            conditioned = deeper.replay
            if (derived := self._linear(deeper)[0]).excess:
                yield replace(derived, derived=True)

        lessons = min(lab.spare_runs // 2 - 15, MOST_LESSONS)
        findings = _with(findings, self._comparer(model.replay, lessons).compare())
        yield findings
        if isinstance(conditioned, Conditioned):
            comparison = self._comparer(conditioned, min(lessons, 2 * FEWEST_LESSONS)).compare()
            if comparison and comparison.found and conditioned.faithful:
                yield replace(_with(findings, comparison), derived=True)
        # Where the model nearly always fits, hunt for the draws under which it does not.
        numbers = seen & ~model.layout.opaque
        if lab.is_users_protocol and not Trials.of(model, 0).often_odd[numbers].any():
            yield (findings := replace(findings, trials=len(lab.trials.fits)))
            if (rare := numbers & ~lab.trials.always).any():
                yield _with(findings, self._wait_for_odd_runs(lab.trials, rare))

    def _linear(self, model: Model) -> tuple[Findings, Flags, bool]:
        """Also return the rows left unexplained, and whether the judge accounted for every claim."""
        claims = self._lab.algebra(model, self._adversary.corrupt).deduce(self._read(model))

        # The attack is over. From here on the judge speaks.
        seen = self._seen(model)
        unexplained, learned, masked = seen & ~model.linear, [], False
        sizes, at_the_ends = {}, model.linear
        if any(it.widths for it in claims):
            sizes = _sizes(model.base.values, self._truth)
            first = model is self._lab.model
            at_the_ends = (self._lab.at_the_ends if first else holds_at_the_ends(model))[0]
        for claim in filter(self._is_true, claims):
            covered = cover(claim, sizes)
            # A mask tells only by where its range ends, so the model must hold there.
            if covered == "unsure" or (claim.widths and not at_the_ends[list(claim.recipe)].all()):
                unexplained[list(claim.recipe)] = True
            elif covered == "bare":
                learned.append(claim)
            else:
                masked = True
        derived = model is not self._lab.model
        excess, presumed = self._judge.excess(learned, derived=derived)
        telling = excess or any(it.is_one_input for it in learned)
        if telling and (lucky := model.linear & ~self._lab.fits_beyond_luck(model)).any():
            unexplained |= seen & lucky
            learned = [it for it in learned if not lucky[list(it.recipe)].any()]
            excess, presumed = self._judge.excess(learned, derived=derived)
        if not excess:
            # There a total would pass for the sum of only those inputs that were probed.
            unprobed = model.unprobed_cells
            learned = [it for it in learned if unprobed.isdisjoint(u.position for u in it.terms)]
        # Where nothing was beyond the outputs, whatever was learned follows from them.
        exposed = any(it.is_one_input for it in learned)
        findings = Findings(
            "protocol" if excess else "output" if exposed else "none-found",
            *(model, *self._read(model), learned, excess),
            *(int(seen.sum()), int(unexplained.sum())),
            presumed=presumed,
            masked=masked,
            last_round=self._lab.last_round,
        )
        return findings, unexplained, len(learned) == len(claims) and not presumed

    def _is_true(self, claim: Equation) -> bool:
        narrow = all(self._bounds.get(it.source, 0) <= n for it, n in claim.widths.items())
        return narrow and claim.holds_for(self._truth)

    def _seen(self, model: Model) -> Flags:
        """A corrupt party's output follows from the rest of its view, so it needs no explaining."""
        outputs = [it for it in model.layout.of_kind("output") if it.holder != PUBLIC]
        return self._read(model)[1] & ~model.layout.flags(outputs)

    def _read(self, model: Model) -> Reading:
        if model not in self._readings:
            self._readings[model] = model.layout.read(self._view)
        return self._readings[model]

    def _is_regular(self, seen: Flags) -> bool:
        """Say whether the real run had the messages and the masks that every replay had."""
        model = self._lab.model
        expected = self._received(model.base.sights)
        return (
            model.regular
            and bounds_in(self._record) == model.narrowest
            and self._received(self._start) == expected
            and bool(seen[model.layout.flags(expected)].all())
        )

    def _received(self, sights: Sights) -> set[Place]:
        corrupt = self._adversary.corrupt
        return {
            it
            for it in sights
            if it.kind in ("message", "form") and it.holder in corrupt and it.sender not in corrupt
        }

    def _conditioned(self, model: Model) -> Iterator[Model]:
        """Yield models that hold more and more fixed, for as long as that explains more."""
        for _ in range(_DEEPEST):
            known = self._lab.algebra(model, self._adversary.corrupt).known_draws(self._read(model))
            affordable = len(model.base.streams) <= self._lab.spare_runs
            if not affordable or not 0 < sum(len(it.terms) for it in known) <= _MOST_TERMS:
                return
            deeper = Model(Conditioned(model, known, self._view), self._lab.spare_runs)
            yield deeper
            left = [
                (self._seen(it) & ~it.linear & ~it.layout.opaque).sum() for it in (model, deeper)
            ]
            if not 0 < left[1] < left[0]:
                return
            model = deeper

    def _comparer(self, replay: Replay, lessons: int) -> Comparer:
        return Comparer(replay, self._view, self._adversary.corrupt, self._judge, lessons)

    def _wait_for_odd_runs(self, trials: Trials, rare: Flags) -> Comparison | None:
        """That takes many runs, so each stops once the first odd row has been seen."""
        model = self._lab.model
        places = {model.layout.place(row) for row in np.flatnonzero(rare).tolist()}
        for last in range(1, rounds_in(self._record) + 1):
            part = first_rounds(self._record, last)
            if early := places & pooled_view(part, self._adversary).keys():
                cost = runs_in(1e3, self._record) / runs_in(1e3, part)
                comparer = self._comparer(replace(model.replay, last_round=last, cost=cost), 1)
                return comparer.compare_odd_runs(early, trials.odd_salts(rare))
        return None


def _with(findings: Findings, comparison: Comparison | None) -> Findings:
    leak = "protocol" if comparison and comparison.found else findings.leak
    return replace(findings, leak=leak, comparison=comparison or findings.comparison)


def _sizes(*samples: Values) -> dict[Source, int]:
    sizes: dict[Source, int] = {}
    for source, value in chain.from_iterable(sample.items() for sample in samples):
        sizes[source] = int(np.abs(field.decode(value)).max(initial=sizes.get(source, 1)))
    return sizes
