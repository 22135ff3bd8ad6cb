"""A statistic: what one row adds to its totals, and how noisy totals become an estimate."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from protocol.core.field import Elements, Integers
from release.noise.distribution import MISS, Floats, NoiseDistribution
from release.statistics.arguments import Arguments
from release.statistics.columns import Column, Factor, Number, Rows
from release.statistics.picking import Picker
from release.statistics.sensitivity import Neighbours
from release.statistics.survey import Census
from release.statistics.synthesis.table import Marginals

Amount = int | float | Decimal
# Whole numbers, except for counts that were corrected for randomized response.
Totals = NDArray[Any]


@dataclass(frozen=True)
class Component:
    """One total that a statistic needs for each group. A row adds from `low` to `high` to it."""

    name: str
    low: int
    high: int
    decimals: int = 0
    # Noise is added to total - centre * count, which one row moves less than the total itself.
    centre: int = 0
    # The column, if a row adds just its value.
    column: str | None = None
    # Or the two factors, if it adds their product. With neither, it adds 1.
    factors: tuple[Factor, ...] = ()
    # Its part of the query's ε, against the other components' weights.
    weight: Fraction = Fraction(1)
    # A row adds to only one component of a family, so they share their ε as groups do.
    family: str | None = None
    # A row's term was divided by this and rounded, so that the total fits the field.
    grid: int = 1
    # The position of a count that is 1 for each row that adds to this component.
    gate: int = 0
    # Whether the term is none of the above, so that only its range can be checked.
    opaque: bool = False


COUNT = Component("count", 1, 1)


@dataclass(frozen=True)
class Estimate:
    value: Amount | str | None
    # An end that is None is unbounded.
    interval: tuple[Amount | None, Amount | None] | None = None
    # Judged from noisy totals alone, so the mark itself gives nothing away.
    too_small: bool = False
    measure: str | None = None
    # Against the query's reference group, if it has one.
    difference: "Estimate | None" = None
    ratio: "Estimate | None" = None


@dataclass(frozen=True)
class Axis:
    """Sorts rows into `size` cells by their value in one column."""

    column: Column
    size: int
    index: Callable[[Integers], Integers]
    # Whether the last cell is for the rows that have no value.
    gaps: bool = False

    @classmethod
    def of_labels(cls, column: Column, gaps: bool = False) -> "Axis":
        return cls(column, len(column.labels) + gaps, column.group_of, gaps)

    def places(self, rows: Rows) -> Integers:
        name = self.column.name
        places = self.index(rows.values[name])
        return np.where(rows.present[name], places, self.size - 1) if self.gaps else places


class Statistic(ABC):
    name: ClassVar[str]
    # The keys that its [[query]] must have, and those that it may.
    needs: ClassVar[tuple[str, ...]] = ("column",)
    allows: ClassVar[tuple[str, ...]] = ()
    # Whether its estimates are numbers, and whether those are whole steps, with no rounding.
    numeric, whole_steps = True, False
    # What its error is measured in, unless that is the unit of its estimates.
    error_unit: str | None = None
    # Whether its estimates are plain counts of the rows, which margins of one table are.
    is_head_count = False
    # Whether a row counts though it lacks a value in `columns`.
    keeps_missing = False
    # Whether it has a `source_of_rows`.
    makes_rows = False

    @classmethod
    @abstractmethod
    def of(cls, asked: Arguments) -> "Statistic":
        """Build it from its query, or raise InputError."""

    @property
    @abstractmethod
    def columns(self) -> tuple[Column, ...]:
        """The columns that a row must have filled in to count."""

    @property
    @abstractmethod
    def components(self) -> tuple[Component, ...]:
        """The totals to gather. COUNT, where there is one, comes first."""

    @property
    def axes(self) -> tuple[Axis, ...]:
        """What splits each group further into cells."""
        return ()

    @property
    def marginals(self) -> tuple["Statistic", ...]:
        """If a row counts once in each of several tables, those. Their cells lie end to end."""
        return ()

    @property
    def cells_per_group(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    @property
    def term_columns(self) -> tuple[Column, ...]:
        """The columns that `terms` reads."""
        return () if self.axes else self.columns

    @property
    def bits(self) -> tuple[Column, ...]:
        """The columns in which anything between 0 and 1 is a mistake, and is not to be rounded."""
        return ()

    @property
    def weights(self) -> Number | None:
        """The column of weights, in which a negative value is a mistake, and is not to be clamped."""
        return None

    @property
    def population(self) -> Census | None:
        """The public frame that its groups are weighted to together."""
        return None

    @property
    def tests_bounds_of(self) -> Number | None:
        """The column, if each estimate is the share of its values that were clamped."""
        return None

    @property
    def subjects(self) -> tuple[Column, ...]:
        """The columns that it is about, as the study names them."""
        return (self.tests_bounds_of,) if self.tests_bounds_of else self.columns

    @property
    def error_note(self) -> str | None:
        """What `expected_error` is the error of, and assumes, where that is not plain."""
        return None

    @property
    def choice(self) -> "Choice | None":
        """Itself, if it can be released as a pick."""
        return None

    def settings(self) -> dict[str, Any]:
        """Return what a reader needs, beside its columns, to know what was asked. None is left out."""
        return {}

    def opened(self) -> list[str]:
        """Name what is opened for each group."""
        return [f"a {component.name}" for component in self.components]

    def reach(self, span: Amount, share: float | None) -> Amount | None:
        """Return how far one party can move an estimate, or None if no bound is known.

        It can move the first total by `span`, and holds this share of the group's rows. Local noise
        lets it pass for more rows than it has, and then there is no `share`.
        """
        return None

    def smallest_useful_group(self, noise: NoiseDistribution) -> int:
        return 0

    def cell_label(self, cell: int) -> dict[str, str]:
        return {"candidate": str(cell + 1)} if self.axes else {}

    def with_rounding(self, estimate: Estimate) -> Estimate:
        """Widen an estimate's interval to every value that is rounded to one in it."""
        return estimate

    def remarks(self, groups: Sequence[str], estimates: Sequence[Estimate]) -> list[str]:
        """Return what a reader of these estimates should be told."""
        return []

    def source_of_rows(self, totals: Totals, noise: NoiseDistribution | None) -> Marginals:
        """Return all that its synthetic rows are made from."""
        raise NotImplementedError

    @abstractmethod
    def terms(self, rows: Rows) -> Sequence[Integers]:
        """Return what each row adds to each component."""

    @abstractmethod
    def estimate(self, totals: Totals, noise: NoiseDistribution | None) -> list[Estimate]:
        """Turn totals (component by cell) into estimates, group by group. Exact ones have no `noise`."""

    @abstractmethod
    def expected_error(self, noise: NoiseDistribution) -> tuple[float, bool]:
        """Return the 95% margin, and whether it is to be divided by the size of the group."""


class Choice(Statistic):
    """Picks one of a public list of candidates, from a histogram of them.

    Where the protocol or the curator can, only the pick is opened. Otherwise the histogram is, with
    noise, and the pick is read off it.
    """

    error_unit = "rows"
    # Whether a curator always picks by the exponential mechanism, and never by noisy maximum.
    is_exponential = False

    @property
    def answers(self) -> int:
        """How many a group has."""
        return 1

    @property
    def noisy_picks(self) -> int:
        """How many picks a group takes under noise: the answers, and perhaps their intervals' ends."""
        return self.answers

    @property
    def suits_noisy_picks(self) -> bool:
        """Whether those have less error than a noisy histogram would give."""
        return True

    @property
    def components(self) -> tuple[Component, ...]:
        return (COUNT,)

    @property
    def choice(self) -> "Choice | None":
        return self

    def opened(self) -> list[str]:
        return [f"a histogram of {self.candidates}"]

    def reach(self, span: Amount, share: float | None) -> Amount | None:
        return None if share is None else span

    def caution(self, scale: Fraction) -> str:
        """Say what the reader of a noisy pick should be warned of, if anything."""
        return ""

    def terms(self, rows: Rows) -> Sequence[Integers]:
        return [np.ones(rows.count, dtype=np.int64)]

    @property
    def loss_per_row(self) -> int:
        """Losses are whole numbers, in steps of one row over this."""
        return 1

    @property
    @abstractmethod
    def candidates(self) -> str:
        """Say in words what there is to pick from."""

    @abstractmethod
    def losses(self, histogram: Elements) -> list[Elements]:
        """Score each candidate, for each answer and group. Its loss is the largest of these scores.

        They are linear in the histogram (group by candidate), so they apply to shares too.
        """

    @abstractmethod
    async def pick(self, histogram: Elements, picker: Picker) -> Integers:
        """Return the noisy picks, by pick and group."""

    @abstractmethod
    def loss_spread(self, neighbours: Neighbours, groups: int) -> int:
        """Return how far apart one row can move two losses, added up over all picks and groups.

        Over the scale, that bounds how far it moves the log odds of those picks.
        """

    def widest_spread(self, neighbours: Neighbours, groups: int) -> int:
        """Return the most of that which falls to one pick."""
        return self.loss_spread(neighbours, groups)

    @abstractmethod
    def largest_loss(self, rows: int, scale: Fraction) -> int: ...

    @abstractmethod
    def from_picks(self, picks: Integers) -> list[Estimate]:
        """Turn positions (pick by group) into estimates. -1 stands for an empty group."""

    def selection_error(self, scale: Fraction) -> float:
        """Return by how many rows a pick misses the best, at most, 95 times in 100."""
        return self.slack(scale, MISS) / self.loss_per_row

    def slack(self, scale: Fraction, miss: float) -> int:
        """Return the excess loss that a pick stays under, but for a chance of `miss`."""
        return math.ceil(scale * math.log(self.cells_per_group / miss))


def families_of(components: Sequence[Component]) -> list[str | int]:
    """One with no family is its own, by position: users' column names can make two names alike."""
    return [it.family or position for position, it in enumerate(components)]


def centred_sum(name: str, column: Number, weight: Fraction = Fraction(1)) -> Component:
    return Component(
        name, column.low, column.high, column.decimals, column.centre, column.name, weight=weight
    )


def exact_amount(steps: int, decimals: int) -> Amount:
    """Return steps * 10^-decimals as an int or a float, or as a Decimal if a float would round."""
    if not decimals:
        return steps
    exact = Decimal(f"{steps}E-{decimals}")
    return float(exact) if Decimal(repr(float(exact))) == exact else exact


def plain_number(amount: Fraction) -> int | float:
    return amount.numerator if amount.denominator == 1 else float(amount)


def centred_totals(components: Sequence[Component], totals: Totals) -> Floats:
    """Take each centre off in whole numbers: as a float, a large sum rounds by more than its noise."""
    exact = totals.astype(object)
    return np.array(
        [row - it.centre * exact[0] for it, row in zip(components, exact, strict=True)], float
    )
