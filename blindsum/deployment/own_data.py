"""Reads a real party's own data into its vector, before it connects to anyone."""

from pathlib import Path

from blindsum.deployment.study_file import SharedStudy
from blindsum.scenario.holdings import check_spellings, own_holding
from blindsum.scenario.load import parse_toml
from parties.table import read_text
from protocol.errors import InputError
from release.capacity import check_local_work
from release.columns import Integers


def own_vector(shared: SharedStudy, me: int, data: Path | None) -> tuple[Integers, list[str]]:
    """Return the vector, and the warnings that are for its owner alone."""
    keys, plan = shared.scenario.keys, shared.plan
    party = keys.party[me]
    if plan.holders and not party.holds:
        if data is not None:
            raise InputError(f"--data: the study gives {party.name} no columns. Leave it out.")
    elif data is None:
        what = "a file of lines like salary = 52_000" if party.person else "your table"
        raise InputError(f"--data: this is missing. Give {what}.")
    holding = own_holding(keys, me, _values(data) if party.person and data else data)
    check_spellings([holding], plan)
    [vector], warnings = holding.vectors(plan, data or shared.scenario.path)
    check_local_work(plan, party.name, vector, shared.study.terms.timeout)
    return vector, warnings


def _values(path: Path) -> dict[str, object]:
    text = read_text(path)
    try:
        return parse_toml(text)
    except InputError as error:
        raise InputError(
            f"{path}: one person's values are lines like salary = 52_000, and this is {error}"
        ) from None
