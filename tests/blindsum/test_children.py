"""What a child process is given, what it is not, and how it ends."""

import os
import secrets
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import jobs
from blindsum.simulator import launching
from blindsum.simulator.children import Children, Died
from servers import PATIENCE, survivors

needs_fork = pytest.mark.skipif(not launching.CAN_FORK, reason="needs the fork server")


@pytest.fixture(autouse=True)
def _jobs_on_the_path(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(jobs.__file__).parent))


@pytest.fixture(params=[pytest.param(True, marks=needs_fork), False], ids=["forked", "fresh"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(launching, "CAN_FORK", request.param)


def answer(children, job, *messages):
    children.start(name := object(), job)
    for message in messages:
        children.tell(name, message)
    return children.hear(PATIENCE)[1]


@needs_fork
def test_a_child_holds_no_data_of_ours_or_of_an_earlier_child():
    secret = secrets.token_bytes(32)
    with Children() as children:
        assert answer(children, jobs.search_own_memory, secret[::-1], secret) is True
        assert answer(children, jobs.search_own_memory, secret[::-1], b"") is False


@needs_fork
def test_children_do_not_share_the_state_of_a_generator():
    with Children() as children:
        one, other = (answer(children, jobs.tell_draws) for _ in range(2))
    assert len({*one, *other}) == 8


@pytest.mark.usefixtures("either_way")
def test_a_child_has_our_present_folder_environment_and_stderr(tmp_path, monkeypatch, capfd):
    launching.expect_children()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SETTING", "new")
    with Children() as children:
        assert answer(children, jobs.tell_surroundings) == (os.path.realpath(tmp_path), "new")
    assert capfd.readouterr() == ("", f"from the child{os.linesep}")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.usefixtures("either_way")
def test_a_stopped_child_with_a_full_pipe_neither_blocks_nor_outlives_its_parent():
    with ThreadPoolExecutor() as pool, Children() as children:
        children.start("child", jobs.tell_pid)
        child = psutil.Process(children.hear(PATIENCE)[1])
        child.suspend()
        pool.submit(children.tell, "child", bytes(10**7)).result(PATIENCE)
    assert not child.is_running()


@needs_fork
def test_what_a_child_started_ends_with_it():
    with Children() as children:
        sleeper = psutil.Process(answer(children, jobs.start_a_sleeper))
    assert survivors([sleeper]) == []


@needs_fork
@pytest.mark.skipif(sys.platform != "linux", reason="the fork server is for Linux")
def test_a_partys_process_loads_neither_scenarios_nor_tables():
    """They would add a fifth to the time of a small run."""
    script = (
        "import sys, importlib, blindsum.simulator.fork_server as server;"
        "list(map(importlib.import_module, server._PRELOADED)); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "parties.workloads.queries" in loaded
    assert not {"pydantic", "parties.table", "blindsum.scenario"} & set(loaded)


def test_a_dead_fork_server_is_replaced():
    with Children() as children:
        child = psutil.Process(answer(children, jobs.tell_pid))
        (server := child.parent()).kill()
        assert survivors([server]) == []
        assert not isinstance(answer(children, jobs.tell_pid), Died)
    assert survivors([child]) == []
