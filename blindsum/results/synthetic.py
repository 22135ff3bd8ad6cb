"""What a result records of its synthetic tables, and their rows, which follow from that record."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

from protocol.core.errors import InputError
from protocol.core.field import Integers
from release.queries.plan import Plan
from release.statistics.synthesis.table import VERSION, Marginals, SyntheticTable, synthesised


def synthetic_records(
    plan: Plan, totals: Integers, draws: float | None
) -> Iterator[dict[str, Any]]:
    """`draws` is None for totals with no noise. The rows are left until someone asks for them."""
    for it in (it for it in plan.layout if it.query.statistic.makes_rows):
        noise = None if draws is None or it.exact else it.distribution(draws, 0)
        source = it.query.statistic.source_of_rows(it.totals(totals), noise)
        yield {
            "query": it.query.name,
            "version": VERSION,
            "rows": source.rows,
            "labels": dict(zip(source.names, map(list, source.labels), strict=True)),
            "deviation": source.deviation,
            "peaked": source.peaked,
            "marginals": [
                {"columns": list(pair), "counts": list(counts)}
                for pair, counts in zip(combinations(source.names, 2), source.counts, strict=True)
            ],
        }


def marginals_in(record: Mapping[str, Any]) -> Marginals:
    # A tool may have sorted a saved result's keys, but not its lists.
    names = tuple(dict.fromkeys(name for it in record["marginals"] for name in it["columns"]))
    return Marginals(
        names,
        tuple(tuple(record["labels"][name]) for name in names),
        tuple(tuple(map(int, it["counts"])) for it in record["marginals"]),
        float(record["deviation"]),
        int(record["rows"]),
        record["peaked"],
    )


def synthetic_tables(result: Mapping[str, Any]) -> dict[str, SyntheticTable]:
    return {it["query"]: synthesised(marginals_in(it)) for it in result.get("synthetic", ())}


def check_makes_rows(plan: Plan) -> None:
    if not any(query.statistic.makes_rows for query in plan.queries):
        raise InputError(
            '--synthetic: no query makes rows. Add one with statistic = "synthetic" and on = [...].'
        )
