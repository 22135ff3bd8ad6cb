"""Runs a user's own protocol, `async def protocol(net, mine)`, in place of a built-in one."""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, NoReturn, Self

from parties.program.integers import as_integers
from parties.program.loading import ByValue, InFile, described, located
from parties.program.network import Network, as_field, as_python
from parties.workloads.program import UsersCode
from parties.workloads.workload import Finished
from protocol.core import field
from protocol.core.engine import Ending, Engine, LimitsOf, Opened
from protocol.core.errors import Abort, InputError
from protocol.core.field import Elements
from protocol.core.parameters import Parameters
from protocol.schemes.scheme import Scheme


class OwnEngine(Engine):
    """The user's function does all the work, so its "share" of the total is the total itself."""

    source: ClassVar[InFile]

    async def play(self, value: Elements | None) -> Elements | None:
        function = self.source.load()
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
            place = f"party {self.params.name(self.me)}, {located(error, str(self.source.path))}"
            raise InputError(f"{place}: {described(error)}") from error

    async def total(self, value: Elements, limits: LimitsOf | None = None) -> Elements:
        total = await self.play(value)
        if total is None or total.shape != value.shape:
            raise InputError(
                f"{self.source.path}: for queries, it must return the sum of every party's `mine`."
            )
        return total

    def constant(self, public: Elements) -> Elements:
        return public

    async def open(self, x: Elements, to: Collection[int] | None = None) -> Elements | None:
        return x

    async def finish(self) -> Ending:
        return Ending(tuple(self.members))

    async def share(self, *_: object, **__: object) -> NoReturn:
        raise NotImplementedError("a user's protocol has no shares")

    @classmethod
    def reconstruct(cls, params: Parameters, shares: Mapping[int, Elements]) -> Opened:
        raise NotImplementedError("a user's protocol has no shares")


class OwnScheme(Scheme):
    title, disclaimer = "your protocol", "this protocol is your own"
    has_shares = False

    def __init__(self, name: str, source: InFile) -> None:
        self.name, self.source = name, source

    @property
    def engine(self) -> type[Engine]:
        return _engine_for(self.source)


@cache
def _engine_for(source: InFile) -> type[Engine]:
    return type("Own", (OwnEngine,), {"source": source})


@dataclass(frozen=True)
class BareProtocol(UsersCode):
    """Runs it on each party's `input`, where a scenario has no queries."""

    def fitted(self, scheme: Scheme, params: Parameters) -> Self:
        if scheme.has_shares:
            raise InputError(f"protocol.name: {scheme.name} needs queries or a program. Add one.")
        return super().fitted(scheme, params)

    async def run(self, engine: Engine, mine: ByValue) -> Finished:
        assert isinstance(engine, OwnEngine)
        given = mine.load()
        value = (
            None if given is None else engine.rng.enter(field.encode(as_integers(given, "input")))
        )
        output = await engine.play(value)
        shown = ByValue(None if output is None else field.decode(output)[()], "Its output")
        # There is no plain version of it to judge the output against.
        return Finished(engine.checked, await engine.finish(), output=shown, random=True)
