"""Real parties that run a program."""

import hashlib
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from copy import copy

import pytest

from blindsum.deployment import roles
from blindsum.deployment.study_file import load_study
from commands import command, finished, started
from markers import slow
from parties.session import matching
from parties.session.attestation import has_signed, output_statement
from parties.transport.rounds import Rounds
from parties.workloads.output import canonical
from parties.workloads.program_file import ProgramFile
from protocol.core.engine import Ending
from studies import ProgramStudy, Watcher

TOTAL = """
async def work(mpc, mine):
    own = [mine["pay"].sum(), 1000 * mine["present"].sum()]
    total = await mpc.sum(own, bounds=(0, 100_000))
    pay, rows = await mpc.release(total, sensitivity=2000, epsilon=50)
    print("nearly there")
    return {"pay": pay, "rows": round(rows / 1000), "mean": pay / 7, "fine": [True, 1e-9, "é"]}
"""
MARKING = 'open(__file__ + ".ran", "w").close()\n' + TOTAL


def ending_with(*lines):
    return TOTAL[: TOTAL.index("    print")] + "".join(f"    {line}\n" for line in lines)


def verify(study, report, *options):
    (saved := study.root / "saved.json").write_text(json.dumps(report))
    return command("verify", saved, "--study", study.file(), *options)


@pytest.fixture(scope="module")
def signed(tmp_path_factory, broker):
    study = ProgramStudy(tmp_path_factory.mktemp("signed"), MARKING)
    return study, study.play_all([broker])["north"]


@pytest.mark.campaign
def test_four_processes_run_it_are_charged_and_verify(tmp_path):
    study, saved = ProgramStudy(tmp_path, TOTAL, "robust", members=4), tmp_path / "result.json"
    page = tmp_path / "page.html"
    with started("broker", "--port", 0) as broker, ExitStack() as stack:
        url = broker.stdout.readline().split()[-1]
        own = {"north": ["--save", saved, "--report", page]}
        processes = [
            stack.enter_context(
                started(
                    *study.arguments(name, url),
                    *("--allow-program", study.allowed),
                    *own.get(name, ["--json"]),
                )
            )
            for name in study.names
        ]
        north, *others = map(finished, processes)
    assert [it.status for it in (north, *others)] == [0] * 4, north.err
    for words in (study.allowed, "owner's rights", "costs ε = 50", "nearly there"):
        assert words in north.err
    result = json.loads(saved.read_text())
    assert abs(result["output"]["pay"] - study.total) < 1000
    assert result["output"]["rows"] == 6
    assert all(json.loads(it.out)["output"] == result["output"] for it in others)
    assert f"pay {result['output']['pay']} rows 6" in north.prose
    assert str(result["output"]["mean"]) in page.read_text(encoding="utf-8")
    for name in study.names:
        [ledger] = command("budget", tmp_path / name / "my-ledger", "--json").json["ledgers"]
        assert (ledger["spent"], float(ledger["delta_spent"])) == (50, 2**-30)
    assert result["signed"]["format"] == 3
    assert "Verified: north, south, east and west signed this output" in verify(study, result).prose
    result["output"]["pay"] += 1
    assert verify(study, result).status == 1


ALTERED = {
    "a float's last digit": lambda it: it["output"].update(mean=it["output"]["mean"] * (1 + 3e-16)),
    "true for 1": lambda it: it["output"]["fine"].__setitem__(0, 1),
    "a number as text": lambda it: it["output"].update(pay=str(it["output"]["pay"])),
    "a key added": lambda it: it["output"].update(more=None),
    "no output": lambda it: it.pop("output"),
    "outputs beside it": lambda it: it.update(outputs={"north": 1}),
    "remarks beside it": lambda it: it.update(remarks=[{"query": "", "text": "Fine."}]),
    "rows beside it": lambda it: it.update(results=[{"value": 1}]),
    "ε": lambda it: it["privacy"].update(epsilon=1),
    "the hash": lambda it: it["program"].update(sha256="0" * 64),
    "included": lambda it: it["included"].pop(),
    "dropped": lambda it: it["dropped"].append("east"),
    "blamed": lambda it: it["blamed"].append("east"),
    "the format": lambda it: it["signed"].update(format=1),
    "one signature": lambda it: [it["signed"]["signatures"].popitem() for _ in range(2)],
}


@pytest.mark.parametrize("alter", ALTERED.values(), ids=ALTERED)
def test_verify_catches_any_change(signed, alter):
    study, report = signed[0], json.loads(json.dumps(signed[1]))
    assert verify(study, report).status == 0
    alter(report)
    assert verify(study, report).status == 1


def test_only_an_owner_who_gives_the_hash_runs_the_code(signed, broker):
    study, report = signed
    (mark := study.code().with_suffix(".py.ran")).unlink()
    saved, party = study.root / "saved.json", (*study.arguments("north", broker), "--label", "2")
    assert verify(study, report).status == 0
    assert study.allowed in command("check", study.file()).out
    table = study.file().with_name("pay.csv")
    assert command("preview", study.file(), "--name", "north", "--data", table).status == 0
    assert "a key and no data" in command("run", study.file(), "--broker", "memory").err
    page = "--study", study.file(), "--out", study.root / "page.html"
    for printed in command("publish", saved, *page), command("compare", saved, saved):
        assert (printed.status, "a program's output" in printed.err) == (2, True)
    crlf = hashlib.sha256(MARKING.replace("\n", "\r\n").encode()).hexdigest()
    wrong = {"": "missing", "0" * 64: "not this file's", study.allowed[:31]: "at least 32"}
    for given, why in (wrong | {crlf: "other line endings"}).items():
        printed = command(*party, *(["--allow-program", given] if given else []))
        assert printed.status == 2
        for words in (why, str(study.code()), study.allowed, "your rights"):
            assert words in printed.err
    assert "no rows" in command(*party, "--allow-program", study.allowed, "--csv", "x.csv").err
    assert (mark.exists(), study.charges("north"), study.labels("north")) == (False, 1, 1)
    command(*party, "--allow-program", study.allowed[:32].upper(), "--wait", 0.1)
    assert mark.exists()


def test_the_bytes_that_were_hashed_are_the_ones_that_run(tmp_path, broker):
    study = ProgramStudy(tmp_path, TOTAL)
    swap = Watcher(on_start=lambda: study.code().write_text(ending_with("return 'swapped'")))
    report = study.play_all([broker], watchers={"north": swap})["north"]
    assert "pay" in report["output"]
    assert "not from this program" in verify(study, report).prose


def test_a_module_beside_it_is_not_imported(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    study = ProgramStudy(tmp_path, "import unhashed_one\n" + TOTAL)
    study.code().with_name("unhashed_one.py").write_text("raise ValueError('it ran')")
    assert "the hash would not cover it" in command("check", study.file()).err
    code = load_study(study.file(), None).study.workload.code
    with pytest.raises(ValueError, match="No module named"):
        code.load()
    with pytest.raises(ValueError, match="it ran"):
        code.pinned(alone=False).load()


@pytest.mark.parametrize("what", ["program_sha256", "column_order"])
@pytest.mark.campaign
def test_a_party_with_other_code_or_columns_finds_out_in_the_lobby(tmp_path, broker, what):
    study, one, two = (
        ProgramStudy(tmp_path, TOTAL),
        "a = { bounds = [0, 1] }\n",
        "b = { bounds = [0, 1] }\n",
    )
    study.edit_all("[columns]\n", f"[columns]\n{one}{two}")
    for name in study.names:
        (tmp_path / name / "pay.csv").write_text("pay,a,b\n1,0,0\n")
    east = copy(study)
    if what == "column_order":
        study.edit("east", one + two, two + one)
    else:
        study.code("east").write_bytes(code := TOTAL.replace("2000", "1").encode())
        east.allowed = hashlib.sha256(code).hexdigest()
    with ThreadPoolExecutor() as pool:
        others = pool.submit(study.play_all, [broker], ["north", "south"], wait=4)
        assert f"study differs: {what} is" in str(east.play("east", [broker]))
        others.result()
    assert [study.charges(name) for name in study.names] == [0, 0, 0]


def test_opening_needs_allow_exact_and_an_input_comes_from_a_file(tmp_path, broker):
    code = "async def work(mpc, mine):\n    return await mpc.open(await mpc.sum(mine))\n"
    study = ProgramStudy(tmp_path, code, "additive", epsilon=None)
    study.edit_all("[columns]\npay = { bounds = [0, 1000] }", "")
    study.edit_all("max_rows = 100", "")
    party = *study.arguments("north", broker), "--allow-program", study.allowed
    assert "add --allow-exact" in command(*party).err
    assert "input = [1, 2]" in str(study.play("north", [broker]))
    without_data = [it for it in party if it not in ("--data", tmp_path / "north" / "pay.csv")]
    assert "an empty one if you have no input" in command(*without_data, "--allow-exact").err
    for number, name in enumerate(study.names):
        (tmp_path / name / "pay.csv").write_text(f"input = [{number}, 5]")
    report = study.play_all([broker])["north"]
    assert (report["output"], report["privacy"]["epsilon"]) == ([3, 15], None)
    assert verify(study, report).status == 0
    assert "Exact answers have been" in command("budget", tmp_path / "north" / "my-ledger").prose
    study.edit("north", 'name = "north"', 'name = "north"\ninput = 1')
    assert "input: everyone reads a shared study" in command(*party).err


@pytest.fixture
def sent(monkeypatch):
    """Every part of every message to a peer, with its sender."""
    parts, send = [], Rounds.send

    def noted(net, round, step, outgoing):
        for peer, message in outgoing.items():
            parts.extend((net.me, it) for it in message if peer != net.me and type(it) is bytes)
        send(net, round, step, outgoing)

    monkeypatch.setattr(Rounds, "send", noted)
    return parts


@pytest.mark.parametrize("defended", [True, False])
def test_peers_cannot_test_guesses_at_a_private_output(
    tmp_path, broker, sent, monkeypatch, defended
):
    if not defended:
        monkeypatch.setattr(matching, "_masked", lambda signature, *_: signature)
    study = ProgramStudy(tmp_path, ending_with('return mine["pay"][0]'))
    report = study.play_all([broker])["north"]
    assert (report["output"], "signed" in report) == (100, False)
    assert "only north showed it" in report["warnings"][-1]
    assert "this output is not signed" in verify(study, report).err
    keys = load_study(study.file(), None).session.verifier()
    found = {
        guess
        for guess in range(90, 110)
        for sender, part in sent
        if sender == 0
        and has_signed(keys, 0, part, output_statement(canonical(guess), Ending((0, 1, 2))))
    }
    assert found == (set() if defended else {100})


def test_a_quorum_signs_without_the_odd_one_whose_page_hides_it(tmp_path, broker):
    odd = ending_with('return "own secret" if mpc.name == "east" else [pay, float("inf")]')
    study, page = ProgramStudy(tmp_path, odd), tmp_path / "page.html"
    with ThreadPoolExecutor() as pool:
        others = pool.submit(study.play_all, [broker], ["north", "south"])
        east = command(
            *study.arguments("east", broker), "--allow-program", study.allowed, "--report", page
        )
        north = others.result()["north"]
    assert (east.status, "own secret" in east.out, "unsigned result" in east.err) == (0, True, True)
    assert "own secret" not in page.read_text(encoding="utf-8")
    assert north["output"][1] == "inf"
    assert any("east left early, or returned something else" in it for it in north["warnings"])
    assert verify(study, north, "--json").json["signers"] == ["north", "south"]


@pytest.mark.parametrize(
    ("kind", "defended"), [("ValueError", True), ("Abort", True), ("Abort", False)]
)
def test_an_exception_stays_with_its_owner(tmp_path, broker, sent, monkeypatch, kind, defended):
    if not defended:
        monkeypatch.setattr(ProgramFile, "is_real", False)
        monkeypatch.setattr(ProgramFile, "foreign_code", property(lambda it: it.code))
    raising = f'if mpc.name == "east": raise {kind}("pay of", mine["pay"][0])'
    code = ending_with("from protocol.core.errors import Abort", raising)
    east = ProgramStudy(tmp_path, code, "additive").play_all([broker])["east"]
    assert any(b"pay of" in part for _, part in sent) != defended
    for words in ("work.py, line 7", "pay of", "ledger was charged") if defended else ():
        assert words in str(east)


FAILING = ending_with('assert mpc.name != "east"', "return pay")


def test_an_output_outlasts_a_peer_that_fails_at_the_end(tmp_path, broker):
    study, saved = ProgramStudy(tmp_path, FAILING, "additive"), tmp_path / "result.json"
    with ThreadPoolExecutor() as pool:
        pool.submit(study.play_all, [broker], ["south", "east"])
        north = command(
            *study.arguments("north", broker), "--allow-program", study.allowed, "--save", saved
        )
    result = json.loads(saved.read_text())
    assert (north.status, result["status"], "signed" in result) == (3, "aborted", False)
    assert f"returned {result['output']} The run broke off" in north.prose
    assert abs(result["output"] - study.total) < 2000


def test_the_rest_sign_without_a_party_that_failed(tmp_path, broker):
    study = ProgramStudy(tmp_path, FAILING, "robust", members=4)
    report = study.play_all([broker])["north"]
    assert report["dropped"] == ["east"]
    assert verify(study, report, "--json").json["signers"] == ["north", "south", "west"]


@pytest.mark.parametrize("step", ["match", "sign"])
@pytest.mark.parametrize("junk", [[bytes(32)], *slow([], [b"short"], [bytes(64), b""])])
def test_junk_in_the_swap_costs_only_its_senders_signature(
    tmp_path, broker, monkeypatch, step, junk
):
    send = Rounds.send

    def spoiled(net, round, its_step, outgoing):
        is_spoiled = (net.me, its_step) == (2, step)
        send(net, round, its_step, dict.fromkeys(outgoing, tuple(junk)) if is_spoiled else outgoing)

    monkeypatch.setattr(Rounds, "send", spoiled)
    report = ProgramStudy(tmp_path, TOTAL).play_all([broker])["north"]
    assert list(report["signed"]["signatures"]) == ["north", "south"]


def test_a_stop_while_signatures_are_swapped_keeps_the_output(tmp_path, broker, monkeypatch):
    async def stopped(engine, net, said, keep):
        keep({engine.me: b""})
        raise KeyboardInterrupt

    monkeypatch.setattr(roles, "attest_privately", stopped)
    report = ProgramStudy(tmp_path, TOTAL).play_all([broker])["north"]
    assert ("pay" in report["output"], "signed" in report) == (True, False)


def test_what_was_released_outlasts_a_peer_that_fails_before_the_next_step(tmp_path, broker):
    code = ending_with('assert mpc.name != "east"', "await mpc.sum(1)")
    reports = ProgramStudy(tmp_path, code, "additive").play_all([broker])
    [released] = reports["north"]["output"]["released"]
    assert reports["north"]["status"] == "aborted"
    assert f"It had released: [{released}]" in str(reports["east"])


@pytest.mark.campaign
@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGTERM")
def test_a_stop_while_a_peer_is_still_at_work_keeps_the_output(tmp_path, broker):
    waiting = "while mpc.name == 'east': await __import__('asyncio').sleep(0.1)"
    study = ProgramStudy(tmp_path, ending_with("print('paid', flush=True)", waiting, "return pay"))
    with ExitStack() as stack:
        north, *_ = [
            stack.enter_context(
                started(*study.arguments(name, broker), "--allow-program", study.allowed, "--json")
            )
            for name in study.names
        ]
        next(line for line in north.stderr if "paid" in line)
        north.terminate()
        printed = finished(north)
    assert printed.status == 3
    assert abs(json.loads(printed.out)["output"] - study.total) < 2000
    [kept] = (tmp_path / "north" / "my-ledger").glob("*.json")
    assert kept.stat().st_mode & 0o077 == 0


def test_bounds_that_depend_on_a_table_are_not_spelt_out_to_peers(tmp_path, broker):
    code = TOTAL.replace("100_000", '777_000 + mine["pay"].sum()')
    reports = ProgramStudy(tmp_path, code).play_all([broker])
    assert {it["status"] for it in reports.values()} == {"aborted"}
    assert not any("(0, 777" in it["reason"] for it in reports.values())
