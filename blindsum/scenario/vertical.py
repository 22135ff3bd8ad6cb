"""Settles who holds which column, where a scenario's parties say `holds`."""

from collections.abc import Sequence

from blindsum.scenario.columns import Columns, find_column
from blindsum.scenario.schema import ScenarioKeys
from protocol.core.errors import InputError
from protocol.core.parameters import listed
from release.queries.query import Query
from release.statistics.columns import refuse_repeats


def holders_of(
    keys: ScenarioKeys, columns: Columns, queries: Sequence[Query]
) -> tuple[tuple[str, ...], ...]:
    if not any(party.holds for party in keys.party):
        return ()
    used, holders = {column.name for query in queries for column in query.columns}, []
    for party in keys.party:
        place = f'party "{party.name}", holds'
        if party.values is not None or party.person:
            raise InputError(
                f"{place}: columns are joined by row, so give `data` and not `values`."
            )
        holders.append(tuple(find_column(place, name, columns).name for name in party.holds or ()))
        if party.holds and used.isdisjoint(holders[-1]):
            raise InputError(f"{place}: no query uses these columns. Remove `data` and `holds`.")
    refuse_repeats("party, holds", (name for names in holders for name in names))
    holder = {name: party for party, names in enumerate(holders) for name in names}
    if unheld := sorted(used - holder.keys()):
        raise InputError(f'party, holds: no party holds "{unheld[0]}". Add it to one.')
    for query in queries:
        names = [column.name for column in query.statistic.term_columns]
        if len({holder[name] for name in names}) > 1:
            raise InputError(
                f'query "{query.name}": one party must hold all of {listed(names)}. Another party\'s '
                "column can go in `by`."
            )
    return tuple(holders)
