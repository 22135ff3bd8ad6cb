"""Names for a query's measures, and what they mean for its columns."""

from collections.abc import Mapping
from typing import Any

from protocol.core.parameters import listed

Record = Mapping[str, Any]

_CALIBRATION = "calibration "
_RATES = {
    "selection_rate": ("selection rate", "The share of all rows in which {decided}."),
    "base_rate": ("base rate", "The share of all rows in which {happened}."),
    "fpr": (
        "false positive rate",
        "FPR. Of the rows in which {failed}, the share in which {decided}.",
    ),
    "fnr": (
        "false negative rate",
        "FNR. Of the rows in which {happened}, the share in which {refused}.",
    ),
    "ppv": (
        "positive predictive value",
        "PPV. Of the rows in which {decided}, the share in which {happened}.",
    ),
    _CALIBRATION: (
        "calibration",
        "Of the rows whose {score} is in that range, the share in which {happened}.",
    ),
    "balance_positive": (
        "balance for positives",
        "The average {score} of the rows in which {happened}.",
    ),
    "balance_negative": (
        "balance for negatives",
        "The average {score} of the rows in which {failed}.",
    ),
}


def column_in(record: Record, name: str) -> Record:
    columns: list[Record] = record["columns"]
    return next(column for column in columns if column["name"] == name)


def rate_name(measure: str) -> str:
    return _RATES[measure][0] if measure in _RATES else measure


def is_share(measure: str) -> bool:
    """A balance is in the units of the score."""
    return not measure.startswith("balance")


def sides(record: Record, which: int) -> list[str]:
    """Say when the decision, or else the outcome, is negative and when it is positive."""
    name = record["of"][which]
    return [f"{name} is {label}" for label in column_in(record, name).get("categories", "01")]


def rate_meanings(record: Record) -> dict[str, str]:
    (refused, decided), (failed, happened) = sides(record, 0), sides(record, 1)
    score = record["of"][2:]
    words = {"refused": refused, "decided": decided, "failed": failed, "happened": happened}
    return {"positive": f"A decision is positive if {decided}, and an outcome if {happened}."} | {
        name: meaning.format(**words, score="".join(score))
        for name, meaning in _RATES.values()
        if score or "score" not in meaning
    }


def coefficient_names(record: Record, references: Mapping[str, str]) -> dict[str, tuple[str, int]]:
    """Return each coefficient's name, and −1 if it is turned round to be against a reference."""
    names, start = {}, []
    for column in (column_in(record, name) for name in record["of"][1:]):
        name = column["name"]
        first, *others = column.get("categories", [0])
        start.append(f"{name} {first}")
        if "categories" not in column:
            names[name] = f"{name}: each 1 more", 1
        for label in others:
            is_reference = references.get(name) == label
            a, b = (first, label) if is_reference else (label, first)
            names[f"{name}={label}"] = f"{name}: {a} minus {b}", -1 if is_reference else 1
    baseline = f"baseline: {', '.join(start)}" if len(start) <= 3 else "baseline"
    return {"intercept": (baseline, 1)} | names


def regression_note(record: Record, names: Mapping[str, tuple[str, int]]) -> str:
    response, *predictors = record["of"]
    note = (
        f"The baseline is the fitted {response} at each column's first label, or at 0. Each other row "
        f"is a difference in {response}"
    )
    if predictors[1:]:
        note += (
            ", with the other columns held equal. One linear fit gives them all, so none is a gap "
            "within one group"
        )
    turned = [measure for measure, (_, sign) in names.items() if sign < 0]
    files = f" With --json and --csv, {listed(turned)} has the opposite sign." if turned else ""
    return f"{note}.{files}"
