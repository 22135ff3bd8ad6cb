"""The command as a person at a terminal meets it."""

import io
import os
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version

import pytest
import typer
from rich.cells import cell_len

from blindsum.commands.main import app
from blindsum.lab.experiment import run_scenario
from blindsum.render.text.terminal import Terminal
from blindsum.results.figures import byte_size, duration
from blindsum.scenario.load import load_scenario
from blindsum.simulator.progress import Progress
from commands import command
from studies import RealStudy

COMMANDS = typer.main.get_command(app).commands
RUN = "run", "payroll", "--broker", "memory"


def at_a_terminal(*arguments, stdout=None, **variables):
    ours, theirs = pytest.importorskip("pty").openpty()
    environment = {key: it for key, it in os.environ.items() if "COLOR" not in key}
    program = [sys.executable, "-c", "from blindsum.cli import main; main()", *arguments]
    environment |= {"TERM": "xterm", **variables}
    with subprocess.Popen(program, stdout=stdout or theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_the_bar_goes_to_the_terminal_and_plain_text_to_the_pipe(tmp_path):
    with (path := tmp_path / "out.txt").open("w") as file:
        shown = at_a_terminal(*RUN, stdout=file)
    assert "Working out the estimates" in shown
    assert "━" in shown
    assert "mean pay" in (piped := path.read_text("utf-8"))
    assert not re.search(r"\x1b|━| $", piped, re.MULTILINE)


def test_the_stages_of_a_program_name_no_mode_since_it_may_release_with_noise():
    stages = []
    run_scenario(load_scenario("auction"), "memory", None, progress=Progress(stages.append))
    assert stages[-2:] == ["Running the program", "Checking the outputs"]


@pytest.mark.parametrize("name", ["run", "check", "sweep", "audit"])
@pytest.mark.campaign
def test_the_bar_is_up_before_the_slow_imports(name):
    shown = at_a_terminal(name, "absent.file", PYTHONPROFILEIMPORTTIME="1")
    assert shown.index("━") < shown.index("blindsum.scenario.") < shown.index("error: ")


@pytest.mark.campaign
def test_a_waiting_party_has_a_bar_and_its_news_goes_above_it(tmp_path, broker):
    arguments = RealStudy(tmp_path).arguments("north", broker)
    shown = at_a_terminal(*map(str, arguments), "--allow-exact", "--yes", "--wait", "2")
    assert "Taking part" in shown
    assert "\x1b[2KWaiting for south and east.\r\n" in shown


def test_no_color_means_no_escape_at_all():
    assert "\x1b[1m" in at_a_terminal("check", "salaries")
    plain = at_a_terminal("check", "salaries", NO_COLOR="1")
    assert "The scenario is valid" in plain
    assert "\x1b" not in plain


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_an_example_that_it_can_parse(name):
    [example] = re.findall("Example: (.*)", command(name, "--help").out)
    program, its_name, *arguments = shlex.split(example)
    assert (program, its_name) == ("blindsum", name)
    COMMANDS[name].make_context(name, arguments)


def test_the_list_of_commands_is_not_cut_off_and_the_version_is_told():
    assert "..." not in command("--help").out.partition("Commands:")[2]
    assert command("--version").out == f"blindsum {version('blindsum')}\n"


def test_wide_and_hidden_characters_keep_columns_aligned():
    names = ["東京", "e\u0301", "a\x1b[31m", "plain"]
    out = Terminal(file=(text := io.StringIO()))
    out.table(["name", "n"], [[name, "1"] for name in [*names, "two\nlines"]], labels=1)
    assert len({cell_len(line) for line in text.getvalue().splitlines() if "─" not in line}) == 1
    out = Terminal(file=(text := io.StringIO()))
    out.entries(dict.fromkeys(names, "x"))
    assert len(set(map(cell_len, text.getvalue().splitlines()))) == 1


def test_sizes_and_times_have_few_digits():
    assert list(map(byte_size, [0, 999, 37_916, 264_400_000])) == [
        "0 B",
        "999 B",
        "37.9 kB",
        "264 MB",
    ]
    assert list(map(duration, [0.0031, 0.9999, 75.26])) == ["3 ms", "1.0 s", "75.3 s"]
