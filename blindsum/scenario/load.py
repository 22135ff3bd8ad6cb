"""Reads a scenario file into a study and the places of its data. No data is read here."""

import os
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from blindsum.scenario.bounded_toml import loads
from blindsum.scenario.builtin import builtin_file
from blindsum.scenario.errors import validated
from blindsum.scenario.overrides import override
from blindsum.scenario.schema import ScenarioKeys
from blindsum.scenario.workloads import WORKLOADS, Scenario
from parties.table import read_text
from protocol.core.errors import InputError
from release.modes.exact import EXACT


def load_scenario(
    scenario: str | PathLike[str],
    overrides: Mapping[str, object] | None = None,
    frames: Mapping[str, object] | None = None,
) -> Scenario:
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
    try:
        document = parse_toml(text)
        for key, value in (overrides or {}).items():
            override(document, key, value)
        return _build(path, document, {} if frames is None else frames)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return loads(text)
    except ValueError as error:
        raise InputError(
            f"not valid TOML: {error}. Use plain spaces and straight quotes, and numbers like 52_000.5."
        ) from None


def _build(path: Path, document: dict[str, Any], frames: Mapping[str, object]) -> Scenario:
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
    return next(filter(None, (build(path, keys, frames) for build in WORKLOADS)))
