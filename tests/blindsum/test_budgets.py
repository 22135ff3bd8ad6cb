"""`--ledger` and `blindsum budget`, as a user meets them."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

import pytest

import blindsum
from commands import command, finished, in_memory, started
from parties.session.consent import ledger_of
from parties.workloads import queries
from protocol.schemes.additive import Additive
from servers import PATIENCE, Relay

PAIRS = [
    ("additive", "curator"),
    ("additive", "local"),
    ("shamir", "distributed"),
    ("robust", "joint"),
]


@pytest.fixture
def study(tmp_path):
    (tmp_path / "all.csv").write_text("x\n" + "1\n" * 8)
    (tmp_path / "study.toml").write_text(
        '[columns]\nx = { bounds = [0, 1] }\n[split]\ndata = "all.csv"\nparties = 4\n'
        "[release]\nepsilon = 0.2\nbudget = 0.3\nmax_rows = 9\n"
        '[[query]]\nname = "q"\nstatistic = "sum"\ncolumn = "x"\n'
    )
    return tmp_path / "study.toml"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "ledgers"


def spend(study, folder, *settings):
    return in_memory(study, "--ledger", folder, *(f"--set={setting}" for setting in settings))


def column(folder, key):
    return [str(ledger[key]) for ledger in command("budget", folder, "--json").json["ledgers"]]


def test_a_tenth_and_two_tenths_fill_three_tenths_exactly(study, folder):
    assert [spend(study, folder, f"release.epsilon={e}").status for e in (0.1, 0.2)] == [0, 0]
    refused = spend(study, folder, "release.epsilon=0.000001")
    assert refused.status == 4
    assert "p1 has ε = 0 left, and this run costs 0.000001. Its owner can" in refused.prose
    assert "Nothing was spent" in refused.prose
    assert column(folder, "spent") == ["0.3"] * 4


@pytest.mark.parametrize("poor", ["p1", "p3"])
@pytest.mark.parametrize(("protocol", "mode"), PAIRS)
@pytest.mark.campaign
def test_one_refusal_charges_no_one_and_moves_no_data(
    study, folder, poor, protocol, mode, monkeypatch
):
    ledger_of(folder, poor).create(poor, Fraction(1, 10))
    settings = {"protocol.name": protocol, "release.mode": mode}
    with monkeypatch.context() as patch:
        # Every party calls this as it deals its input.
        patch.setattr(queries.Queries, "run", None)
        result = blindsum.run(study, broker="memory", overrides=settings, ledger=folder)
    assert (result.status, result.results) == ("refused", [])
    assert f"{poor} has ε = 0.1 left" in result.reason
    assert column(folder, "spent") == column(folder, "held") == ["0"] * 4

    settings["release.epsilon"] = 0.1
    result = blindsum.run(study, broker="memory", overrides=settings, ledger=folder)
    assert result.status == "released"
    spent = {(it["spent"], it["delta_spent"]) for it in result.budget}
    assert spent == {(Decimal("0.1"), 2**-40 * (mode == "joint"))}


def test_the_charge_is_on_disk_before_any_input_is_dealt(study, folder, monkeypatch):
    deal, charges = Additive.total, []

    def watched(engine, *arguments):
        charges.append(len(ledger_of(folder, f"p{engine.me + 1}").balance().charges))
        return deal(engine, *arguments)

    monkeypatch.setattr(Additive, "total", watched)
    assert spend(study, folder).status == 0
    assert charges == [1] * 4


def test_an_abort_after_the_charge_refunds_nothing(study, folder):
    crash = "adversary.corrupt=p2", "adversary.strategy=crash", "adversary.effort=0"
    assert spend(study, folder, *crash).status == 3
    assert column(folder, "spent") == ["0.2"] * 4


def test_of_runs_at_once_with_budget_for_one_exactly_one_is_released(study, folder):
    def run(_):
        return blindsum.run(study, broker="memory", ledger=folder).status

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(run, range(4))) == ["refused"] * 3 + ["released"]
    assert column(folder, "spent") == ["0.2"] * 4


def test_editing_the_budget_does_not_raise_it(study, folder):
    spend(study, folder)
    refused = spend(study, folder, "release.budget=100")
    assert refused.status == 4
    assert "release.budget is 100, but a ledger keeps the 0.3" in refused.prose


@pytest.mark.parametrize(
    ("setting", "why"),
    [
        ("release.mode=exact", "without noise would void"),
        ('release.compare=["local"]', "repeats the release"),
        ("release.max_rows=1", "max_rows"),
        ("release={epsilon=1}", "a new ledger needs its total"),
    ],
)
def test_a_run_that_cannot_be_charged_starts_no_ledger(study, folder, setting, why):
    printed = spend(study, folder, setting)
    assert (printed.status, why in printed.err, folder.exists()) == (2, True, False)


def test_a_program_is_refused(folder):
    assert "may open anything" in spend("auction", folder).err


def test_a_damaged_or_swapped_ledger_stops_the_run_before_any_charge(study, folder):
    spend(study, folder, "release.epsilon=0.1")
    sound = (folder / "p3.sqlite").read_bytes()
    (folder / "p3.sqlite").write_bytes(b"")
    for printed in (spend(study, folder), command("budget", folder)):
        assert (printed.status, "p3.sqlite: this ledger is damaged" in printed.err) == (2, True)
    shutil.copy(folder / "p1.sqlite", folder / "p3.sqlite")
    assert 'the ledger of "p1", not of "p3"' in spend(study, folder).err
    (folder / "p3.sqlite").write_bytes(sound)
    assert column(folder, "spent") == ["0.1"] * 4


def test_a_new_ledger_among_old_ones_is_pointed_out(study, folder):
    assert "Started a new" not in spend(study, folder, "release.epsilon=0.1").prose
    (folder / "p2.sqlite").unlink()
    assert "Started a new ledger for p2" in spend(study, folder).prose


def test_names_that_are_not_file_names_get_ledgers_of_their_own(folder):
    paths = {ledger_of(folder, name).path for name in ("../a", "a", "a/", "北", "南")}
    assert (len(paths), {path.parent for path in paths}) == (5, {folder})


def test_charges_for_different_neighbours_are_not_passed_off_as_their_sum(study, folder):
    assert "two kinds" not in spend(study, folder).prose
    mixed = spend(study, folder, "release.mode=local", "release.epsilon=0.1")
    for printed in (mixed, command("budget", folder)):
        assert "they come to as much as ε = 0.5" in printed.prose


def test_a_lone_person_among_tables_is_told_of_and_charged_twice_epsilon(tmp_path, folder):
    (tmp_path / "firm.csv").write_text("salary\n1\n")
    parties = '[{name = "firm", data = "firm.csv"}, {name = "bo", values = {salary = 1}}]'
    path = shutil.copy(
        command("scenarios", "salaries", "--copy", tmp_path / "s", "--json").json["path"], tmp_path
    )
    printed = spend(path, folder, f"party={parties}", "release.budget=5")
    assert "For bo, ε is 2, not 1" in printed.prose
    shown = command("budget", folder).prose
    assert "bo replace 2" in shown
    assert "firm add-remove 1" in shown


@pytest.mark.campaign
def test_a_cheater_can_veto_under_robust_but_not_have_only_some_charged(study, folder):
    for seed in range(6):
        settings = "protocol.name=robust", "release.epsilon=0.01", f"adversary.seed={seed}"
        cheat = "adversary.corrupt=p1", "adversary.strategy=random", "adversary.effort=0"
        spend(study, folder, *settings, *cheat)
        assert len(set(column(folder, "spent")[1:])) == 1


@pytest.mark.campaign
def test_two_commands_at_once_cannot_overspend(study, folder):
    with (
        started("run", study, "--ledger", folder) as one,
        started("run", study, "--ledger", folder) as two,
    ):
        assert sorted([finished(one).status, finished(two).status]) == [0, 4]
    assert column(folder, "spent") == ["0.2"] * 4


@pytest.mark.campaign
def test_a_command_that_is_killed_before_the_vote_has_spent_nothing(study, folder, broker):
    with (
        Relay(broker, holding=True) as relay,
        started("run", study, "--ledger", folder, "--broker", relay.address) as run,
    ):
        assert relay.publishing.wait(PATIENCE)
        run.kill()
        assert finished(run).out == ""
    assert column(folder, "spent") == ["0"] * 4
    assert spend(study, folder, "release.epsilon=0.1").status == 0


def test_a_name_that_windows_keeps_for_a_device_gets_a_real_file_there(tmp_path, monkeypatch):
    assert ledger_of(tmp_path, "Aux").path.name == "aux.sqlite"
    monkeypatch.setattr("parties.session.consent.sys", SimpleNamespace(platform="win32"))
    assert ledger_of(tmp_path, "Aux").path.name.startswith("party-aux.")
