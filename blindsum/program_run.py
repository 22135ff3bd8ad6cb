"""Runs a user's program at every party, and judges it against a run with nothing hidden."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any, NoReturn

import numpy as np

from blindsum.judge import base_result, finishers, plain_number
from blindsum.program.loading import ByValue
from blindsum.program.own_protocol import run_protocol
from blindsum.program.releasing import Spending
from blindsum.program.running import Finished, Program, run_program
from blindsum.program.steps import RECIPE_MARK
from blindsum.result import Privacy, Result
from blindsum.simulator.roles import Performance, Role
from blindsum.simulator.stage import has_liars, stage
from parties.study import Study
from protocol.engine import Engine
from protocol.errors import Disagreement, InputError
from protocol.shamir import Shamir
from protocol.terms import listed


class Outputs(dict[str, Any]):
    """What the program returned at each honest party that finished."""

    reason: str | None = None

    def __missing__(self, name: str) -> NoReturn:
        why = f"the run aborted. {self.reason}" if self.reason else f"only {listed(self)} have one."
        raise KeyError(f"{name} has no output: {why}")


def program_roles(study: Study, program: Program | None, inputs: Sequence[object]) -> list[Role]:
    """Without a program, the study's protocol is the user's own, and runs on the inputs directly."""
    task = run_protocol if program is None else partial(run_program, program=program)
    return [
        Role(study, me, partial(task, mine=ByValue(mine, "An input")))
        for me, mine in enumerate(inputs)
    ]


def judge_program(
    title: str, roles: Sequence[Role], performance: Performance, *, against_ideal: bool
) -> Result:
    if not has_liars(roles):
        _refuse_disagreement(roles, performance)
    result = base_result(title, roles, performance)
    held: dict[int, Finished] = finishers(roles, performance)
    outputs = Outputs({roles[0].study.roles[me]: it.output.load() for me, it in held.items()})
    outputs.reason = result.reason
    result = replace(result, outputs=outputs)
    if held:
        result = replace(result, privacy=privacy_spent(next(iter(held.values())).spent))
    if not held or not against_ideal or any(it.random for it in held.values()):
        return result
    if any(performance.reports[role.me].died for role in roles if role.plot is None):
        # The program itself may have hung or killed that party, and would do the same to us.
        return result
    left_out = next(iter(held.values())).ending.left_out
    ideal = _ideal_outputs(roles, left_out)
    correct = all(me in ideal and _same(it.output.load(), ideal[me]) for me, it in held.items())
    if not correct and not _same(ideal, _ideal_outputs(roles, left_out)):
        # The program has randomness of its own, so there is nothing to hold it against.
        return result
    outcome = replace(result.simulation, outcome="correct" if correct else "wrong")
    return replace(result, simulation=outcome)


def privacy_spent(openings: Sequence[Spending | None]) -> Privacy:
    """Releases add up, and a single opening without noise voids them all."""
    releases = [opening for opening in openings if opening is not None]
    if not releases or len(releases) < len(openings):
        return Privacy("exact", None, None, None)
    epsilon = plain_number(sum((release.epsilon for release in releases), Fraction(0)))
    delta = plain_number(sum((release.delta for release in releases), Fraction(0)))
    return Privacy(releases[0].mode, epsilon, delta, "as the program's sensitivities assume")


def _refuse_disagreement(roles: Sequence[Role], performance: Performance) -> None:
    """With no liar among them, parties that drift apart show a fault in the program."""
    aborts = {me: report.abort for me, report in performance.reports.items() if report.abort}
    drifted = [abort for abort in aborts.values() if isinstance(abort, Disagreement)]
    if not drifted:
        return
    notes = {me: note for me, abort in aborts.items() for note in getattr(abort, "__notes__", ())}
    # Under robust the majority goes on to the end, so its step is known only from a message.
    notes = dict(abort.other for abort in drifted) | notes
    positions: defaultdict[str, list[int]] = defaultdict(list)
    for me, note in notes.items():
        positions[note].append(me)
    places, steps = [], set()
    for note, parties in sorted(positions.items(), key=lambda it: ("\n" not in it[0], len(it[1]))):
        context, _, line = note.partition("\n")
        steps.add(step := context.rpartition(RECIPE_MARK)[0])
        where = f" ({line})" if line else ""
        places.append(f"{roles[0].study.terms.name(*parties)} at `{step}`{where}")
    remedy = "Every party must await the same steps, in the same order, on the same shapes."
    if len(steps) == 1:
        remedy = (
            "The step is the same, but its operands were made differently. Constants and indices "
            "must be the same at every party: a private value enters by mpc.share."
        )
    raise InputError(f"The parties disagree: {'; '.join(places)}. {remedy}")


class _Plain(Shamir):
    """Sharing of degree 0, where a share is the value itself, over another run's inputs."""

    missing_from: Mapping[int, int]

    def admit(self, senders: Sequence[int], dealers: Iterable[int]) -> list[int]:
        missing = {party for party, step in self.missing_from.items() if step <= self.input_steps}
        return super().admit(senders, set(dealers) - missing)

    def proven_cheaters(self) -> set[int]:
        return set(self.missing_from)


async def _plainly(task: Callable[..., Any], left_out: Mapping[int, int], engine: Engine) -> Any:
    plain = _Plain(engine.seat)
    plain.missing_from = left_out
    return await task(plain)


def _ideal_outputs(roles: Sequence[Role], left_out: Mapping[int, int]) -> dict[int, Any]:
    study = roles[0].study
    study = replace(
        study, terms=replace(study.terms, protocol="shamir", threshold=0, min_parties=1)
    )
    plain = [Role(study, role.me, partial(_plainly, role.task, left_out)) for role in roles]
    with redirect_stdout(io.StringIO()):
        performance = stage(plain, "memory")
    return {me: it.output.load() for me, it in finishers(plain, performance).items()}


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_same, a, b))
    return np.array_equal(a, b)
