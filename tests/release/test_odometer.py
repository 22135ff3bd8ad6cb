"""A ledger that holds costs in ρ."""

import math
import signal
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from ledgers import edit, entry, stored_format
from protocol.core.errors import InputError
from release.accounting.concentrated import epsilon_for
from release.accounting.cost import PrivacyCost
from release.accounting.ledger import Entry, Ledger
from release.accounting.odometer import orders_for, total
from release.noise.gaussian import GAUSSIAN

DELTA = Fraction(1, 10**6)
KILLED_AT_STATEMENT = """
import itertools, os, signal, sqlite3, sys
from fractions import Fraction
from pathlib import Path
from release.accounting.cost import PrivacyCost
from release.accounting.ledger import Entry, Ledger

def connect(*given, real=sqlite3.connect, count=itertools.count(), **keys):
    db = real(*given, **keys)
    # So that half-made changes reach the file.
    db.execute("PRAGMA cache_size = 1")
    db.set_trace_callback(
        lambda _: next(count) == int(sys.argv[2]) and os.kill(os.getpid(), signal.SIGKILL)
    )
    return db

sqlite3.connect = connect
cost = PrivacyCost(Fraction(1), Fraction(1, 10**6), Fraction(1, 50))
assert not Ledger(Path(sys.argv[1])).charge(Entry("new", "study", cost, "add-remove"))
"""


def gaussian(run, epsilon=1, delta=DELTA, neighbours="add-remove"):
    return Entry(str(run), "study", GAUSSIAN.at(delta).cost(Fraction(epsilon)), neighbours)


def started(folder, epsilon=3):
    (ledger := Ledger(folder / "ana.sqlite")).create("ana", Fraction(epsilon), 2 * DELTA)
    return ledger


def stored(folder, version):
    script = Path(__file__).with_name(f"ledger-format-{version}.sql").read_text(encoding="utf-8")
    edit((ledger := Ledger(folder / "old.sqlite")).path, script)
    return ledger


@pytest.mark.parametrize("epsilon", ["0.01", "0.123456", "1", "20"])
def test_one_run_can_spend_a_whole_new_ledger(tmp_path, epsilon):
    ledger = started(tmp_path, epsilon)
    assert ledger.charge(gaussian(1, epsilon)) is None
    assert 0.999 < ledger.balance().spent.epsilon / Fraction(epsilon) <= 1
    assert "--raise-to" in ledger.charge(gaussian(2, epsilon))


def test_seven_runs_fit_where_their_epsilons_allow_three_and_a_raise_allows_more(tmp_path):
    ledger = started(tmp_path)
    assert [ledger.charge(gaussian(run)) is None for run in range(8)] == [True] * 7 + [False]
    before = ledger.balance().spent
    assert before.epsilon >= epsilon_for(7 * gaussian(0).cost.rho, before.delta)
    ledger.raise_to(Fraction(4))
    assert (stored_format(ledger), ledger.balance().spent) == (3, before)
    assert ledger.charge(gaussian(8)) is None


def test_a_laplace_run_never_costs_more_than_its_epsilon_and_small_ones_cost_less(tmp_path):
    ledger = started(tmp_path)
    assert [ledger.charge(it) for it in (entry(1, "0.5"), gaussian(2))] == [None, None]
    assert ledger.balance().spent.epsilon == Fraction("1.5")
    assert ledger.would_refuse(entry(3, "1.5")) is None
    assert ledger.would_refuse(entry(3, "1.6"))
    assert not any(ledger.charge(entry(run, "0.05")) for run in range(3, 63))


def test_holds_count_and_one_that_is_let_go_gives_its_delta_back(tmp_path):
    ledger = started(tmp_path, 1)
    assert ledger.hold(gaussian(1), 60) is None
    assert (ledger.balance().spent, ledger.balance().held.epsilon) == (PrivacyCost(), 1)
    assert "held by another run" in ledger.hold(gaussian(2), 60)
    ledger.let_go(gaussian(1))
    assert ledger.would_refuse(entry(3, 1, 2 * DELTA)) is None
    assert ledger.hold(gaussian(4, "0.1"), 60) is ledger.charge(gaussian(4, "0.1")) is None
    assert ledger.balance().spent.epsilon == Fraction("0.1")


def test_a_ledger_with_no_delta_left_refuses(tmp_path):
    ledger = started(tmp_path)
    assert ledger.charge(entry(1, "0.1", 2 * DELTA)) is None
    assert (ledger.charge(gaussian(2)), stored_format(ledger)) == ("has spent its δ", 1)


def test_against_a_change_of_values_rho_counts_four_times(tmp_path):
    ledger = started(tmp_path)
    ledger.charge(gaussian(1))
    ledger.charge(gaussian(2, neighbours="replace"))
    assert ledger.balance().spent_if_mixed >= epsilon_for(5 * gaussian(1).cost.rho, 2 * DELTA)


def worst_delta(spent_after, steps, rho, budget):
    """The δ of the best adaptive attack, by backward induction over the privacy loss so far.

    It makes Gaussian runs until it chooses to stop, and is then granted all the ε that is left.
    """
    loss = np.linspace(-3 * budget, 3 * budget, 6001)
    step = stats.norm(rho, math.sqrt(2 * rho)).pdf(np.arange(-900, 901) * (loss[1] - loss[0]))
    value = np.zeros(loss.size)
    for done in range(steps, 0, -1):
        stopping = -np.expm1(np.minimum(spent_after(done) - loss, 0))
        value = np.correlate(np.maximum(value, stopping), step / step.sum(), "same")
    return value[3000]


@pytest.mark.campaign
def test_no_stopping_rule_beats_the_ledger_as_one_does_the_best_order_in_hindsight():
    rho, steps, budget = Fraction(1, 5000), 2000, PrivacyCost(Fraction(5), Fraction(1, 1000))
    orders = orders_for(rho, budget)

    def spent_after(runs):
        return float(total([PrivacyCost(rho=runs * rho)], orders, budget.epsilon).epsilon)

    def in_hindsight(runs):
        """The least ε of so many Gaussian runs at this δ, had their number been fixed."""
        mu, at = math.sqrt(2 * runs * rho), np.linspace(0, 5, 2000)
        curve = stats.norm.cdf(mu / 2 - at / mu) - np.exp(at) * stats.norm.cdf(-mu / 2 - at / mu)
        return at[np.argmax(curve <= float(budget.delta))]

    assert spent_after(steps) <= budget.epsilon
    assert worst_delta(spent_after, steps, float(rho), 2) < float(budget.delta)
    assert worst_delta(in_hindsight, steps, float(rho), 2) > 2 * float(budget.delta)


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_ledger_keeps_all_and_its_own_delta(tmp_path, version):
    ledger = stored(tmp_path, version)
    before = ledger.balance()
    assert "at this ledger's δ" in ledger.charge(gaussian("large", 9))
    assert stored_format(ledger) == version
    assert ledger.charge(gaussian("new")) is None
    after = ledger.balance()
    assert (after.charges[:-1], after.raises) == (before.charges, before.raises)
    assert (stored_format(ledger), after.budget) == (3, before.budget)
    assert 1 < after.spent.epsilon - before.spent.epsilon < 1.04
    assert after.spent.fits(after.budget)


@pytest.mark.campaign
@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGKILL")
@pytest.mark.parametrize("version", [1, 2])
def test_a_migration_that_is_killed_leaves_the_old_ledger_whole(tmp_path, version):
    ledger = stored(tmp_path, version)
    before, statement = ledger.balance(), 10
    while status := subprocess.call(
        [sys.executable, "-c", KILLED_AT_STATEMENT, ledger.path, str(statement)]
    ):
        assert (status, ledger.balance()) == (-signal.SIGKILL, before)
        assert stored_format(ledger) == version
        statement += 1
    assert statement > 40
    assert (stored_format(ledger), ledger.balance().charges[:-1]) == (3, before.charges)


def test_a_ledger_of_format_3_still_opens_and_an_older_release_refuses_it(tmp_path, monkeypatch):
    ledger = stored(tmp_path, 3)
    assert ledger.balance().spent.epsilon == Fraction("1.635")
    monkeypatch.setattr("release.accounting.ledger.FORMAT", 2)
    with pytest.raises(InputError, match="Upgrade blindsum"):
        ledger.balance()


@pytest.mark.parametrize(
    "loss", ["DELETE FROM orders", "UPDATE entries SET rho = NULL", "PRAGMA user_version = 2"]
)
def test_a_lost_order_or_rho_is_damage(tmp_path, loss):
    edit((ledger := stored(tmp_path, 3)).path, loss)
    with pytest.raises(InputError, match="damaged"):
        ledger.balance()
