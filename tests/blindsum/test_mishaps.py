"""Ctrl-C, the system's limits and endless keys end in a status and a reason, never a traceback."""

import os
import signal
import subprocess
import sys
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import psutil
import pytest

import blindsum
from blindsum.scenario.bounded_toml import loads
from blindsum.simulator import children
from blindsum.simulator.silence import silenced
from commands import command, installed
from parties.table import TableSource
from parties.table.formats import open_table
from parties.table.scan import connect
from parties.table.workbook import _explained
from servers import PATIENCE
from studies import RealStudy

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")

INTERRUPT_AN_IMPORT = """
import sys
class Interrupt:
    def find_spec(self, name, *_):
        if name == "typer":
            raise KeyboardInterrupt
        if name == "numpy":
            try:
                raise KeyboardInterrupt
            except KeyboardInterrupt:
                raise ImportError("initialization failed")
sys.meta_path.insert(0, Interrupt())
from blindsum.cli import main
main()
"""


@pytest.mark.parametrize("first", ["", "import typer"], ids=["at the start", "in an extension"])
def test_ctrl_c_during_an_import_is_quiet(first):
    program = [sys.executable, "-c", first + INTERRUPT_AN_IMPORT, "check", "salaries"]
    ended = subprocess.run(program, capture_output=True)
    assert (ended.returncode, ended.stderr.strip()) == (130, b"")


@pytest.mark.parametrize("as_workbook", [False, True])
def test_ctrl_c_inside_duckdb_is_an_interrupt_and_no_fault_of_the_table(tmp_path, as_workbook):
    (tmp_path / "pay.csv").write_text("pay\n1\n")
    source = TableSource(tmp_path / "pay.csv")

    def slow_query():
        with connect() as database:
            database.execute("SELECT 1").fetchall()
            threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
            database.execute("SELECT sum(hash(range)) FROM range(10_000_000_000)")

    read = _explained(source)(slow_query) if as_workbook else slow_query
    with pytest.raises(KeyboardInterrupt), open_table(source, ["pay"]):
        read()


@posix_only
@pytest.mark.parametrize("limit", [6, 14])
def test_too_few_open_files_is_an_error_with_a_remedy(limit):
    limited = ["sh", "-c", f'ulimit -n {limit}; exec "$0" run salaries', installed()]
    ended = subprocess.run(limited, capture_output=True, text=True, timeout=PATIENCE)
    [line] = ended.stderr.splitlines()
    assert ended.returncode == 2
    assert "Too many open files" in line
    assert "ulimit -n" in line


@posix_only
def test_a_child_that_cannot_start_leaves_no_pipe_open(monkeypatch):
    def refuse(*_):
        raise OSError(24, "Too many open files")

    monkeypatch.setattr(children, "launch", refuse)
    before = psutil.Process().num_fds()
    with pytest.raises(blindsum.InputError, match="Too many"), children.Children() as it:
        it.start("child", print)
    assert psutil.Process().num_fds() <= before


@pytest.mark.parametrize("part", ["a", '"a"', " 'a' ", '"\\""', '"#"', '""'])
@pytest.mark.parametrize("place", ["{} = 1", "[{}]", "[[{}]]", "x = {{ {} = 1 }}"])
@pytest.mark.parametrize("above", ["# it's \"", 't = """\\""""" # """', "t = '''\\'''''"])
def test_a_key_of_too_many_parts_is_refused_however_it_is_written(part, place, above):
    short, long = (f"{above}\n{place.format('.'.join([part] * count))}" for count in (33, 34))
    assert loads(short) == tomllib.loads(short)
    with pytest.raises(ValueError, match=r"more than 32 dots \(at line 2\)"):
        loads(long)


def test_dots_outside_keys_are_not_counted():
    dots = "a." * 99
    text = f'# {dots}\na = \'{dots}\'\nb = """\n""{dots}\n"""\nc = [{"1.5, " * 99}]\n'
    assert loads(text) == tomllib.loads(text, parse_float=Decimal)


@pytest.mark.parametrize("place", ["scenario", "key", "quoted key", "value", "person"])
def test_thirty_thousand_dots_never_reach_the_parser(tmp_path, monkeypatch, place):
    key, parse = "a." * 30_000 + "a", tomllib.loads

    def watched(text, **options):
        assert key not in text
        return parse(text, **options)

    monkeypatch.setattr(tomllib, "loads", watched)
    study = RealStudy(tmp_path)
    study.edit("north", "[[party]]", "[[party]]\nperson = true")
    (file := tmp_path / "long.toml").write_text(f"{key} = 1")
    (tmp_path / "north" / "pay.csv").write_text(f"{key} = 1")
    arguments, told = {
        "scenario": (["check", file], "more than 32 dots"),
        "key": (["check", "salaries", f"--set={key}=1"], "too many dots"),
        "quoted key": (["check", "salaries", f'--set="a".{key}=1'], "not a key"),
        "value": (["check", "salaries", f"--set=release={{{key}=1}}"], "release"),
        "person": (None, "more than 32 dots"),
    }[place]
    said = command(*arguments).err if arguments else str(study.play("north", []))
    assert told in said
    assert len(said) < 1000


def test_silence_on_two_threads_spares_a_third_and_gives_the_stream_back(capsys):
    stream, entered, leave = sys.stdout, threading.Semaphore(0), [threading.Event() for _ in "ab"]

    def rerun(may_leave):
        with silenced():
            entered.release()
            assert may_leave.wait(PATIENCE)
            print("dropped")
        print("after")

    with ThreadPoolExecutor() as pool:
        reruns = []
        for event in leave:
            reruns.append(pool.submit(rerun, event))
            assert entered.acquire(timeout=PATIENCE)
        print("meanwhile")
        # First in, first out: the order that makes redirect_stdout restore the wrong stream.
        for event, running in zip(leave, reruns, strict=True):
            event.set()
            running.result()
    assert sys.stdout is stream
    assert capsys.readouterr().out == "meanwhile\nafter\nafter\n"


def test_programs_that_are_rerun_on_two_threads_leave_stdout_as_it_was(tmp_path, capsys):
    (tmp_path / "main.py").write_text(
        "async def main(mpc, mine):\n    print(end='.')\n    return 1\n"
    )
    parties = "".join(f'[[party]]\nname = "{name}"\n' for name in "abc")
    (study := tmp_path / "study.toml").write_text(f'program = "main.py:main"\n{parties}')
    stream = sys.stdout
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: blindsum.run(study, broker="memory"), range(6)))
    assert {result.status for result in results} == {"released"}
    assert sys.stdout is stream
    assert capsys.readouterr().out == "." * 18
