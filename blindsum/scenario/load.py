"""Reads a scenario, from a file or a dict, into a study and the places of its data. No data is read here."""

import os
from collections.abc import Mapping
from decimal import Decimal
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from blindsum.scenario.bounded_toml import MAX_DOTS, loads
from blindsum.scenario.builtin import builtin_file
from blindsum.scenario.errors import validated
from blindsum.scenario.overrides import override
from blindsum.scenario.schema import ScenarioKeys
from blindsum.scenario.workloads import WORKLOADS, Scenario
from parties.table import read_text
from protocol.core.errors import InputError
from release.modes.exact import EXACT

# What stands for a dict in messages. The files that it names are looked for in the working folder.
_NO_FILE = Path("scenario")


def load_scenario(
    scenario: str | PathLike[str] | Mapping[str, object],
    overrides: Mapping[str, object] | None = None,
    frames: Mapping[str, object] | None = None,
) -> Scenario:
    path, keys = load_keys(scenario, overrides)
    try:
        built = (build(path, keys, {} if frames is None else frames) for build in WORKLOADS)
        return next(filter(None, built))
    except InputError as error:
        raise InputError(f"{path}, {error}") from None


def load_keys(
    scenario: str | PathLike[str] | Mapping[str, object],
    overrides: Mapping[str, object] | None = None,
) -> tuple[Path, ScenarioKeys]:
    path, content = (_NO_FILE, scenario) if isinstance(scenario, Mapping) else _read(scenario)
    try:
        document = parse_toml(content) if isinstance(content, str) else _as_toml(content, ())
        for key, value in (overrides or {}).items():
            override(document, key, value)
        return path, _keys(document)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None


def _read(scenario: str | PathLike[str]) -> tuple[Path, str]:
    if not isinstance(scenario, str | PathLike):
        raise InputError("scenario: give a file, a built-in name, or a dict of a scenario's keys.")
    path = Path(scenario)
    is_file = os.path.isfile(path)  # noqa: PTH113 (Path.is_file raises on some bad names)
    if not is_file and path.name == str(scenario) and not path.suffix:
        path = builtin_file(path.name)
    if is_file and path.suffix.lower() in {".csv", ".tsv", ".xlsx", ".parquet"}:
        raise InputError(
            f"{path} is named like a table, not a scenario. Write a scenario for it with `blindsum init`."
        )
    text = read_text(path)
    if not text.strip():
        raise InputError(
            f"{path} is empty. Start one with `blindsum init` or `blindsum scenarios`."
        )
    return path, text


def _as_toml(value: object, place: tuple[str, ...], depth: int = 0) -> Any:
    """Return a copy, in the types that a file gives. A key set to None is left out."""
    if depth > MAX_DOTS:
        raise InputError(f"{place[0]}: it is nested too deep, or holds itself. Write it out flat.")
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        for key in value:
            if not isinstance(key, str):
                raise InputError(
                    f"{'.'.join([*place, repr(key)])}: a key is text. Put it in quotes."
                )
        given = ((key, it) for key, it in value.items() if it is not None)
        return {key: _as_toml(it, (*place, key), depth + 1) for key, it in given}
    if isinstance(value, list | tuple | range):
        return [_as_toml(it, place, depth + 1) for it in value]
    if isinstance(value, PathLike):
        return os.fspath(value)
    if place[-1] == "data" and hasattr(value, "columns"):
        raise InputError(
            f'{".".join(place)}: that is for a path. Give a frame as run(…, data={{"NAME": frame}}).'
        )
    return Decimal(repr(value)) if isinstance(value, float) else value


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return loads(text)
    except ValueError as error:
        raise InputError(
            f"not valid TOML: {error}. Use plain spaces and straight quotes, and numbers like 52_000.5."
        ) from None


def _keys(document: dict[str, Any]) -> ScenarioKeys:
    release = document.get("release")
    if (
        isinstance(release, dict)
        and release.get("mode") == EXACT.name
        and not release.get("compare")
    ):
        # So that one key switches to exact mode, whatever ε the scenario has.
        release.pop("epsilon", None)
    keys = validated(ScenarioKeys, document)
    keys.party.sort(key=lambda party: not party.computes)
    return keys
