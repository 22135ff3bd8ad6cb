"""The commands of a real study: one role each."""

import math
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from blindsum.commands.options import (
    EXIT_STATUS,
    AsJson,
    ReportFile,
    SyntheticFile,
    check_outputs,
    deliver,
    example,
    write_report,
    write_synthetic_rows,
)
from blindsum.render.text.progress import stages
from blindsum.render.text.terminal import Terminal
from blindsum.results.json_text import to_json
from protocol.core.errors import Abort, InputError

if TYPE_CHECKING:
    from parties.session.hosting import Host
    from parties.workloads.study import Study

StudyFile = Annotated[Path, typer.Argument(help="The study file that all roles share.")]
KeyFile = Annotated[Path, typer.Option("--key", help="Your private key, from keygen.")]
Brokers = Annotated[
    list[str], typer.Option("--broker", metavar="URL", help="Repeat it for a cluster's nodes.")
]
LabelOption = Annotated[
    str | None, typer.Option("--label", help="This run's label, in place of the study's.")
]
LedgerFolder = Annotated[
    Path | None,
    typer.Option("--ledger", metavar="DIR", help="Holds used labels and ε. Default: KEY-ledger."),
]
Wait = Annotated[
    float, typer.Option("--wait", metavar="SECONDS", help="How long to wait for the others.")
]
Authority = Annotated[Path | None, typer.Option("--ca", help="Trust only this authority (PEM).")]
Certificate = Annotated[Path | None, typer.Option("--cert", help="Your client certificate (PEM).")]
CertificateKey = Annotated[Path | None, typer.Option("--cert-key", help="Its key, if apart.")]
User = Annotated[str | None, typer.Option("--user", help="Your user name at the broker.")]
PasswordFile = Annotated[
    Path | None, typer.Option("--password-file", help="Or set BLINDSUM_BROKER_PASSWORD.")
]
RefusedSeed = Annotated[str | None, typer.Option("--seed", hidden=True)]

_USUAL_WAIT = 900.0


@example("blindsum keygen north.key")
def keygen(
    file: Annotated[Path, typer.Argument(help="Where to keep the private key.")],
    show: Annotated[
        bool, typer.Option("--show", help="Print the public key of a file that exists.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Make an identity for real studies, and print its public key."""
    from parties.session.keyfile import create_key, load_key, public_line

    keys = (load_key if show else create_key)(file).public
    if as_json:
        print(to_json({"file": str(file), "key": public_line(keys), "tag": keys.tag}))
        return
    Terminal(stderr=True).paragraph(
        f"The private key is in {file}: keep it to yourself. Its tag, for a broker's access rules, is "
        f"{keys.tag}. This line is public, and goes under your name in the study:"
    )
    print(f'key = "{public_line(keys)}"')


@example(
    "blindsum party study.toml --name north --key north.key --data pay.csv --broker mqtts://hub"
)
def party(
    study: StudyFile,
    name: Annotated[str, typer.Option(help="Your name in the study.")],
    key: KeyFile,
    brokers: Brokers,
    data: Annotated[
        Path | None, typer.Option(help="Your table, one person's values, or a program's input.")
    ] = None,
    label: LabelOption = None,
    ledger: LedgerFolder = None,
    wait: Wait = _USUAL_WAIT,
    allow_exact: Annotated[
        bool, typer.Option("--allow-exact", help="Take part though no noise is added.")
    ] = False,
    allow_program: Annotated[
        str | None,
        typer.Option(metavar="HASH", help="Run the study's program, if this is its SHA-256."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="At a terminal, do not ask first.")] = False,
    ca: Authority = None,
    cert: Certificate = None,
    cert_key: CertificateKey = None,
    user: User = None,
    password_file: PasswordFile = None,
    save: Annotated[
        Path | None, typer.Option(help="Also write the signed result or receipt here, as JSON.")
    ] = None,
    csv: Annotated[Path | None, typer.Option(help="Also write the released rows here.")] = None,
    synthetic: SyntheticFile = None,
    page: ReportFile = None,
    seed: RefusedSeed = None,
    as_json: AsJson = False,
) -> None:
    """Take part in a real study, with your own key and your own data."""
    from blindsum.deployment.access import Access
    from blindsum.deployment.roles import Party, Unfit, host_of
    from blindsum.deployment.study_file import load_study
    from blindsum.render.export.files import check_writable, write_text
    from blindsum.render.export.spreadsheet import result_table, write_csv
    from blindsum.render.text.role import Commentary, show_charge, show_terms
    from blindsum.render.text.table_summary import show_own_data
    from blindsum.results.budgets import balances
    from blindsum.results.records import Outcome
    from blindsum.results.synthetic import check_makes_rows

    _check(seed, wait)
    addresses = Access(brokers, ca, cert, cert_key, user, password_file).addresses()
    shared = load_study(study, label)
    me = shared.party_named(name)
    if (csv or page or synthetic) and me in shared.study.params.outsiders:
        option = "--csv" if csv else "--report" if page else "--synthetic"
        raise InputError(f"{option}: a contributor gets a receipt and no rows. Use --save.")
    if csv and not shared.study.workload.publishes:
        raise InputError("--csv: a program's output has no rows. Use --save.")
    if synthetic is not None:
        check_makes_rows(shared.study.plan)
    check_outputs(
        (*shared.scenario.files, key, data, ca, cert, cert_key, password_file),
        page,
        save,
        csv,
        synthetic,
    )
    host = host_of(shared, me, key, ledger, addresses, wait)
    host, errors = replace(host, traffic=[] if page else None), Terminal(stderr=True)
    try:
        # What a program prints must not spoil --json.
        with stages("Reading the data"), redirect_stdout(sys.stderr):
            role = Party.prepared(shared, host, data, allow_exact, allow_program)
    except Unfit:
        _refuse(errors, host)
        raise
    check_writable(kept := role.result_file, ())
    is_kept = False

    def keep(report: Mapping[str, Any]) -> None:
        nonlocal is_kept
        is_kept = False
        # A failure here is met again below, where it is told.
        with suppress(InputError, OSError):
            if _holds_a_result(report):
                # A program's output may be private.
                if "program" in report:
                    kept.touch(0o600)
                write_text(kept, to_json(report) + "\n")
                is_kept = True

    if (report := role.refusal()) is not None:
        _refuse(errors, host)
    else:
        show_terms(errors, shared, me)
        at_terminal = sys.stdin is not None and sys.stdin.isatty()
        if role.tally.columns:
            # A least or greatest value is someone's, and what is not a terminal is often a log.
            show_own_data(errors, role.tally, values=sys.stderr.isatty())
        _warn(errors, host, role.warnings)
        show_charge(errors, shared, me, *balances([role.account.ledger]))
        if at_terminal and not yes and not typer.confirm("Take part?", err=True):
            _refuse(errors, host)
            raise Abort("You did not take part. Nothing was spent.")
        with stages("Taking part", errors), redirect_stdout(sys.stderr):
            report = role.play(Commentary(errors, shared.study.params), keep)
    status = EXIT_STATUS[report["status"]]

    def say_where() -> None:
        if not is_kept:
            write_text(kept, to_json(report) + "\n")
        what = "result" if isinstance(report, Outcome) else "receipt"
        errors.line(
            f"The {'signed' if 'signed' in report else 'unsigned'} {what} is kept in {kept}."
        )

    def write_page(path: Path, outcome: Outcome) -> None:
        from blindsum.render.html.run_pages import party_page

        outcome = replace(outcome, budget=balances([role.account.ledger]))
        write_report(path, lambda: party_page(outcome, shared, me, host.traffic or ()))

    # The ε is spent, so files come first, and no output that fails may cost another.
    outputs: list[Callable[[], None]] = []
    if save is not None and _holds_a_result(report):
        outputs.append(lambda: write_text(save, to_json(report) + "\n"))
    if csv is not None and not status and isinstance(report, Outcome):
        outputs.append(lambda: write_csv(csv, result_table(report)))
    if synthetic is not None and not status:
        outputs.append(partial(write_synthetic_rows, synthetic, report))
    if page is not None and isinstance(report, Outcome):
        outputs.append(partial(write_page, page, report))
    if _holds_a_result(report):
        outputs.append(say_where)
    deliver(*outputs, partial(_tell, report, as_json, shared.study))
    raise typer.Exit(status)


@example("blindsum curator study.toml --key curator.key --broker mqtts://hub")
def curator(
    study: StudyFile,
    key: KeyFile,
    brokers: Brokers,
    label: LabelOption = None,
    ledger: LedgerFolder = None,
    wait: Wait = _USUAL_WAIT,
    ca: Authority = None,
    cert: Certificate = None,
    cert_key: CertificateKey = None,
    user: User = None,
    password_file: PasswordFile = None,
    seed: RefusedSeed = None,
    as_json: AsJson = False,
) -> None:
    """Be a real study's curator: open the totals, add the noise, and keep nothing."""
    from blindsum.deployment.access import Access
    from blindsum.deployment.roles import host_of, play_curator
    from blindsum.deployment.study_file import load_study
    from blindsum.render.text.role import Commentary, show_terms

    _check(seed, wait)
    addresses = Access(brokers, ca, cert, cert_key, user, password_file).addresses()
    shared, errors = load_study(study, label), Terminal(stderr=True)
    if not shared.study.mode.has_curator:
        raise InputError(f'{study}, release.mode: "{shared.study.mode.name}" needs no curator.')
    host = host_of(shared, shared.study.params.curator, key, ledger, addresses, wait)
    show_terms(errors, shared, host.me)
    _warn(errors, host, [])
    with stages("Taking part", errors):
        report = play_curator(shared, host, Commentary(errors, shared.study.params))
    _tell(report, as_json, shared.study)
    raise typer.Exit(EXIT_STATUS[report["status"]])


@example("blindsum broker --port 1883")
def broker(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 1883,
) -> None:
    """Serve the embedded MQTT broker, with no TLS and no passwords, until Ctrl-C."""
    from blindsum.simulator.embedded_broker import serve

    serve(host, port, lambda address: print(f"Listening on {address}", flush=True))


def _holds_a_result(report: Mapping[str, Any]) -> bool:
    return not EXIT_STATUS[report["status"]] or "program" in report


def _check(seed: str | None, wait: float) -> None:
    if seed is not None:
        raise InputError(
            "--seed: anyone who knew it could undo your masks and noise. It is for simulations only."
        )
    if not 0 < wait < math.inf:
        raise InputError("--wait: give a positive number of seconds.")


def _warn(errors: Terminal, host: "Host", warnings: list[str]) -> None:
    bare = [f"{it} carries your password unencrypted." for it in host.addresses if it.exposed]
    for warning in warnings + bare:
        errors.line(f"warning: {warning}", "yellow")


def _refuse(errors: Terminal, host: "Host") -> None:
    import asyncio

    # Ctrl-C ends only the telling: the owner is still to hear why.
    with suppress(KeyboardInterrupt), stages("Telling the others that you refuse", errors):
        if untold := asyncio.run(host.refuse()):
            errors.paragraph(
                f"Your refusal did not reach {host.params.name(*untold)}, who may wait for you."
            )
        else:
            errors.paragraph("The others were told that you refuse, and not why.")


def _tell(report: Mapping[str, Any], as_json: bool, study: "Study") -> None:
    from blindsum.render.text.role import show_report

    if EXIT_STATUS[report["status"]]:
        Terminal(stderr=True).line(f"{report['status']}: {report['reason']}", "red")
    if as_json:
        print(to_json(report))
    elif _holds_a_result(report):
        show_report(Terminal(), report, study)
