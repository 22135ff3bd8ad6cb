"""Writes a first scenario for a table."""

import json
import os
import re
from collections import Counter
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from pathlib import Path

from parties.table import Reading, TableSource, fold
from parties.table.cells import as_key
from parties.table.numerals import marks_of
from parties.table.survey import DECIMALS, MAX_LABELS, Contents, read_contents, read_header
from protocol.core.errors import InputError
from release.accounting.storage import create_file

LEAK = (
    "The bounds, decimals and categories were read from private rows, and this leaks them:\n"
    "every party sees the scenario, and ε does not cover it. A bound shows roughly the most\n"
    "extreme person, and a category may be one person's. Replace them with public ones."
)
_PUBLIC = (
    "Only the table's header went into this file. Fill in the columns that you need from public\n"
    "knowledge, since bounds and categories that are read off the data leak it."
)
# With larger bounds, the example's sum could wrap round at the default `max_rows`.
_MOST_STEPS = 10**10
_IDS = frozenset(["id", "index", "no", "nr", "number", "rownames"])
_YEAR = re.compile(r"(19|20)\d\d")

_SCENARIO = """\
{caution}
title = {title}

[columns]
# A number:   pay = {{ bounds = [0, 300_000], decimals = 2 }}
# A category: team = {{ categories = ["sales", "support"] }}
{columns}

# This deals one table to three parties. For a table each, give each a [[party]] section
# with its `name` and `data` instead.
[split]
{file_keys}
parties = 3

[release]
epsilon = 1

[[query]]
name = "people"
statistic = "count"

{mean}
"""


@dataclass(frozen=True)
class Starter:
    path: str
    columns: list[str]
    leaks: bool
    warnings: list[str]


def write_starter(table: Path, reading: Reading, path: Path, from_rows: bool) -> Starter:
    source = TableSource(table, reading)
    header = read_header(source)
    names = [_one_line(name) for name in header.names]
    counts = Counter(map(fold, names))
    usable = {at: name for at, name in enumerate(names) if name and counts[fold(name)] == 1}
    warnings = [LEAK.replace("\n", " ")] if from_rows else []
    if header.row and any(map(marks_of, names)):
        if not all(map(_YEAR.fullmatch, filter(marks_of, names))):
            raise InputError(
                f"{source.at(header.row)} holds numbers, so it may be a person and not a header. "
                "Add a header, or put a word in each of its cells."
            )
        warnings.append(f"Row {header.row} was taken for the header. If it is a person, it leaks.")
    if repeated := [name for name, count in counts.items() if name and count > 1]:
        warnings.append(f"The header {_text(repeated[0])} appears twice. Rename one to use it.")

    lines = {name: f"# {as_key(name)} = {{ }}" for name in usable.values()}
    mean = _comment(_mean("pay", "team"))
    if from_rows:
        people, contents = read_contents(source)
        found = {name: contents[at] for at, name in usable.items()}
        numbers = {name: it for name, it in found.items() if it.extremes and not it.problem}
        groups = {name: it for name, it in found.items() if _is_category(it, people)}
        lines |= {name: _number(name, it) for name, it in numbers.items()}
        lines |= {name: _category(name, it) for name, it in groups.items()}
        warnings += [
            f"Column {_text(name)} was left out: {it.problem}"
            for name, it in found.items()
            if it.problem and not it.has_words
        ]
        if column := _amount_to_average(numbers):
            mean = _mean(column, next(iter(groups), None))

    keys = {
        "data": _path_from(path.parent, table),
        "sheet": header.sheet,
        "decimal": reading.decimal,
    }
    text = _SCENARIO.format(
        caution=_comment(f"WARNING\n{LEAK}" if from_rows else _PUBLIC),
        title=_text(_one_line(table.stem) or "Study"),
        columns="\n".join(lines.values()),
        file_keys="\n".join(f"{key} = {_text(value)}" for key, value in keys.items() if value),
        mean=mean,
    )
    _create(path, text)
    return Starter(str(path), list(usable.values()), from_rows, warnings)


def _path_from(folder: Path, table: Path) -> str:
    if table.is_absolute():
        return str(table)
    try:
        # With forward slashes, the scenario also works on another system.
        return Path(os.path.relpath(table.resolve(), folder.resolve())).as_posix()
    except ValueError:
        # On Windows, no relative path leads to another drive.
        return str(table.resolve())


def _is_category(contents: Contents, people: int) -> bool:
    """Text that hardly repeats is a name or a remark, and stays out of the file."""
    labels = contents.labels
    return (
        contents.has_words
        and len(labels) <= min(MAX_LABELS, people // 2)
        and all(fold(_one_line(label)) == folded for folded, label in labels.items())
    )


def _category(name: str, contents: Contents) -> str:
    labels = (_text(_one_line(label)) for _, label in sorted(contents.labels.items()))
    return f"{as_key(name)} = {{ categories = [{', '.join(labels)}] }}"


def _number(name: str, contents: Contents) -> str:
    low, high = _bounds(contents)
    decimals = f", decimals = {contents.decimals}" if contents.decimals else ""
    return f"{as_key(name)} = {{ bounds = [{low:_}, {high:_}]{decimals} }}"


def _bounds(contents: Contents) -> tuple[int, int]:
    """Round outward to one digit, so that a bound is seldom anyone's own value."""
    least, most = (Decimal(steps).scaleb(-DECIMALS) for steps in contents.extremes)
    low, high = (
        int(Context(1, rounding).plus(value).to_integral_value(rounding))
        for value, rounding in [(least, ROUND_FLOOR), (most, ROUND_CEILING)]
    )
    return low, max(high, low + 1)


def _amount_to_average(numbers: dict[str, Contents]) -> str | None:
    """Guess that the largest amounts, ids aside, are what the study is about."""
    sizes = {name: max(map(abs, _bounds(it))) for name, it in numbers.items()}
    fitting = [
        name
        for name, size in sizes.items()
        if size * 10 ** numbers[name].decimals <= _MOST_STEPS
        and _IDS.isdisjoint(re.split(r"[\W_]", fold(name)))
    ]
    return max(fitting, key=sizes.__getitem__, default=None)


def _mean(column: str, by: str | None) -> str:
    query = f'[[query]]\nname = "mean"\nstatistic = "mean"\ncolumn = {_text(column)}'
    return f"{query}\nby = [{_text(by)}]" if by else query


def _one_line(text: str) -> str:
    """Return what a scenario can use to name `text`, or "" if it has no such name."""
    line = " ".join(text.split())
    return line if len(line) <= 200 and not re.search(r"[\x00-\x1f\x7f-\x9f]", line) else ""


def _text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _comment(text: str) -> str:
    return "\n".join(f"# {line}" for line in text.split("\n"))


def _create(path: Path, text: str) -> None:
    try:
        create_file(path, text.encode())
    except UnicodeError:
        raise InputError("The table's path is not valid Unicode. Rename the file.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name another file with --out.") from None
