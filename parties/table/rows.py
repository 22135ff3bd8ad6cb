"""The last step for any row: work out the study's own formulas, clamp, and count what changed."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from parties.table.cells import ABSENT, quoted
from parties.table.fields import Field, Values
from parties.table.formulas import Operand, kind_for, translate
from parties.table.preparing import worked_out
from parties.table.source import Reading
from parties.table.spellings import cells_for
from parties.table.tally import Tally
from protocol.core.field import Integers
from release.statistics.columns import Column, Number, Rows, with_inputs


def given_columns(columns: Sequence[Column]) -> list[Column]:
    """Return the columns that an owner must give, for these to be known."""
    return [column for column in with_inputs(columns) if column.formula is None]


class Finisher:
    """`at` names a row in a message. `bits` may hold nothing between 0 and 1."""

    def __init__(
        self,
        columns: Sequence[Column],
        bits: Sequence[Column],
        tally: Tally,
        at: Callable[[int | None], str],
    ) -> None:
        self.used, self.bits, self.tally = {it.name for it in columns}, bits, tally
        self.fields = {
            column: Field(cells_for(column, Reading()), f"column {quoted(column.name)}", at, tally)
            for column in with_inputs(columns)
        }
        tally.columns |= {column.name: column for column in self.fields}
        tally.computed |= {column.name for column in self.fields if column.formula}

    def rows(self, numbers: Integers, given: Mapping[str, Values]) -> Rows:
        known, values, present = dict(given), {}, {}
        for column, field in self.fields.items():
            if column.formula:
                formula = translate(column.formula.text, kind_for(column), column.formula.inputs)
                inputs = [Operand(it, known[it.name].steps) for it in column.formula.inputs]
                known[column.name] = worked_out(column, formula, inputs, numbers, field)
            raw, altered = known[column.name]
            if isinstance(column, Number) and column in self.bits:
                for row in numbers[altered].tolist():
                    field.refuse_at(row, "it must be 0 or 1, and nothing between. Correct it.")
            present[column.name] = raw != ABSENT
            values[column.name] = self._counted(column, raw, present[column.name])
            self.tally.altered[column.name] += int(np.count_nonzero(altered))
        self.tally.rows += len(numbers)
        return Rows(len(numbers), values, present)

    def finish(self) -> None:
        for field in self.fields.values():
            field.finish()

    def _counted(self, column: Column, raw: Integers, given: NDArray[np.bool_]) -> Integers:
        tally, name, there = self.tally, column.name, raw[given]
        if isinstance(column, Number):
            tally.spreads[name].add(there)
        else:
            tally.labels[name] += Counter(dict(enumerate(np.bincount(there).tolist())))
        # A column that only feeds a formula is not clamped, and no row is left out for it alone.
        if name in self.used:
            tally.clamped[name] += int(
                np.count_nonzero((there < column.low) | (there > column.high))
            )
            tally.missing[name] += len(raw) - len(there)
        return np.asarray(np.where(given, raw, 0).clip(column.low, column.high))
