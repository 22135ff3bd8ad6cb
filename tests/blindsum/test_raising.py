"""`blindsum budget --raise-to`."""

from decimal import Decimal
from fractions import Fraction

import pytest

from commands import command, in_memory
from release.accounting.ledger import Ledger


def run(folder, budget=1):
    settings = "--set", f"release.budget={budget}", "--set", "release.epsilon=1"
    return in_memory("salaries", "--set", "release.mode=curator", *settings, "--ledger", folder)


def test_an_owner_goes_on_with_the_history_kept(tmp_path):
    assert run(tmp_path).status == 0
    refused = run(tmp_path, budget=2)
    assert refused.status == 4
    assert "`blindsum budget DIR --raise-to EPSILON`" in refused.prose
    assert "the 1 that it began with. Its owner can raise that" in refused.prose
    assert "Raises" in command("budget", tmp_path, "--raise-to", "2.1").out
    again = run(tmp_path)
    assert again.status == 0
    assert "the 2.1 that it was raised to." in again.prose
    assert run(tmp_path).status == 4
    for ledger in command("budget", tmp_path, "--raise-to", "2.10", "--json").json["ledgers"]:
        assert (ledger["remaining"], len(ledger["charges"])) == (Decimal("0.1"), 2)
        assert [(it["from"], it["to"]) for it in ledger["raises"]] == [(1, Decimal("2.1"))]


@pytest.mark.parametrize("total", ["2", "0", "-1", "nan", "inf", "1e999999999", "1/2", "much", ""])
def test_a_lower_or_senseless_total_changes_no_ledger(tmp_path, total):
    for name, epsilon in {"ana": 1, "bo": 3}.items():
        Ledger(tmp_path / f"{name}.sqlite").create(name, Fraction(epsilon))
    before = command("budget", tmp_path, "--json").json
    refused = command("budget", tmp_path, "--raise-to", total)
    assert refused.status == 2
    assert ("never lowered" if total == "2" else "give the new total") in refused.err
    assert command("budget", tmp_path, "--json").json == before


def test_it_starts_no_ledger(tmp_path):
    assert "no ledger here" in command("budget", tmp_path, "--raise-to", 5).err
    assert not list(tmp_path.iterdir())
