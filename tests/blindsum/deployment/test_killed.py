"""A party, or the broker, is killed at every step of a real study under robust, with joint noise."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from decimal import Decimal

import pytest

from blindsum.deployment.checking import verify_signed
from blindsum.simulator.brokers import LOOPBACK, _listens
from blindsum.simulator.embedded_broker import free_port
from killing import Kill, play_all
from parties.session.consent import ledger_of
from real_brokers import program
from studies import PAY, RealStudy

pytestmark = [
    pytest.mark.campaign,
    pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals"),
]
# Noise of scale 20 and three digits of precision is never larger.
NOISE = 64


@contextmanager
def own_broker(folder):
    port, config = free_port(LOOPBACK), folder / "mosquitto.conf"
    config.write_text(
        f"listener {port} {LOOPBACK}\nallow_anonymous true\nset_tcp_nodelay true\nlog_dest none\n"
    )
    with subprocess.Popen(
        [program("mosquitto"), "-c", config], stderr=subprocess.DEVNULL
    ) as process:
        try:
            assert _listens(process, port)
            yield f"mqtt://{LOOPBACK}:{port}", process.pid
        finally:
            process.kill()


class Run:
    """`kills` is given the broker's process id, and returns which party deals which blow."""

    def __init__(self, folder, kills=lambda _: {}):
        self.study = study = RealStudy(folder, "robust", "joint", members=4, keys="timeout = 3")
        with own_broker(folder) as (address, pid):
            # One that is still in the lobby when the broker dies waits this long for its return.
            flags = ["--json", "--wait", "30"]
            words = {name: [*study.arguments(name, address), *flags] for name in study.names}
            ended = play_all(words, kills(pid))
        self.printed = {name: it[0] for name, it in ended.items() if it}
        self.steps = {name: it[1] for name, it in ended.items() if it}

    def kept(self, name):
        return list((self.study.root / name / "my-ledger").glob("*.json"))

    def balance(self, name):
        """This raises unless the ledger is whole."""
        return ledger_of(self.study.root / name / "my-ledger", name).balance()

    def assert_each_has_the_result_or_a_reason(self):
        """Return who holds a result that verifies."""
        results, proven = [], set()
        for name, printed in self.printed.items():
            report, balance = printed.json, self.balance(name)
            assert "Traceback" not in printed.err
            assert (report["blamed"], balance.holds) == ([], [])
            if report["status"] != "released":
                assert (printed.status, report["results"]) == (3, [])
                assert "The broker could not be reached" in report["reason"]
                assert ("Nothing was spent" in report["reason"]) == (not balance.charges)
                assert ("not refunded" in report["reason"]) == bool(balance.charges)
                assert not self.kept(name)
                continue
            assert (printed.status, len(balance.charges)) == (0, 1)
            total = sum(sum(PAY[party]) for party in report["included"])
            assert abs(report["results"][0]["value"] - total) <= NOISE
            results.append([report[key] for key in ("results", "included", "dropped")])
            [kept] = self.kept(name)
            assert json.loads(kept.read_text(), parse_float=Decimal) == report
            if verify_signed(kept, self.study.file(name))["proven"]:
                proven.add(name)
            else:
                assert any("`blindsum verify` needs 3" in it for it in report["warnings"])
        assert all(result == results[0] for result in results)
        return proven


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    run = Run(tmp_path_factory.mktemp("undisturbed"))
    assert run.assert_each_has_the_result_or_a_reason() == set(run.study.names)
    steps = run.steps["north"]
    assert all(its == steps for its in run.steps.values())
    assert {"budget", "input", "gates", "reshare", "syndrome", "open", "finish", "sign"} <= set(
        steps
    )
    return steps


def at_every_step(steps, check, at_once):
    """A circuit repeats its steps, so each is tried only once between the same two neighbours."""
    contexts = list(zip([None, *steps], steps, [*steps[1:], None], strict=False))
    places = [contexts.index(it) for it in dict.fromkeys(contexts)]
    with ThreadPoolExecutor(at_once) as pool:
        checks = {place: pool.submit(check, place) for place in places}
    failures = {place: it.exception() for place, it in checks.items() if it.exception()}
    for place, failure in failures.items():
        failure.add_note(f'At message {place}, "{steps[place]}". It failed at {list(failures)}.')
        raise failure


def test_the_rest_get_a_signed_result_whenever_a_party_is_killed(tmp_path, steps):
    def check(place):
        victim = list(PAY)[place % 4]
        run = Run(tmp_path / str(place), lambda _: {victim: Kill(place, reached=place % 3)})
        survivors = set(run.study.names) - {victim}
        assert run.assert_each_has_the_result_or_a_reason() == set(run.printed) == survivors
        assert all(survivors <= set(it.json["included"]) for it in run.printed.values())
        # It pays just before its input leaves, and no sooner.
        assert len(run.balance(victim).charges) == (place >= steps.index("input"))
        assert len(run.kept(victim)) == (steps[place] == "sign")

    at_every_step(steps, check, at_once=3)


def test_each_has_the_result_or_a_reason_whenever_the_broker_is_killed(tmp_path, steps):
    def check(place):
        killer = list(PAY)[place % 4]
        run = Run(tmp_path / str(place), lambda pid: {killer: Kill(place, pid=pid)})
        assert set(run.printed) == set(run.study.names)
        run.assert_each_has_the_result_or_a_reason()
        charged = {name for name in run.study.names if run.balance(name).charges}
        # A party pays once it holds everyone's last word on the budget. It cannot know that its
        # own was lost.
        last_word = steps.index("echo", steps.index("budget"))
        if place <= last_word:
            assert charged <= ({killer} if place == last_word else set())
        else:
            assert killer in charged
        if steps[place] == "sign":
            assert run.printed[killer].json["status"] == "released"

    at_every_step(steps, check, at_once=6)
