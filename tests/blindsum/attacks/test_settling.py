"""What a member can make the others send, by lying about the contributions that it holds."""

import pytest

import blindsum
from protocol.core.messages import digest

CONTRIBUTORS = 30


@pytest.fixture
def scenario(tmp_path):
    (tmp_path / "pay.csv").write_text("pay\n" + "7\n" * (CONTRIBUTORS + 4))
    (file := tmp_path / "s.toml").write_text(f"""
        columns.pay = {{ bounds = [0, 100] }}
        split = {{ data = "pay.csv", parties = {CONTRIBUTORS + 4}, committee = 4 }}
        protocol.name = "robust"
        release.mode = "exact"
        query = [{{ name = "pay", statistic = "variance", column = "pay" }}]
    """)
    return file


def saying(table):
    class Lies(blindsum.Strategy):
        def messages(self, step, outgoing):
            if step != "contributions":
                return outgoing
            signature = self.engine.keys.sign("statement", self.engine.round_id, digest(table))
            return dict.fromkeys(outgoing, (table, signature))

    return Lies


def run(file, strategy):
    adversary = {"corrupt": ["p1"], "strategy": strategy, "effort": 0}
    return blindsum.run(file, broker="memory", seed=1, overrides={"adversary": adversary})


@pytest.mark.parametrize(
    "table",
    [b"", bytes(32 * CONTRIBUTORS), b"\xff" * 32 * CONTRIBUTORS, b"odd"],
    ids=["empty", "none held", "all false", "malformed"],
)
def test_a_false_list_of_contributions_loses_none_and_adds_little_traffic(scenario, table):
    honest, attacked = run(scenario, "observe"), run(scenario, saying(table))
    assert attacked.simulation.attack.acted
    assert attacked.simulation.outcome == "correct"
    assert len(attacked.included) == CONTRIBUTORS + 4
    assert attacked.cost.bytes < 1.2 * honest.cost.bytes
