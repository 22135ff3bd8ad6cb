"""Runs a user's own protocol, `async def protocol(net, mine)`, in place of a built-in one."""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import ClassVar, NoReturn

from blindsum.program.integers import as_integers
from blindsum.program.loading import ByValue, InFile, described, located
from blindsum.program.network import Network, as_field, as_python
from blindsum.program.running import Finished
from blindsum.simulator.noting import entered
from parties.study import Study
from protocol import field
from protocol.engine import Ending, Engine, Limits, Opened
from protocol.errors import Abort, InputError
from protocol.field import Elements
from protocol.terms import Terms


class OwnEngine(Engine):
    """The user's function does all the work, so its "share" of the total is the total itself."""

    parties_per_fault = 1
    source: ClassVar[InFile]

    @classmethod
    def quorum(cls, terms: Terms) -> int:
        return terms.n

    async def play(self, value: Elements | None) -> Elements | None:
        function, self.checked = self.source.load(), False
        if not inspect.iscoroutinefunction(function):
            raise InputError(f"{self.source.path}: write it as `async def protocol(net, mine)`.")
        self.included.update(self.members)
        try:
            mine = None if value is None else as_python(field.decode(value))
            output = await function(Network(self), mine)
            return None if output is None else as_field(output, "What it returns")
        except Abort:
            raise
        except Exception as error:
            place = f"party {self.terms.name(self.me)}, {located(error, str(self.source.path))}"
            raise InputError(f"{place}: {described(error)}") from error

    async def total(self, value: Elements, limits: Limits | None = None) -> Elements:
        total = await self.play(value)
        if total is None or total.shape != value.shape:
            raise InputError(
                f"{self.source.path}: for queries, it must return the sum of every party's `mine`."
            )
        return total

    async def open(self, x: Elements, to: Collection[int] | None = None) -> Elements | None:
        return x

    async def finish(self) -> Ending:
        return Ending(tuple(self.members))

    async def share(self, *_: object, **__: object) -> NoReturn:
        raise NotImplementedError("a user's protocol has no shares")

    @classmethod
    def reconstruct(cls, terms: Terms, shares: Mapping[int, Elements]) -> Opened:
        raise NotImplementedError("a user's protocol has no shares")


@dataclass(frozen=True)
class OwnStudy(Study):
    source: InFile

    @property
    def engine(self) -> type[Engine]:
        return type("Own", (OwnEngine,), {"source": self.source})


async def run_protocol(engine: Engine, mine: ByValue) -> Finished:
    """Run it on a party's `input`, where a scenario has no queries."""
    assert isinstance(engine, OwnEngine)
    given = mine.load()
    value = (
        None if given is None else entered(engine.rng, field.encode(as_integers(given, "input")))
    )
    output = await engine.play(value)
    shown = ByValue(None if output is None else field.decode(output)[()], "Its output")
    # There is no plain version of it to judge the output against.
    return Finished(shown, engine.checked, await engine.finish(), random=True, spent=[None])
