"""What reading found, changed or left out."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from parties.table.cells import quoted
from parties.table.spread import SLIVER, Spread
from protocol.core.errors import InputError
from protocol.core.field import Integers
from release.statistics.columns import Column, Number, is_condition

_MOSTLY_CLAMPED = " That is most of them: check that the column and its bounds are in one unit."


@dataclass
class Tally:
    """Filled while reading. It describes private data, so only the data's owner may see it."""

    # A list, to have reading go on past each problem that it can, and add it here.
    problems: list[str] | None = None
    # The rows that are people, those that `where` left out, and those that count in the end.
    read: int = 0
    filtered: int = 0
    rows: int = 0
    # These go by the study's column name.
    columns: dict[str, Column] = field(default_factory=dict)
    given: Counter[str] = field(default_factory=Counter)
    clamped: Counter[str] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)
    # Numbers that were rounded, and texts that were read as `otherwise`.
    altered: Counter[str] = field(default_factory=Counter)
    spreads: defaultdict[str, Spread] = field(default_factory=lambda: defaultdict(Spread))
    labels: defaultdict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))
    # Some of the texts that are none of a column's categories.
    unknown: defaultdict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    # The columns in which some query takes a missing value for a category.
    kept: set[str] = field(default_factory=set)
    # The columns whose values come from a formula.
    computed: set[str] = field(default_factory=set)
    # By a formula's place, the rows that reached its ELSE past a condition with no value.
    undecided: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    # By each of a link's keys, the rows that have it, and those of them whose value repeats.
    keys: dict[str, tuple[int, int]] = field(default_factory=dict)
    # For a simulator, which asks for them: hashes of what `link.truth` says of each row.
    truths: list[Integers] | None = None

    def refuse(self, problem: str) -> None:
        if self.problems is None:
            raise InputError(problem)
        self.problems.append(problem)

    def warnings(self, place: str) -> list[str]:
        of_columns = [
            f'{place}, {"condition" if is_condition(column) else "column"} "{name.strip()}": {warning}'
            for name, column in self.columns.items()
            for warning in self._warnings(column)
        ]
        of_formulas = [
            f"{place}, {key}: a missing value sent {counted(count, 'row')} to the ELSE of a CASE or "
            "an if(). Say what such a row gives, with IS NULL or coalesce()."
            for key, count in (+self.undecided).items()
        ]
        return [*of_columns, *of_formulas, *(f"{place}: {note}" for note in self.notes)]

    def _warnings(self, column: Column) -> Iterator[str]:
        name = column.name
        mostly = self.clamped[name] > max(1, (self.rows - self.missing[name]) / 2)
        if count := self.clamped[name]:
            yield f"clamped {counted(count, 'value')} to the bounds.{_MOSTLY_CLAMPED if mostly else ''}"
        if isinstance(column, Number):
            if count := self.altered[name]:
                yield (
                    f"rounded {counted(count, 'value')} to {counted(column.decimals, 'decimal')}. "
                    "To keep more, raise this column's `decimals`."
                )
            if not mostly and self.spreads[name].is_sliver(column):
                yield (
                    f"nine in ten values lie within {SLIVER:.0%} of the range of the bounds. Check "
                    f"that they are in {column.unit or 'the unit that the study means'}."
                )
        elif (count := self.altered[name]) and column.otherwise is not None:
            # They are people's own values, and a run's warnings may go to a log.
            texts = ", ".join(map(quoted, list(self.unknown[name])[:5]))
            which = (
                ". `blindsum preview` shows some" if self.problems is None else f", such as {texts}"
            )
            yield (
                f"read {counted(count, 'value')} as {quoted(column.labels[column.otherwise])}{which}. "
                "If one means another category, say so with `spellings`."
            )
        if count := self.missing[name]:
            lacks = (
                "whose formula has no value" if name in self.computed else "with a missing value"
            )
            rows = f"{counted(count, 'row')} {lacks}"
            if name in self.kept:
                yield f"kept {rows} for the synthetic table. Other queries on this column leave those out."
            else:
                yield f"left {rows} out of the queries that use this column."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
