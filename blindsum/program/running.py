"""One party's run of a user's program."""

import asyncio
import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from blindsum.program.loading import ByValue, InFile, described, located, source_file
from blindsum.program.mpc import Mpc
from blindsum.program.releasing import Spending
from blindsum.program.secret import Secret
from protocol.engine import Ending, Engine
from protocol.errors import Abort, InputError
from protocol.majority import HonestMajority

Program = InFile | ByValue

_FORM = "A program must be written `async def program(mpc, mine)`."


@dataclass(frozen=True)
class Finished:
    output: ByValue
    checked: bool
    ending: Ending
    # Whether the output may rest on random draws, so that no one answer is the right one.
    random: bool
    # One entry for each opening: its cost, or None if it had no noise.
    spent: Sequence[Spending | None]


async def run_program(engine: Engine, program: Program, mine: ByValue) -> Finished:
    function, mpc = program.load(), Mpc(engine)
    file = source_file(function)
    try:
        output = await _called(function, mpc, mine.own_copy())
        _refuse_unfinished(output)
        async with mpc._steps.take("the end of the program"):
            if not isinstance(engine, HonestMajority):
                # Without a closing agreement, only this would show a party that ended early.
                await engine.net.exchange("finish", dict.fromkeys(engine.members, ()))
            ending = await engine.finish()
    except (Exception, SystemExit, asyncio.CancelledError) as caught:
        if (task := asyncio.current_task()) and task.cancelling() and _is_cancellation(caught):
            raise
        error = mpc._steps.abort or _first(caught)
        if isinstance(error, Abort):
            error.add_note(f"{engine.net.context}\n{located(error, file)}")
            raise error from None
        raise InputError(f"party {mpc.name}, {located(error, file)}: {described(error)}") from error
    sendable = ByValue(output, f"What the program returned at {mpc.name}")
    return Finished(sendable, engine.checked, ending, mpc._drew_bits, mpc._spent)


def _called(function: Any, mpc: Mpc, mine: object) -> Any:
    try:
        inspect.signature(function).bind(mpc, mine)
    except (TypeError, ValueError):
        raise InputError(_FORM) from None
    if not inspect.isawaitable(call := function(mpc, mine)):
        raise InputError(_FORM)
    return call


def _refuse_unfinished(output: object) -> None:
    parts = list(_parts(output, set()))
    if forgotten := list(filter(inspect.iscoroutine, parts)):
        for operation in forgotten:
            operation.close()
        raise InputError("The program returns an operation that was not awaited. Add `await`.")
    if any(isinstance(part, Secret) for part in parts):
        raise InputError("The program returns a secret. Return `await mpc.open(x)` instead.")


def _parts(value: object, seen: set[int]) -> Iterator[object]:
    if isinstance(value, Mapping):
        inner = list(value.values())
    elif isinstance(value, list | tuple):
        inner = list(value)
    elif is_dataclass(value):
        inner = [getattr(value, field.name, None) for field in fields(value)]
    else:
        yield value
        return
    if id(value) not in seen:
        seen.add(id(value))
        for item in inner:
            yield from _parts(item, seen)


def _is_cancellation(error: BaseException) -> bool:
    return isinstance(error, asyncio.CancelledError)


def _first(error: BaseException) -> BaseException:
    """Look inside the group that asyncio.TaskGroup raises."""
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
