"""Reads a real party's own data into its input, before it connects to anyone."""

from pathlib import Path
from typing import Any

from blindsum.deployment.study_file import SharedStudy
from blindsum.scenario.data_sources import own_source
from blindsum.scenario.load import parse_toml
from blindsum.scenario.reading import check_spellings
from parties.table import read_text
from protocol.core.errors import InputError


def check_given(shared: SharedStudy, me: int, data: Path | None) -> None:
    party = shared.scenario.keys.party[me]
    if shared.study.plan.holders and not party.holds:
        if data is not None:
            raise InputError(f"--data: the study gives {party.name} no columns. Leave it out.")
    elif data is None:
        what = "a file of lines like salary = 52_000" if party.person else "your table"
        raise InputError(f"--data: this is missing. Give {what}.")


def own_input(shared: SharedStudy, me: int, data: Path | None) -> tuple[Any, list[str]]:
    """Return the input, and the warnings that are for its owner alone."""
    keys, study, plan = shared.scenario.keys, shared.study, shared.study.plan
    party = keys.party[me]
    source = own_source(keys, me, _values(data) if party.person and data else data)
    check_spellings([source], plan)
    [mine], warnings = study.workload.prepare(source, study.params, data or shared.scenario.path)
    return mine, warnings


def _values(path: Path) -> dict[str, object]:
    text = read_text(path)
    try:
        return parse_toml(text)
    except InputError as error:
        raise InputError(
            f"{path}: one person's values are lines like salary = 52_000, and this is {error}"
        ) from None
