"""Everyday names for what a query measures. One that is not listed here keeps its own name."""

from dataclasses import dataclass

from blindsum.render.text.measures import Record, column_in
from blindsum.results.asked import is_weighted
from protocol.core.parameters import listed
from release.statistics.synthetic import MISSING, ROWS

# Each name, and whether the figure has its column's unit. The columns stand in the order of `of`.
_STATISTICS = {
    "count": ("the number of records", False),
    "sum": ("the total {0}", True),
    "mean": ("the average {0}", True),
    "quantile": ("the {rank} of {0}", True),
    "mode": ("the most common {0}", False),
    "clamped": ("the share of records whose {0} lay outside the limits", False),
    "variance": ("the variance of {0}", False),
    "ratio": ("the total {0} divided by the total {1}", False),
}
_RATES = {
    "selection_rate": "the share with a positive decision",
    "base_rate": "the share with a positive outcome",
    "fpr": "the share of negative outcomes with a positive decision",
    "fnr": "the share of positive outcomes with a negative decision",
    "ppv": "the share of positive decisions with a positive outcome",
    "balance_positive": "the average score of those with a positive outcome",
    "balance_negative": "the average score of those with a negative outcome",
}


@dataclass(frozen=True)
class Subject:
    name: str
    unit: str | None = None
    # What a sentence about it must add.
    proviso: str = ""


def measured(record: Record, measure: str | None) -> Subject:
    statistic, of = record["statistic"], record["of"]
    if measure is not None and statistic != "quantile":
        return _MEASURES.get(statistic, _as_named)(record, measure)
    if statistic == "count" and is_weighted(record):
        return Subject("the estimated number of people")
    form, has_unit = _STATISTICS.get(statistic, ("", False))
    if not form or form.count("{") - form.count("{rank}") > len(of):
        return Subject(f"the {statistic} of {listed(of)}" if of else f"the {statistic}")
    unit = column_in(record, of[0]).get("unit") if has_unit else None
    return Subject(form.format(*of, rank=_rank(record, measure)), unit)


def _rank(record: Record, measure: str | None) -> str:
    shares = record.get("q", 0.5)
    named: dict[str | None, float] = (
        {f"{float(it):g}": it for it in shares} if isinstance(shares, list) else {None: shares}
    )
    if measure not in named:
        return f"quantile “{measure}”"
    percent = f"{100 * float(named[measure]):g}"
    return "median" if percent == "50" else f"{percent}% quantile"


def _as_named(record: Record, measure: str) -> Subject:
    return Subject(f"“{measure}”")


def _rate(record: Record, measure: str) -> Subject:
    if (scores := measure.removeprefix("calibration ")) != measure:
        return Subject(f"the share with a positive outcome at a score in {scores}")
    return Subject(_RATES[measure]) if measure in _RATES else _as_named(record, measure)


def _coefficient(record: Record, measure: str) -> Subject:
    if not record["of"]:
        return _as_named(record, measure)
    response, *predictors = (column_in(record, name) for name in record["of"])
    name, unit = response["name"], response.get("unit")
    equal = ", with the other columns held equal" if predictors[1:] else ""
    for column in predictors:
        first, *others = column.get("categories") or [None]
        if first is None and measure == column["name"]:
            return Subject(f"the change in {name} for each 1 more of {measure}", unit, equal)
        for label in others:
            if measure == f"{column['name']}={label}":
                return Subject(
                    f"the {name} of {column['name']} “{label}” minus that of “{first}”", unit, equal
                )
    if measure == "intercept":
        return Subject(f"the baseline {name}", unit)
    return _as_named(record, measure)


def _label_count(record: Record, measure: str) -> Subject:
    if measure == ROWS:
        return Subject("the number of records")
    name = max((it for it in record["of"] if measure.startswith(f"{it}=")), key=len, default=None)
    if name is None:
        return _as_named(record, measure)
    label = measure.removeprefix(f"{name}=")
    has = f"no {name}" if label == MISSING else f"{name} “{label}”"
    return Subject(f"the number of records with {has}")


_MEASURES = {"fairness": _rate, "regression": _coefficient, "synthetic": _label_count}
