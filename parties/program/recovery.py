"""Keeps one cheater from stopping a program, where that is safe, and says where it is not.

Until something is opened, a program can start again without a party, and no one learns anything.
After that it cannot: the party may be an honest one that the network cut off, and openings with and
without its input would reveal the difference.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

from parties.program.steps import RECIPE_MARK, Steps
from protocol.core.engine import Engine, Shape
from protocol.core.errors import Abort, InputMissed

_AFTER_OPENING = (
    "This program takes an input after it has opened something. One cheater can abort it there, by "
    "giving none. Share every input before the first opening."
)
_NO_SHAPE = (
    "This program calls `share` with no `shape`. A cheater can then choose one that changes the shape "
    "of the output, aborts the program after an opening, or exhausts memory. Declare it."
)


_FAILED = b"failed"


class _OthersFailed(Abort):
    """The members have agreed to start over."""


class Recovery:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._params = engine, engine.params
        self._opened = False
        # The few senders whose arrays were not of the shape that the rest agreed on.
        self._misfits: set[int] = set()
        self._warnings: dict[str, None] = {}

    @property
    def warnings(self) -> list[str]:
        """Where lies are not outlasted anyway, there is nothing special to warn of."""
        return list(self._warnings) if self._params.liars else []

    def note_input(self, senders: Sequence[int], shapes: Mapping[int, Shape] | None = None) -> None:
        """`shapes` are those that were dealt, if the program declared none."""
        params = self._params
        if self._opened:
            self._warn(_AFTER_OPENING)
        if expelled := self._engine.included.intersection(senders).difference(self._engine.members):
            self._warn(
                f"{params.name(*expelled)} was expelled between two inputs. Its earlier ones count, and "
                "zeros stand for its later ones, whatever their bounds."
            )
        if len(senders) - params.liars < params.inputs_needed(len(senders)):
            self._warn(
                f"This program needs an input from {params.inputs_needed(len(senders))} of "
                f"{params.name(*senders)}. Those can abort it by giving none, or one out of bounds."
            )
        if shapes:
            self._warn(_NO_SHAPE)
            [(usual, count)] = Counter(shapes.values()).most_common(1)
            if count > params.liars >= len(shapes) - count > 0:
                self._misfits.update(party for party, shape in shapes.items() if shape != usual)

    async def before_opening(self) -> None:
        """Others may have failed on a misfit, and must not start over once a share of ours is out."""
        if self._misfits and not self._opened and await self._most_failed(b""):
            raise _OthersFailed("The program failed at other parties, on the shape of an input.")
        self._opened = True

    async def starts_over(self, error: BaseException, steps: Steps, place: str) -> bool:
        """After the program has raised `error`, return whether to run it again."""
        engine, misfits = self._engine, self._misfits
        if self._opened:
            return False
        if isinstance(error, InputMissed):
            misfits, why = set(), "a party gave one input but not a later one"
        elif isinstance(error, _OthersFailed) or (
            misfits and isinstance(error, Exception) and steps.stop() and await self._we_failed()
        ):
            # The error itself may quote a private value.
            why = f"it failed ({place}) on the shape that {self._params.name(*misfits)} shared"
        else:
            return False
        self._warn(
            f"The program started again without a party, since {why}. Anything that it keeps outside "
            "its own variables was changed twice."
        )
        engine.start_over(misfits)
        self._misfits = set()
        return True

    async def _we_failed(self) -> bool:
        with suppress(Abort):
            return await self._most_failed(_FAILED)
        return False

    async def _most_failed(self, ours: bytes) -> bool:
        """Agree on whether the program failed at more parties than could lie about that."""
        net = self._engine.net
        context, net.context = net.context, f"start over{RECIPE_MARK}"
        said = await self._engine.pool("start over", ours)
        net.context = context
        return list(said.values()).count(_FAILED) > self._params.liars

    def _warn(self, warning: str) -> None:
        self._warnings[warning] = None
