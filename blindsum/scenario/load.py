"""Reads a scenario file into a study and the places of its data. No data is read here."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from os import PathLike
from pathlib import Path
from typing import Any

from blindsum.program.loading import InFile
from blindsum.program.own_protocol import OwnStudy
from blindsum.scenario.adversary import build_plot
from blindsum.scenario.builtin import builtin_file
from blindsum.scenario.complaints import validated
from blindsum.scenario.holdings import Holding, build_holdings, check_spellings
from blindsum.scenario.overrides import override
from blindsum.scenario.queries import build_plan
from blindsum.scenario.schema import AdversaryKeys, ProtocolKeys, ScenarioKeys
from blindsum.scenario.terms import build_study, build_terms
from parties.study import Mode, Study
from parties.table import Source, read_text
from protocol.errors import InputError
from release.plan import Plan


@dataclass(frozen=True)
class Scenario:
    path: Path
    title: str
    study: Study
    keys: ScenarioKeys
    # Queries come with the places of their data, and a program with each party's input.
    holdings: Sequence[Holding] = ()
    plan_as_given: Plan | None = None
    budget: Fraction | None = None
    # The same study in each mode that it is to be compared with.
    compared: Mapping[Mode, Study] = field(default_factory=dict)
    program: InFile | None = None
    inputs: Sequence[object] = ()

    @property
    def protocol(self) -> ProtocolKeys:
        return self.keys.protocol

    @property
    def adversary(self) -> AdversaryKeys | None:
        return self.keys.adversary

    @property
    def files(self) -> list[Path]:
        tables = [it.content.table for it in self.holdings if isinstance(it.content, Source)]
        programs = [self.program.path] if self.program else []
        programs += [self.study.source.path] if isinstance(self.study, OwnStudy) else []
        return [
            self.path,
            *programs,
            *(table for table in tables if isinstance(table, Path)),
        ]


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
        return tomllib.loads(text, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise InputError(
            f"not valid TOML: {error}. Use plain spaces and straight quotes, and numbers like 52_000.5."
        ) from None


def _build(path: Path, document: dict[str, Any], frames: Mapping[str, object]) -> Scenario:
    release = document.get("release")
    if isinstance(release, dict) and release.get("mode") == "exact" and not release.get("compare"):
        # So that one key switches to exact mode, whatever ε the scenario has.
        release.pop("epsilon", None)
    keys = validated(ScenarioKeys, document)
    keys.party.sort(key=lambda party: not party.computes)
    own_protocol = ":" in keys.protocol.name
    if own_protocol and keys.program is not None:
        raise InputError(
            "program: it needs secret arrays, which your own protocol does not offer. Remove one."
        )
    is_program = keys.program is not None or (own_protocol and not keys.query)
    if is_program and len(frames):
        raise InputError("data: that is for queries, and this scenario has none. Remove it.")
    scenario = _of_program(path, keys) if is_program else _of_queries(path, keys, frames)
    build_plot(scenario.adversary, scenario.study, path.parent, None)
    return scenario


def _of_program(path: Path, keys: ScenarioKeys) -> Scenario:
    for_queries = keys.model_fields_set & {"columns", "query", "split"}
    for_queries |= {key for party in keys.party for key in party.model_fields_set} - {
        "name",
        "input",
    }
    if keys.release.model_fields_set - {"mode"} or (
        keys.release.model_fields_set and keys.release.mode != "exact"
    ):
        for_queries.add("release")
    if for_queries:
        raise InputError(
            f"{min(for_queries)}: that is for queries, and this scenario is a program. Remove it."
        )
    terms = build_terms([party.name for party in keys.party], keys.protocol)
    study = build_study(terms, "exact", None, path.parent)
    return Scenario(
        *(path, keys.title or path.stem, study, keys),
        program=None
        if keys.program is None
        else InFile.parse("program", keys.program, path.parent),
        inputs=[party.input for party in keys.party],
    )


def _of_queries(path: Path, keys: ScenarioKeys, frames: Mapping[str, object]) -> Scenario:
    holdings = build_holdings(keys, path.parent, frames)
    names = [owner for holding in holdings for owner in holding.owners]
    n = sum(party.computes for party in keys.party)
    if keys.split is not None:
        n = keys.split.committee or len(names)
        if n > len(names):
            raise InputError(f"split.committee: there are only {len(names)} parties. Lower it.")
    terms = build_terms(names[:n], keys.protocol, names[n:])
    plan = build_plan(keys)
    check_spellings(holdings, plan)
    mode, budget = keys.release.mode, keys.release.budget
    compared = {
        other: build_study(terms, other, plan, path.parent) for other in keys.release.compare
    }
    return Scenario(
        path,
        keys.title or path.stem,
        build_study(terms, mode, plan, path.parent),
        keys,
        holdings,
        plan_as_given=plan,
        budget=None if budget is None else Fraction(budget),
        compared=compared,
    )
