"""Reads a scenario file into a study and the places of its data. No data is read here."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from os import PathLike
from pathlib import Path
from typing import Any

from blindsum.scenario.builtin import builtin_file
from blindsum.scenario.complaints import validated
from blindsum.scenario.holdings import Holding, build_holdings
from blindsum.scenario.overrides import override
from blindsum.scenario.queries import build_plan
from blindsum.scenario.schema import ScenarioKeys
from blindsum.scenario.terms import build_terms
from parties.study import Study
from parties.table import Source, read_text
from protocol.errors import InputError
from release.capacity import check_capacity


@dataclass(frozen=True)
class Scenario:
    path: Path
    title: str
    study: Study
    holdings: Sequence[Holding]

    @property
    def files(self) -> list[Path]:
        contents = [holding.content for holding in self.holdings]
        return [self.path, *(content.path for content in contents if isinstance(content, Source))]


def load_scenario(
    scenario: str | PathLike[str], overrides: Mapping[str, object] | None = None
) -> Scenario:
    path = Path(scenario)
    is_file = os.path.isfile(path)  # noqa: PTH113 (Path.is_file raises on some bad names)
    if not is_file and path.name == str(scenario) and not path.suffix:
        path = builtin_file(path.name)
    text = read_text(path)
    try:
        document = _parse(text)
        for key, value in (overrides or {}).items():
            override(document, key, value)
        return _build(path, document)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise InputError(
            f"not valid TOML: {error}. Put text in straight quotes, and write numbers like 52_000.5."
        ) from None


def _build(path: Path, document: dict[str, Any]) -> Scenario:
    release = document.get("release")
    if isinstance(release, dict) and release.get("mode") == "exact":
        # So that one key switches to exact mode, whatever ε the scenario has.
        release.pop("epsilon", None)
    keys = validated(ScenarioKeys, document)
    holdings = build_holdings(keys, path.parent)
    terms = build_terms([owner for holding in holdings for owner in holding.owners], keys.protocol)
    plan = build_plan(keys)
    check_capacity(plan, terms.n)
    return Scenario(path, keys.title or path.stem, Study(terms, keys.release.mode, plan), holdings)
