"""Measures the ε of a user's own mechanism: a function of a dataset and a generator."""

import inspect
import math
import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from blindsum.lab.audit_report import (
    CONFIDENCE,
    USUAL_TRIALS,
    caveats,
    neighbours_record,
    rounded_down,
    verdict_record,
)
from blindsum.lab.lower_bound import Bound, lower_bound, screening_score
from blindsum.lab.mechanism_datasets import Datasets, Population
from blindsum.lab.mechanism_outputs import (
    MOST_NUMBERS,
    MechanismOutputs,
    of_one_width,
    on_numbers,
    output_scores,
)
from blindsum.lab.neighbouring import Table
from blindsum.lab.scores import Learner, Trials, last_bit_scores
from blindsum.results.records import FORMAT
from blindsum.scenario.columns import build_columns
from blindsum.scenario.workloads import Scenario
from blindsum.simulator.silence import silenced
from parties.program.loading import InFile, described, located
from protocol.core.errors import InputError

# Each round of screening keeps one pair in this many.
_THINNING, _FEWEST_SCREENED = 5, 100
# The part of the chance of a wrong bound that goes to the test on last bits.
_LAST_BITS_PART = 0.2
_CLAMPING_TRIALS = 2000


@dataclass(frozen=True)
class _Mechanism:
    code: InFile
    function: Callable[..., object]
    population: Population
    rng: np.random.Generator
    delta: float
    outputs: MechanismOutputs = field(default_factory=MechanismOutputs)

    def measure(
        self,
        candidates: Sequence[Datasets],
        learner: Learner,
        trials: int,
        miss: float,
        advance: Callable[[float], None],
    ) -> tuple[Bound, Datasets]:
        """Thin the pairs out round by round, then measure the last on trials of its own."""
        share = 1 / (math.ceil(math.log(len(candidates), _THINNING)) + 2)
        while len(candidates) > 1:
            tables = dict.fromkeys(table for it in candidates for table in it.tables)
            each = max(trials // len(tables), _FEWEST_SCREENED)
            samples = {table: self._sample(table, each) for table in tables}
            scores = [
                screening_score(of_one_width(samples[t] for t in it.tables), self.delta, learner)
                for it in candidates
            ]
            best = np.argsort(np.negative(scores), kind="stable")
            candidates = [candidates[it] for it in best[: math.ceil(len(best) / _THINNING)]]
            advance(share)
        sides = of_one_width(self._sample(table, trials) for table in candidates[0].tables)
        advance(2 * share)
        return lower_bound(sides, self.delta, miss, learner), candidates[0]

    def _sample(self, table: Table, trials: int) -> Trials:
        data = self.population.as_data(table)

        def calls() -> Iterator[object]:
            for _ in range(trials):
                yield self.function({name: it.copy() for name, it in data.items()}, self.rng)

        try:
            return self.outputs.read(calls())
        except (Exception, SystemExit) as error:
            raise InputError(self._complaint(error, table)) from error

    def _complaint(self, error: BaseException, table: Table) -> str:
        place = located(error, str(self.code.path))
        if place == self.code.path.name:
            return f"{_defined_at(self.code, self.function)}: {described(error)}"
        names = ", ".join(f'"{it.name}"' for it in self.population.columns)
        empty = " and an empty cell" if any(None in row for row, _ in table) else ""
        rows = sum(count for _, count in table)
        return (
            f"{place}: {described(error).removesuffix('.')}. The dataset had {rows:,} "
            f"{'row' if rows == 1 else 'rows'}{empty}, with columns {names}. A mechanism must answer "
            "on every dataset, as a failure shows which it was given."
        )


def audit_mechanism(
    scenario: Scenario,
    code: InFile,
    trials: int | None = None,
    seed: int | None = None,
    advance: Callable[[float], None] = lambda _: None,
) -> dict[str, Any]:
    # What the user's code prints must not end up in the JSON.
    with silenced():
        return _audit(
            scenario, _mechanism_of(scenario, code, seed), trials or USUAL_TRIALS, advance
        )


def _audit(
    scenario: Scenario, mechanism: _Mechanism, trials: int, advance: Callable[[float], None]
) -> dict[str, Any]:
    population, outputs, claim = (
        mechanism.population,
        mechanism.outputs,
        scenario.study.plan.epsilon,
    )
    candidates, miss = population.within_bounds(), 1 - CONFIDENCE
    plain, chosen = mechanism.measure(
        candidates,
        output_scores,
        trials,
        miss * (1 - _LAST_BITS_PART),
        lambda it: advance(it * 0.8),
    )
    bound, calls = plain, trials
    # Measured apart, or this one flaw, which most floats have, would hide every other.
    if outputs.fractions:
        fewer = max(trials // 4, 2 * _FEWEST_SCREENED)
        bits, where = mechanism.measure(
            candidates,
            on_numbers(last_bit_scores),
            fewer,
            miss * _LAST_BITS_PART,
            lambda it: advance(it * 0.2),
        )
        if bits.epsilon > max(plain.epsilon, claim or 0):
            bound, chosen, calls = bits, where, fewer
    emptied = any(None in row for table in chosen.pair for row, _ in table)
    reasons = {
        "Floating-point rounding gives the data away. Add whole-number noise to a whole number. "
        f"Without the test on last bits, ε is at least {rounded_down(plain.epsilon):g}.": (
            bound is not plain
        ),
        "This pair has an empty cell. If your data has none, set release.complete = true.": (
            emptied and claim is not None and bound.epsilon > claim
        ),
        "Only small made-up datasets and a fixed set of tests were tried. A flaw that needs other "
        "data, or shows only rarely or in several numbers together, can pass.": (
            claim is None or bound.epsilon <= claim
        ),
        "It returns fractions, whose rounding can leak in ways that the audit does not test.": (
            outputs.fractions and bound is plain
        ),
        f"Only the first {MOST_NUMBERS} numbers of each output were read.": outputs.cut_short,
        "Numbers past 2^53 were rounded, so their last digits were not tested.": outputs.rounded,
        "Its labels or shapes seldom repeat, so little could be learnt from them. Return numbers "
        "as numbers, not as text.": outputs.seldom_repeat,
    }
    return {
        "format": FORMAT,
        "title": scenario.title,
        "mechanism": f"{mechanism.code.path.name}:{mechanism.code.name}",
        **dict.fromkeys(["protocol", "mode", "strategy", "target", "leak"]),
        "coalition": [],
        "noise_scale": 1,
        **verdict_record(claim, bound, "release"),
        "caveats": [
            *(_unclamped(mechanism, claim) if claim and plain.epsilon <= claim else []),
            *caveats(reasons, claim, trials),
        ],
        "trials": calls,
        "neighbours": neighbours_record(
            population.columns, len(candidates), chosen.pair, chosen.others
        ),
    }


def _unclamped(mechanism: _Mechanism, claim: Fraction) -> list[str]:
    """The claim is for data within the bounds, so what happens outside them is only a caveat."""
    if not (candidates := mechanism.population.outside_bounds()):
        return []
    try:
        bound, _ = mechanism.measure(
            candidates, output_scores, _CLAMPING_TRIALS, 1 - CONFIDENCE, lambda _: None
        )
    except InputError:
        return ["It fails on a value outside the bounds, so the data must be clamped first."]
    if bound.epsilon <= claim:
        return []
    return [
        f"It does not clamp: with a value outside the bounds, ε is at least "
        f"{rounded_down(bound.epsilon):g}. The claim is false unless the data is clamped first."
    ]


def _mechanism_of(scenario: Scenario, code: InFile, seed: int | None) -> _Mechanism:
    study, columns = scenario.study, tuple(build_columns(scenario.keys.columns).values())
    if not columns:
        raise InputError(
            f"{scenario.path}: --mechanism makes its datasets from [columns], and there are none. "
            "Use a scenario with columns and queries."
        )
    function = code.load()
    try:
        inspect.signature(function).bind("data", "rng")
        usable = not inspect.iscoroutinefunction(function)
    except (TypeError, ValueError):
        usable = False
    if not usable:
        raise InputError(
            f"{_defined_at(code, function)}: write it as `def {code.name}(data, rng):`."
        )
    # The data is made up, so the generator guards no secret.
    rng = np.random.default_rng(secrets.randbits(128) if seed is None else seed % 2**128)
    population = Population(columns, study.plan, len(study.params.everyone))
    return _Mechanism(code, function, population, rng, float(study.plan.cost().delta))


def _defined_at(code: InFile, function: object) -> str:
    if (source := getattr(function, "__code__", None)) is None:
        return code.path.name
    return f"{Path(source.co_filename).name}, line {source.co_firstlineno}"
