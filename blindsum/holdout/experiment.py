"""The experiment of Dwork and others (Science, 2015): an analyst picks variables with a holdout's help."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from blindsum.holdout.samples import CLAMP, Correlations, Sample
from blindsum.holdout.variants import (
    THRESHOLD,
    Demonstrated,
    Plain,
    Proved,
    Variant,
    crossings_within,
)
from blindsum.results.records import FORMAT
from protocol.core.errors import InputError
from protocol.core.field import Integers
from protocol.core.randomness import Randomness
from release.noise.distribution import Floats

MOST_CELLS = 150_000_000
# So many variables carry the signal, each of this many standard errors.
_SIGNALS, _STRENGTH = 20, 6
_SIZES = (10, 20, 30, 50, 70, 100, 150, 200, 300, 400, 500)
_DELTA = Fraction(1, 10**6)


@dataclass
class _Analysis:
    """One analyst's run against one holdout."""

    holdout: Variant
    repeat: int
    shift: Floats
    votes: Integers
    answered: int
    # On each set of rows, how many each classifier got right.
    right: dict[str, list[int]] = field(default_factory=dict)


def overfit(
    rows: int,
    variables: int,
    repeats: int,
    epsilon: float,
    rng: Randomness,
    advance: Callable[[float], None] = lambda _: None,
) -> dict[str, Any]:
    if rows * variables > MOST_CELLS:
        raise InputError(f"--rows times --variables is over {MOST_CELLS:,}. Lower one of them.")
    if not 0.001 <= epsilon <= 1e6:
        raise InputError("--epsilon: give a number from 0.001 to 1,000,000, such as 1.")
    # About 5% of the variables pass the analyst's test on a plain holdout.
    sizes = [it for it in _SIZES if it <= max(variables // 20, _SIGNALS)]
    # About a fifth of the questions cross, and the spread of that shrinks as their root.
    ample = variables // 5 + 5 * math.isqrt(variables)
    variants: dict[str, Callable[[], Variant]] = {
        "plain": lambda: Plain(rows),
        "demonstrated": lambda: Demonstrated(rows, rng),
        "proved": lambda: Proved(rows, rng, ample),
        "budgeted": lambda: Proved(rows, rng, crossings_within(Fraction(str(epsilon)), rows)),
    }
    signals = (0, _SIGNALS)
    # Scattered, or a holdout that answers only the first few questions would find them all.
    places = np.argsort(rng.words(variables))
    shifts = [(places < it) * _STRENGTH / math.sqrt(rows) for it in signals]
    seeds = dict(zip(("training", "holdout", "fresh"), rng.words(3).tolist(), strict=True))

    def sample(name: str) -> Sample:
        """Only one fits in memory, so each is made again from its seed when it is needed."""
        made = Sample(seeds[name], rows, variables, repeats)
        advance(1 / 5)
        return made

    training, holdout = (sample(it).correlations(shifts) for it in ("training", "holdout"))
    cases = [
        {
            name: [
                _analysed(make(), repeat, shift, *both, rows)
                for repeat, both in enumerate(zip(ours, theirs, strict=True))
            ]
            for name, make in variants.items()
        }
        for shift, ours, theirs in zip(shifts, training, holdout, strict=True)
    ]
    everything = [it for case in cases for its in case.values() for it in its]
    for name in seeds:
        _score(everything, name, sample(name), sizes)
    return {
        "format": FORMAT,
        "title": "Reusing a holdout",
        "rows": rows,
        "variables": variables,
        "repeats": repeats,
        "questions": variables + len(sizes),
        "threshold": THRESHOLD / math.sqrt(rows),
        "sigma": 1 / math.sqrt(rows),
        "clamp": CLAMP,
        "delta": float(_DELTA),
        "cases": [
            {
                "signals": count,
                "variants": [_record(name, its, sizes, rows) for name, its in case.items()],
            }
            for count, case in zip(signals, cases, strict=True)
        ],
    }


def choose_votes(training: Floats, answers: Floats, rows: int) -> Integers:
    """The analyst keeps a variable if both correlations pass 1/√n with one sign, strongest first."""
    least, signs = 1 / math.sqrt(rows), np.sign(training).astype(np.int64)
    kept = np.flatnonzero((training * signs > least) & (answers * signs > least))
    ranked = kept[np.argsort(-np.abs(training[kept]))][: _SIZES[-1]]
    return np.stack([ranked, signs[ranked]])


def _analysed(
    variant: Variant,
    repeat: int,
    shift: Floats,
    training: Correlations,
    holdout: Correlations,
    rows: int,
) -> _Analysis:
    answers = variant.correlations(training, holdout)
    votes = choose_votes(training.exact, answers, rows)
    return _Analysis(variant, repeat, shift, votes, int(np.isfinite(answers).sum()))


def _score(analyses: list[_Analysis], name: str, sample: Sample, sizes: list[int]) -> None:
    for it in analyses:
        it.right[name] = sample.rows_right(it.repeat, it.shift, it.votes, sizes)


def _record(name: str, analyses: list[_Analysis], sizes: list[int], rows: int) -> dict[str, Any]:
    reported = np.array(
        [it.holdout.accuracies(it.right["training"], it.right["holdout"]) for it in analyses]
    )
    training, fresh = (
        np.array([it.right[key] for it in analyses]) / rows for key in ("training", "fresh")
    )
    first, scores = (
        analyses[0].holdout,
        {"training": training, "reported": reported, "fresh": fresh},
    )
    crossings = [it.holdout.crossings for it in analyses if it.holdout.crossings is not None]
    return {
        "name": name,
        "epsilon": first.epsilon(),
        "epsilon_at_delta": first.epsilon(_DELTA),
        "budget": first.budget,
        "crossings": float(np.mean(crossings)) if crossings else None,
        "answered": float(np.mean([it.answered for it in analyses] + np.isfinite(reported).sum(1))),
        "accuracy": [
            {
                "k": size,
                **{key: _known(its[:, at].mean()) for key, its in scores.items()},
                "standard_error": _standard_error(list(scores.values()), at),
            }
            for at, size in enumerate(sizes)
        ],
    }


def _standard_error(scores: list[Floats], at: int) -> float | None:
    """The largest among the three means."""
    if (repeats := len(scores[0])) < 2:
        return None
    return _known(np.nanmax([it[:, at].std(ddof=1) for it in scores]) / math.sqrt(repeats))


def _known(mean: float) -> float | None:
    """A mean is unknown if any repeat was refused."""
    return None if math.isnan(mean) else round(float(mean), 5)
