"""Builds a scenario's [link]."""

from blindsum.scenario.schema import ColumnKeys, ScenarioKeys
from parties.table.formulas import checked_formula
from parties.table.keys import is_formula
from protocol.core.errors import InputError
from release.queries.linkage import Linkage, key_name
from release.queries.plan import Plan
from release.statistics.columns import fold, refuse_repeats
from release.vertical.encode import MAX_WORK


def linkage_of(keys: ScenarioKeys) -> Linkage | None:
    if (link := keys.link) is None:
        return None
    if keys.split:
        raise InputError("link: it links the parties' own tables. Give [[party]], and not [split].")
    for party in keys.party:
        place = f'party "{party.name}"'
        if party.values is not None or party.person:
            raise InputError(
                f"{place}: a [link] is between tables, so give `data` and not `values`."
            )
        if party.max_rows or (party.max_rows == 0 and party.holds is not None):
            raise InputError(f"{place}, max_rows: every table is padded to link.rows. Remove it.")
    if "max_rows" in keys.release.model_fields_set and keys.release.max_rows < link.rows:
        raise InputError("release.max_rows: link.rows sets the length of every table. Remove it.")
    refuse_repeats("link.keys", (key_name(tuple(sorted(key))) for key in link.keys))
    tables = tuple(at for at, party in enumerate(keys.party) if not keys.has_no_table(party))
    if len(tables) < 2:
        remedy = "Give `holds` to a second party" if keys.is_vertical else "Add a party with one"
        raise InputError(f"link: it needs two tables or more. {remedy}.")
    parts = tuple(map(tuple, link.keys))
    each = keys.release.rows_per_person
    return Linkage(parts, link.rows, tables, keys.is_vertical, each, link.truth)


def within_limits(plan: Plan) -> Plan:
    assert plan.link
    tables = 1 if plan.link.joins else len(plan.link.tables)
    if plan.link.rows > (most := MAX_WORK // (plan.size * tables)):
        raise InputError(
            f"link.rows: with {plan.size:,} totals, this study can link at most {most:,} rows a table. "
            "Lower it, or use fewer groups or columns."
        )
    return plan


def with_key_names(keys: ScenarioKeys) -> dict[str, ColumnKeys]:
    """Return all that a party's `headers`, `formulas`, `spellings` and `missing` may be about."""
    if keys.link is None:
        return keys.columns
    names = [keys.link.truth] if keys.link.truth else []
    for part in (part for key in keys.link.keys for part in key):
        formula = checked_formula(f"link.keys, {part}", part, None) if is_formula(part) else None
        if formula and not formula.inputs:
            raise InputError(f'link.keys, {part}: it names no header. Put one in "double quotes".')
        names += [it.name for it in formula.inputs] if formula else [part]
    columns, spelt = dict(keys.columns), {fold(name): name for name in keys.columns}
    for name in names:
        if (other := spelt.setdefault(fold(name), name)) != name:
            raise InputError(f'link: "{name}" is written "{other}" elsewhere. Write it one way.')
        if columns.setdefault(name, ColumnKeys(categories=["any text"])).formula:
            raise InputError(
                f'link: the study\'s formula works "{name}" out, and keys are read from headers. '
                "Write that formula in the key itself."
            )
    return columns
