"""What a simulation's report shows of real and synthetic marginals."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from blindsum.results.likeness import side_by_side
from blindsum.results.records import Outcome
from blindsum.results.synthetic import synthetic_tables

_MOST_CELLS = 12_000


def likenesses(result: Outcome) -> Iterator[dict[str, Any]]:
    for query, table in synthetic_tables(result).items():
        singles, pairs = side_by_side(result, query, table)
        room = sum(it <= _MOST_CELLS for it in accumulate(it.real.size for it in pairs))
        if singles:
            yield {"query": query, "singles": singles, "pairs": pairs[:room], "rest": pairs[room:]}
