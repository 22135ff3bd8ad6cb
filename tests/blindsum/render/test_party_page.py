"""A real party's report holds nothing secret."""

import re
from contextlib import ExitStack

from commands import command, finished, started
from reports import parsed, run_reported

PAY = {"north": [41_117, 52_229, 987_654], "south": [63_331, 74_443], "west": [85_557]}
# A share or a mask, or the start of a message.
RANDOM_VALUE = re.compile(r"\d{15}|0x[0-9a-f]{6}")
STUDY = """label = "first"
[columns]
salary = { bounds = [0, 300_000] }
[protocol]
name = "shamir"
[release]
mode = "distributed"
epsilon = 1
budget = 1.5
[[query]]
name = "pay"
statistic = "sum"
column = "salary"
"""


def test_it_shows_the_release_and_its_own_traffic_and_no_secret(tmp_path, broker):
    study = STUDY
    for name, pay in PAY.items():
        (tmp_path / f"{name}.csv").write_text("salary\n" + "\n".join(map(str, pay)))
        study += f'[[party]]\nname = "{name}"\n' + command("keygen", tmp_path / f"{name}.key").out
    (tmp_path / "study.toml").write_text(study)

    def party(name):
        own = "--key", tmp_path / f"{name}.key", "--data", tmp_path / f"{name}.csv"
        shared = "party", tmp_path / "study.toml", "--broker", broker, "--yes", "--json"
        return *shared, "--name", name, *own, "--report", tmp_path / f"{name}.html"

    with ExitStack() as stack:
        processes = [stack.enter_context(started(*party(name))) for name in PAY]
        north, *_ = printed = list(map(finished, processes))
    assert [it.status for it in printed] == [0, 0, 0], north.err
    page = parsed(html := (tmp_path / "north.html").read_text("utf-8"))

    assert f"{north.json['results'][0]['value']:,}" in page.one("#result").text
    assert f"{north.json['results'][0]['value']:,}" in page.one("h1").text
    assert "1 of 1.5 spent" in page.one("#budget").text
    lines = [it.all("span")[0].text for step in page.all("template") for it in step.all("li")]
    links = {(by, to) for by, _, *others in map(str.split, lines) for to in others}
    assert links == {("north", "south"), ("north", "west"), ("south", "north"), ("west", "north")}

    # How many values were clamped is for their owner alone.
    assert re.search(r"clamped\s+\d", north.err)
    assert not re.search(r"clamped\s+\d", html)
    assert "north.csv" not in html
    clamped = [[min(it, 300_000) for it in pay] for pay in PAY.values()]
    for secret in *PAY["north"], *map(sum, clamped), sum(map(sum, clamped)):
        assert not re.search(f"{secret}|{secret:,}", html)
    assert not RANDOM_VALUE.search(html)
    assert RANDOM_VALUE.search(run_reported(tmp_path, "salaries")[1].text)

    assert command(*party("north"), "--label", "second").status == 4
    assert "Refused" in parsed((tmp_path / "north.html").read_text("utf-8")).one("#result").text
