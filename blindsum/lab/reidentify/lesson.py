"""Runs the attack on a table and on synthetic rows, and marks it. Only the marking sees the truth."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from blindsum.lab.reidentify.attack import classes, guesses, links
from blindsum.lab.reidentify.tables import DATE, EMPTY, NUMBER, PlainTable, coded
from blindsum.results.records import FORMAT
from parties.table.cells import quoted
from parties.table.tally import counted
from parties.workloads.made_up import full_rows
from protocol.core import field
from protocol.core.errors import InputError
from protocol.core.field import Integers
from protocol.core.randomness import Randomness
from release.modes.curator import curated_release
from release.noise.distribution import NORMAL_MARGIN
from release.noise.gaussian import GAUSSIAN
from release.queries.plan import Plan
from release.queries.query import Query
from release.statistics.columns import Category
from release.statistics.synthesis.table import synthesised
from release.statistics.synthetic import MOST_CELLS, MOST_LABELS, Synthetic

MOST_QUASI_IDENTIFIERS, FEWEST_ROWS = 15, 20
DELTA = Fraction(1, 10**9)
_MOST_VALUES = 100
# No one guesses an amount exactly, so a secret with many is guessed to its tenth of the people.
_MANY_AMOUNTS, _RANGES = 20, 10


@dataclass(frozen=True)
class Lesson:
    table: PlainTable
    quasi_identifiers: Sequence[str]
    sensitive: str
    # With none, the attacker knows the quasi-identifiers of just the people in the table.
    register: PlainTable | None = None
    # The column that says who each row is.
    id: str | None = None

    def __post_init__(self) -> None:
        for it, fewest in (self.table, FEWEST_ROWS), (self._second, 1):
            if len(it) < fewest:
                raise InputError(
                    f"{it.name} has {counted(len(it), 'row')}, and the attack needs {fewest} or more."
                )
        if len(set(self.table.meanings[self.sensitive])) < 2:
            raise InputError(
                f"--sensitive: every row has the same {quoted(self.sensitive)}. Name another column."
            )

    def report(self, epsilon: float, rng: Randomness) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "table": self.table.name,
            "rows": len(self.table),
            "quasi_identifiers": list(self.quasi_identifiers),
            "sensitive": self.sensitive,
            "uniqueness": self._uniqueness(),
            "linkage": self._linkage(),
            "experiment": self._experiment(epsilon, rng),
            "warnings": list(self._doubts()),
        }

    def links_read_off(self) -> list[list[str]]:
        """Return a header, and for each link who it is and what the table says of them."""
        second, known = self._second, list(self.quasi_identifiers)
        names = second.texts.get(self.id or "") or [str(it + 1) for it in range(len(second))]
        secrets = self.table.texts[self.sensitive]
        return [
            [self.id or "person", *known, self.sensitive],
            *(
                [names[entry], *(second.texts[it][entry] for it in known), secrets[row]]
                for entry, row in self._links
            ),
        ]

    @property
    def _second(self) -> PlainTable:
        return self.table if self.register is None else self.register

    @cached_property
    def _known(self) -> tuple[Integers, Integers]:
        """The quasi-identifiers in the table, and in the second one."""
        both = (
            coded(self.table.meanings[it], self._second.meanings[it])
            for it in self.quasi_identifiers
        )
        ours, theirs = zip(*both, strict=True)
        return np.column_stack(ours), np.column_stack(theirs)

    @cached_property
    def _secrets(self) -> Integers:
        return coded(self.table.meanings[self.sensitive])[0]

    @cached_property
    def _links(self) -> list[tuple[int, int]]:
        return [(entry, row) for entry, row in enumerate(links(*self._known).tolist()) if row >= 0]

    @cached_property
    def _ids(self) -> list[Integers]:
        """Who each row is in each table, if both say."""
        if self.register is None or self.id is None or self.id not in self.table.meanings:
            return []
        return coded(self.table.meanings[self.id], self.register.meanings[self.id])

    def _uniqueness(self) -> dict[str, Any]:
        _, *steps = (rows for [rows] in classes(self._known[0]))
        sizes = [np.bincount(rows)[rows] for rows in steps]
        *_, [with_secret] = classes(np.column_stack([steps[-1], self._secrets]))
        all_alike = (np.bincount(with_secret)[with_secret] == sizes[-1]) & (self._secrets > 0)
        return {
            "unique": [int((it == 1).sum()) for it in sizes],
            "k": int(sizes[-1].min()),
            "in_groups_with_one_value": int((all_alike & (sizes[-1] > 1)).sum()),
        }

    def _linkage(self) -> dict[str, Any]:
        right = None
        if self._ids:
            ours, theirs = self._ids
            right = sum(bool(ours[row] == theirs[entry] > 0) for entry, row in self._links)
        return {
            "register": None if self.register is None else self.register.name,
            "entries": len(self._second),
            "linked": len(self._links),
            "right": right,
        }

    def _doubts(self) -> Iterator[str]:
        for table in filter(None, (self.table, self.register)):
            yield from self._about_repeats(table)
        ours, theirs = self._known
        names = *self.quasi_identifiers, self.sensitive
        for name, cells in zip(names, [*ours.T, self._secrets], strict=True):
            if empty := int((cells == 0).sum()):
                yield f"{quoted(name)} is empty in {counted(empty, 'row')}. That counts as one more value."
        if self.register is None:
            return
        compared = list(zip(self.quasi_identifiers, ours.T, theirs.T, strict=True))
        if self._ids:
            compared.append((str(self.id), self._ids[0], self._ids[1]))
        for name, cells, others in compared:
            if (shared := np.isin(cells, others).mean()) < 0.5:
                yield (
                    f"Only {shared:.0%} of the rows have a value of {quoted(name)} that is also in "
                    f"{self.register.name}. If the two write it differently, the attack looks weaker "
                    "than it is."
                )

    def _about_repeats(self, table: PlainTable) -> Iterator[str]:
        """Someone with several rows is never unique, and is in both halves of the experiment."""
        too_safe = "If someone has several, the table looks safer than it is"
        if self.id is None or self.id not in table.meanings:
            yield (
                f"Each row of {table.name} is taken for a different person. {too_safe}: name a "
                "column of ids with --id."
            )
            return
        if table.repeats:
            yield (
                f"Only each person's first row in {table.name} is used, by {quoted(self.id)}. That "
                f"leaves out {counted(table.repeats, 'row')}."
            )
        ids = [it for it in table.meanings[self.id] if it != EMPTY]
        if again := len(ids) - len(set(ids)):
            yield (
                f"In {counted(again, 'row')} of {table.name}, {quoted(self.id)} repeats with other "
                f"quasi-identifiers. Each row is taken for a different person. {too_safe}."
            )

    def _experiment(self, epsilon: float, rng: Randomness) -> dict[str, Any]:
        """Release a random half of the people in each way, and attack both halves."""
        names = [*self.quasi_identifiers, self.sensitive]
        most = min(
            _MOST_VALUES,
            MOST_LABELS // len(names),
            math.isqrt(MOST_CELLS // math.comb(len(names), 2)),
        )
        values = set(self.table.meanings[self.sensitive]) - {EMPTY}
        is_amount = len(values) > _MANY_AMOUNTS and all(
            kind in (NUMBER, DATE) for kind, _ in values
        )
        secrets = _in_ranges(self._secrets, _RANGES if is_amount else most - 1)
        exact = np.column_stack([self._known[0], secrets])
        coarse = np.column_stack([*(_in_ranges(it, most - 1) for it in self._known[0].T), secrets])
        before = [*self._known[0].T, self._secrets]
        merged = {
            name: int(after.max()) + 1
            for name, cells, after in zip(names, before, coarse.T, strict=True)
            if len(np.unique(cells)) > after.max() + 1
        }
        inside, outside = np.array_split(np.argsort(rng.words(len(exact))), 2)
        releases = {"names removed": (exact[inside], exact)}
        # Otherwise the noise would get the credit for what the ranges hide.
        if merged.keys() - {self.sensitive}:
            releases["names removed, in ranges"] = coarse[inside], coarse
        releases["synthetic"] = (
            _synthetic(coarse[inside], coarse.max(axis=0) + 1, epsilon, rng),
            coarse,
        )
        return {
            "epsilon": epsilon,
            "delta": float(DELTA),
            "inside": len(inside),
            "outside": len(outside),
            "ranges": merged,
            "baseline": float(np.bincount(secrets).max() / len(secrets)),
            "attempts": [
                {"release": name, "rows": len(rows), **_marked(rows, people, inside, outside)}
                for name, (rows, people) in releases.items()
            ],
        }


def _in_ranges(codes: Integers, most: int) -> Integers:
    """Merge neighbouring values into at most so many ranges of like size. Empty cells stay apart."""
    filled = np.sort(codes[codes > 0])
    if len(np.unique(filled)) > most:
        # By its middle rank, so that a value that most people have does not swallow the rest.
        ranks = (np.searchsorted(filled, codes) + np.searchsorted(filled, codes, "right")) // 2
        codes = np.where(codes > 0, 1 + ranks * most // len(filled), 0)
    return np.unique(codes, return_inverse=True)[1]


def _synthetic(rows: Integers, sizes: Integers, epsilon: float, rng: Randomness) -> Integers:
    """Make them as a study in curator mode does."""
    on = tuple(Category(str(at), tuple(map(str, range(size)))) for at, size in enumerate(sizes))
    query = Query("table", Synthetic(on, gaps=False))
    plan = Plan((query,), epsilon=Fraction(str(epsilon)), noise=GAUSSIAN.at(DELTA))
    totals = plan.vector([full_rows(len(rows), {it.name: rows[:, int(it.name)] for it in on})])
    released, [it] = field.decode(curated_release(plan, rng, field.encode(totals))), plan.layout
    source = query.statistic.source_of_rows(it.totals(released), it.distribution(1, 0))
    return synthesised(source).codes.astype(np.int64)


def _marked(
    release: Integers, people: Integers, inside: Integers, outside: Integers
) -> dict[str, Any]:
    right = guesses(release[:, :-1], release[:, -1], people[:, :-1]) == people[:, -1]
    halves = right[inside], right[outside]
    # Agresti and Caffo's interval for a difference of shares.
    shares = [(int(it.sum()) + 1) / (len(it) + 2) for it in halves]
    variance = sum(p * (1 - p) / (len(it) + 2) for p, it in zip(shares, halves, strict=True))
    centre, margin = shares[0] - shares[1], NORMAL_MARGIN * math.sqrt(variance)
    return {
        "right_inside": float(halves[0].mean()),
        "right_outside": float(halves[1].mean()),
        "gap": float(halves[0].mean() - halves[1].mean()),
        "interval": [max(centre - margin, -1), min(centre + margin, 1)],
    }
