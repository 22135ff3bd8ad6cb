"""Parse a formula into a tree of names, constants and calls. Nothing else has a place in it."""

import json
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from parties.table.cells import quoted
from parties.table.formulas.database import sealed
from protocol.core.errors import InputError

MAX_LENGTH = 2000
MAX_DEPTH = 100
ONE_ROW = (
    "A formula sees one row: its columns, constants, operators, CASE and the listed functions."
)
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_TODAY = {"current_date", "current_timestamp", "today", "now"}


@dataclass(frozen=True, eq=False)
class Name:
    name: str


@dataclass(frozen=True, eq=False)
class Constant:
    value: Decimal | str | bool | None


@dataclass(frozen=True, eq=False)
class Call:
    function: str
    arguments: tuple["Node", ...]


Node = Name | Constant | Call


def parse(text: str) -> Node:
    if len(text) > MAX_LENGTH:
        raise InputError(f"it has over {MAX_LENGTH:,} characters. Shorten it.")
    bare = _QUOTED.sub("_", text).lower()
    if "--" in bare or "/*" in bare:
        raise InputError("-- and /* would hide the rest of it. Remove them, or write - -1.")
    # The parser copies x for each WHEN, so nesting these takes exponential room.
    if len(re.findall(r"\bcase\b(?!\s+when\b)", bare)) > 2:
        raise InputError("it has `CASE x WHEN` more than twice. Write `CASE WHEN x = ...`.")
    select, blank = _select(text.encode(errors="replace").decode()), _select("0")
    expressions, _ = select.pop("select_list", []), blank.pop("select_list")
    if select != blank or len(expressions) != 1:
        raise InputError(f"it is more than one expression. {ONE_ROW}")
    return _node(expressions[0], 0)


def _select(text: str) -> dict[str, Any]:
    with sealed() as database:
        [(tree,)] = database.execute("SELECT json_serialize_sql(?)", [f"SELECT {text}"]).fetchall()
    try:
        parsed = json.loads(tree)
    except RecursionError:
        raise _too_deep() from None
    if parsed["error"] and parsed["error_type"] == "parser":
        raise InputError(
            f"{parsed['error_message'].splitlines()[0]}. Write a SQL expression, with a header in "
            "\"double quotes\" and text in 'single quotes'."
        )
    statements = parsed.get("statements", [])
    return dict(statements[0]["node"]) if len(statements) == 1 else {}


def _node(it: dict[str, Any], depth: int) -> Node:
    def call(function: str, *arguments: dict[str, Any]) -> Call:
        return Call(function.lower(), tuple(_node(inner, depth + 1) for inner in arguments))

    if depth > MAX_DEPTH:
        raise _too_deep()
    if it["alias"]:
        raise InputError(
            f"{quoted(it['alias'])} follows with no operator. Put a header that has spaces in "
            '"double quotes".'
        )
    match it:
        case {"class": "COLUMN_REF", "column_names": [name]} | {"function_name": name} if (
            name.lower() in _TODAY
        ):
            raise InputError(
                f"{name} would give each day, and so each party, another answer. Write the date, "
                "as in DATE '2026-12-31'."
            )
        case {"class": "COLUMN_REF", "column_names": [name]}:
            return Name(name)
        case {"class": "COLUMN_REF"}:
            raise InputError('a name has a dot in it. Put it in "double quotes".')
        case {"class": "CONSTANT", "literal": literal}:
            return _constant(literal)
        case {"class": "FUNCTION", "qualified_name": {"path": [name]}} if _is_plain(it):
            return call(name, *(argument["expression"] for argument in it["arguments"]))
        case {"class": "OPERATOR" | "CONJUNCTION"}:
            return call(it["type"].partition("_")[2], *it["children"])
        case {"class": "COMPARISON"}:
            return call(it["type"].partition("_")[2], it["left"], it["right"])
        case {"class": "BETWEEN"}:
            return call("between", it["input"], it["lower"], it["upper"])
        case {"class": "CASE"}:
            branches = [
                check[key] for check in it["case_checks"] for key in ("when_expr", "then_expr")
            ]
            return call("case", *branches, it["else_expr"])
        case {"class": "CAST", "type_expr": {"type_name": name, "children": []}}:
            return call(f"::{name}", it["child"])
    raise InputError(f"it has a {it['class'].lower()} that is not allowed. {ONE_ROW}")


def _is_plain(call: dict[str, Any]) -> bool:
    named = any(argument["name"] for argument in call["arguments"])
    return not (named or call["distinct"] or call["filter"] or call["order_bys"]["orders"])


def _constant(literal: dict[str, str]) -> Constant:
    match literal["kind"]:
        case "INTEGER" | "NUMERIC":
            number = Decimal(literal["text"])
            _, digits, exponent = number.as_tuple()
            if (number and (int(exponent) < -18 or number.adjusted() >= 18)) or len(digits) > 18:
                raise InputError(f"{quoted(literal['text'])} has over 18 digits. Shorten it.")
            return Constant(number or Decimal(0))
        case "STRING":
            return Constant(literal["text"])
        case "BOOLEAN":
            return Constant(literal["text"] == "true")
        case "NULL_LITERAL":
            return Constant(None)
    raise InputError("it has a constant that is no number, text or date. Rewrite it.")


def _too_deep() -> InputError:
    return InputError(f"it nests over {MAX_DEPTH} operations. Simplify it.")
