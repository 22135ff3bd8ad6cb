"""No one is charged for a run that could have been known not to finish."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import pytest

from blindsum.deployment.own_data import own_input
from blindsum.deployment.study_file import load_study
from blindsum.results.budgets import accounts_of
from blindsum.simulator.in_memory import run_in_memory
from blindsum.simulator.roles import Crash, roles_for
from commands import command
from parties.session.consent import Account, ledger_of
from parties.table import Tally
from parties.transport.rounds import Rounds
from parties.workloads.queries import Queries
from parties.workloads.study import Study
from protocol.core.errors import Abort
from protocol.schemes.robust.engine import Robust
from studies import RealStudy, Watcher

SUM = 'statistic = "sum"\ncolumn = "pay"'


def median(study):
    study.edit_all(SUM, 'statistic = "quantile"\nq = 0.5\ncolumn = "pay"')
    study.edit_all("[0, 1000] }", "[0, 1000], bins = [0, 500, 1000] }")


def held_apart(study, by='\nby = ["team"]'):
    """North holds the pay, and south the team."""
    study.edit_all("[protocol]", 'team = { categories = ["a", "b"] }\n[protocol]')
    count = '\n[[query]]\nname = "teams"\nstatistic = "count"\nby = ["team"]'
    study.edit_all(SUM, SUM + (by or count))
    study.edit_all('name = "north"', 'name = "north"\nholds = ["pay"]')
    study.edit_all('name = "south"', 'name = "south"\nholds = ["team"]')
    (study.root / "south" / "pay.csv").write_text("team\na\nb\n")


def never_joined(study):
    held_apart(study, by="")


def simulated(study, gone, *, charged):
    """Return north's report of a run in memory, in which `gone` never say a word."""

    async def crash(engine):
        raise Crash

    shared, inputs, accounts = load_study(study.file(), None), [], []
    for me, name in enumerate(study.names):
        holders = shared.study.plan.holders
        data = None if holders and not holders[me] else study.root / name / "pay.csv"
        inputs.append(own_input(shared, me, data, Tally())[0])
        accounts += accounts_of([name], study.root / name / "my-ledger", shared.scenario)[0]
    roles = roles_for(shared.study, inputs, accounts if charged else ())
    played = run_in_memory([replace(it, task=crash) if it.me in gone else it for it in roles])
    return played.reports[0]


@pytest.mark.parametrize(
    ("protocol", "mode", "change", "least", "gone", "why"),
    [
        ("shamir", "joint", None, 4, {4, 5}, "5 of its 6 parties for its products"),
        ("shamir", "joint", None, 4, {5}, None),
        ("shamir", "exact", None, 4, {4, 5}, None),
        ("shamir", "exact", median, 4, {4, 5}, "5 of its 6 parties for its products"),
        ("shamir", "distributed", median, 4, {4, 5}, None),
        ("shamir", "exact", None, 5, {4, 5}, "5 inputs (protocol.min_parties)"),
        ("shamir", "exact", held_apart, 4, {4, 5}, "5 of its 6 parties for its products"),
        ("shamir", "exact", held_apart, 4, {1}, "the columns of south"),
        ("shamir", "exact", held_apart, 6, {5}, None),
        ("shamir", "exact", never_joined, 4, {4, 5}, None),
        ("shamir", "distributed", held_apart, 6, {5}, "6 inputs (protocol.min_parties)"),
        ("robust", "exact", held_apart, 4, {1}, "the columns of south"),
        ("robust", "exact", None, 6, {5}, "6 inputs (protocol.min_parties)"),
        ("robust", "exact", None, 5, {5}, None),
    ],
)
def test_parties_pay_exactly_when_those_left_can_finish(
    tmp_path, protocol, mode, change, least, gone, why
):
    study = RealStudy(tmp_path, protocol, mode, members=6, keys=f"min_parties = {least}")
    if change:
        change(study)
    # With no ledger nothing is checked beforehand, so this run shows what is really needed.
    assert (simulated(study, gone, charged=False).abort is None) == (why is None)
    report = simulated(study, gone, charged=True)
    staying = [name for me, name in enumerate(study.names) if me not in gone]
    assert {study.charges(name) for name in staying} == {why is None}
    assert report.abort is None if why is None else f"This run needs {why}." in str(report.abort)


def test_without_the_check_all_pay_for_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(Study, "shortfall", lambda *_: None)
    study = RealStudy(tmp_path, "shamir", "joint", members=6)
    assert "that a product needs" in str(simulated(study, {4, 5}, charged=True).abort)
    assert study.charges("north") == 1


def test_row_counts_are_compared_before_the_charge(tmp_path):
    held_apart(study := RealStudy(tmp_path))
    (tmp_path / "south" / "pay.csv").write_text("team\na\nb\na\n")
    assert "north has 2 and south has 3" in str(simulated(study, (), charged=True).abort)
    assert list(map(study.charges, study.names)) == [0, 0, 0]


def test_a_quorum_that_cannot_multiply_does_not_start(tmp_path, broker):
    study = RealStudy(tmp_path, "shamir", "joint", members=6)
    for name, report in study.play_all([broker], study.names[:4], wait=2).items():
        assert "This run needs 5 of its 6 parties for its products." in report["reason"]
        assert (study.charges(name), study.labels(name)) == (0, 0)


def test_no_one_pays_if_the_curator_goes_after_the_start(tmp_path, broker, monkeypatch):
    async def stopped(engine):
        await engine.net.first("roll call", range(3), 3)
        raise Abort("Its owner stopped it.")

    monkeypatch.setattr("parties.workloads.runner.answer_roll_call", stopped)
    study, started = RealStudy(tmp_path, mode="curator", keys="timeout = 60"), []
    reports = study.play_all(
        [broker], watchers={"north": Watcher(on_start=lambda: started.append(1))}
    )
    assert started
    for name in study.names:
        assert "curator stopped" in reports[name]["reason"]
        assert "Nothing was spent" in reports[name]["reason"]
        assert study.charges(name) == 0


def test_a_hold_lasts_for_as_long_as_its_run_waits(tmp_path, monkeypatch):
    """Busy notices let a round last 30 timeouts, and a hold that is left alone lapses after 6."""
    study, held = RealStudy(tmp_path, "additive", "distributed", keys="timeout = 10"), []
    receive = Rounds.receive

    async def slowly(net, round, step, *rest):
        if step == "budget":
            await asyncio.sleep(295)
            ledger = ledger_of(tmp_path / study.names[net.me] / "my-ledger", study.names[net.me])
            held.append(ledger.balance().held.epsilon)
        return await receive(net, round, step, *rest)

    def virtual_time():
        with suppress(RuntimeError):
            return asyncio.get_running_loop().time()
        return 0

    monkeypatch.setattr(Rounds, "receive", slowly)
    for module in ("release.accounting.ledger", "parties.session.consent"):
        monkeypatch.setattr(f"{module}.time", SimpleNamespace(time=virtual_time))
    assert simulated(study, (), charged=True).abort is None
    assert held == [50] * 3


@pytest.mark.parametrize(("least", "warned"), [(3, []), (4, []), (5, ["west"])])
def test_whoever_pays_before_enough_contributors_have_come_is_warned(
    tmp_path, broker, least, warned
):
    keys = f"deadline = 60\nmin_parties = {least}"
    study = RealStudy(tmp_path, mode="distributed", contributors=2, keys=keys)
    for name in ("north", "west"):
        printed = command(*study.arguments(name, broker), "--wait", 0.01)
        assert (f"needs {least - 3} of its contributors" in printed.err) == (name in warned)


@pytest.mark.parametrize("protocol", ["additive", "shamir", "robust"])
@pytest.mark.parametrize(("gone", "pays"), [({4, 5}, False), ({5}, True)])
def test_members_pay_only_once_enough_contributors_have_come(tmp_path, protocol, gone, pays):
    study = RealStudy(tmp_path, protocol, "local", 4, 2, "deadline = 3600\nmin_parties = 5")
    report = simulated(study, gone, charged=True)
    assert report.abort is None if pays else "needs 5 inputs" in str(report.abort)
    assert {study.charges(name) for name in study.names[:4]} == {pays}
    assert pays or "except by any contributors" in str(report.abort)


@pytest.mark.parametrize("is_late", [False, True])
def test_a_cheater_has_no_veto_once_contributors_have_paid(tmp_path, monkeypatch, is_late):
    study, pool = RealStudy(tmp_path, "robust", "local", 4, 2, "deadline = 60"), Robust.pool

    def says_no(engine, step, body):
        vetoes = engine.me == 3 and step == "budget" and bool(engine.included) == is_late
        return pool(engine, step, b"no" if vetoes else body)

    monkeypatch.setattr(Robust, "pool", says_no)
    assert (simulated(study, (), charged=True).abort is None) == is_late
    assert {study.charges(name) for name in study.names if name != "west"} == {is_late}


@pytest.mark.parametrize(("least", "pays"), [(5, True), (6, False)])
@pytest.mark.parametrize("loser", [0, 1])
def test_a_member_that_loses_its_hold_leaves_before_the_rest_pay(
    tmp_path, monkeypatch, loser, least, pays
):
    keys, gather = f"deadline = 60\nmin_parties = {least}", Queries.gather
    study = RealStudy(tmp_path, "shamir", "distributed", 4, 2, keys)

    async def overtaken(workload, engine):
        total = await gather(workload, engine)
        if engine.me == loser:
            ledger = ledger_of(tmp_path / study.names[loser] / "my-ledger", study.names[loser])
            account, spending = Account(ledger, "Another"), workload.spending()
            ledger.let_go(account.entry(engine.keys.run_id, spending))
            assert not any(ledger.charge(account.entry(run, spending)) for run in (b"1", b"2"))
        return total

    monkeypatch.setattr(Queries, "gather", overtaken)
    simulated(study, (), charged=True)
    charges = list(map(study.charges, study.names[:4]))
    assert (charges.pop(loser), charges) == (2, [pays] * 3)
