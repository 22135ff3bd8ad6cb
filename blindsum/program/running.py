"""One party's run of a user's program."""

import inspect
from dataclasses import dataclass
from typing import Any

from blindsum.program.loading import ByValue, InFile, described, located, source_file
from blindsum.program.mpc import Mpc
from blindsum.program.secret import Secret
from protocol.engine import Ending, Engine
from protocol.errors import Abort, InputError
from protocol.majority import HonestMajority

Program = InFile | ByValue


@dataclass(frozen=True)
class Finished:
    output: ByValue
    checked: bool
    ending: Ending
    # Whether the output may rest on random draws, so that no one answer is the right one.
    random: bool


async def run_program(engine: Engine, program: Program, mine: ByValue) -> Finished:
    function, mpc = program.load(), Mpc(engine)
    file = source_file(function)
    try:
        output = await _awaitable(function(mpc, mine.load()))
        if isinstance(output, Secret):
            raise InputError("The program returns a secret. Return `await mpc.open(x)` instead.")
        engine.net.context = "the end of the program"
        if not isinstance(engine, HonestMajority):
            # Without a closing agreement, only this would show a party that ended early.
            await engine.net.exchange("finish", dict.fromkeys(engine.members, ()))
        ending = await engine.finish()
    except Abort as abort:
        abort.add_note(f"{engine.net.context}\n{located(abort, file)}")
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"party {mpc.name}, {located(error, file)}: {described(error)}") from error
    return Finished(ByValue(output, "The program's output"), engine.checked, ending, mpc._drew_bits)


def _awaitable(call: Any) -> Any:
    if not inspect.isawaitable(call):
        raise InputError("A program must be written `async def program(mpc, mine)`.")
    return call
