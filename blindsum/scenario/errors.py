"""Words a bad key so that its reader knows where it is and what to write instead."""

import difflib
import json
import typing
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from parties.table import fold
from protocol.core.errors import InputError
from protocol.core.parameters import listed

Keys = TypeVar("Keys", bound=BaseModel)

_REMEDIES = {
    "int_type": "it must be a whole number, written without quotes",
    "string_type": "it must be text in quotes",
    "bool_type": "it must be true or false",
    "list_type": "it must be a list in [brackets], or for party and query a [[section]]",
    "dict_type": "it must be a table, such as {{ key = value }}",
    "model_type": "it must be a table, such as {{ key = value }} or a [section]",
    "greater_than": "it must be greater than {gt}",
    "greater_than_equal": "it must be at least {ge}",
    "less_than": "it must be less than {lt}",
    "less_than_equal": "it must be at most {le}",
    "too_short": "it must have at least {min_length} entries",
    "too_long": "it must have at most {max_length} entries",
    "literal_error": "it must be {expected}",
    "value_error": "{error}",
}


def validated(model: type[Keys], document: Mapping[str, Any]) -> Keys:
    try:
        return model.model_validate(document)
    except ValidationError as failure:
        # A misspelt key also shows up as a missing one; the misspelling is the cause.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
    path, kind = error["loc"], error["type"]
    if kind == "extra_forbidden":
        problem = f"unknown key. {_key_meant(model, path)}"
    elif kind == "missing":
        problem = "this key is missing. Add it."
    else:
        remedy = (
            _REMEDIES[kind].format(**error.get("ctx", {})) if kind in _REMEDIES else error["msg"]
        )
        if path[-1:] == ("statistic",) and error["input"] == "median":
            remedy = 'write statistic = "quantile" and q = 0.5'
        problem = f"{_shown(error['input'])} will not do: {remedy}."
    raise InputError(f"{_place(document, path)}: {problem}")


def suggestion(word: str, known: Iterable[str]) -> str:
    by_folded = {fold(name): name for name in known}
    nearest = difflib.get_close_matches(fold(word), by_folded, n=1)
    if nearest:
        return f'Did you mean "{by_folded[nearest[0]]}"?'
    return f"Use {listed(by_folded.values(), 'or')}." if by_folded else "There are none."


def _place(document: Mapping[str, Any], path: Sequence[str | int]) -> str:
    if len(path) > 1 and isinstance(index := path[1], int):
        entry = document[str(path[0])][index]
        name = entry.get("name") if isinstance(entry, dict) else None
        head = f'{path[0]} "{name}"' if isinstance(name, str) else f"{path[0]} {index + 1}"
        return ", ".join([head, *(key for key in path[2:] if isinstance(key, str))])
    return ".".join(key for key in path if isinstance(key, str))


def _key_meant(model: type[BaseModel], path: Sequence[str | int]) -> str:
    if len(path) == 1:
        for section in ("release", "protocol", "adversary"):
            if section in model.model_fields and str(path[0]) in _keys_at(model, [section]):
                return f'Did you mean "{section}.{path[0]}"?'
    return suggestion(str(path[-1]), _keys_at(model, path[:-1]))


def _keys_at(model: type[BaseModel], path: Sequence[str | int]) -> Iterable[str]:
    """Return the keys of the section at `path`. Sections nest only one deep."""
    if not path:
        return model.model_fields
    annotation = model.model_fields[str(path[0])].annotation
    kinds: tuple[Any, ...] = (annotation, *typing.get_args(annotation))
    return next(list(kind.model_fields) for kind in kinds if hasattr(kind, "model_fields"))


def _shown(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else str(value)
    if isinstance(value, list | dict):
        return f"this {'list' if isinstance(value, list) else 'table'}"
    return text if len(text) <= 60 else f"{text[:57]}..."
