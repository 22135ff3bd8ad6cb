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


class Recovery:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._params = engine, engine.params
        self.opened = False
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
        if self.opened:
            self._warn(_AFTER_OPENING)
        if len(senders) - params.liars < params.inputs_needed(len(senders)):
            self._warn(
                f"This program needs an input from {params.inputs_needed(len(senders))} of "
                f"{params.name(*senders)}. Those can abort it by giving none, or one out of bounds."
            )
        if shapes:
            self._warn(_NO_SHAPE)
            [(usual, count)] = Counter(shapes.values()).most_common(1)
            if count > params.liars >= len(shapes) - count:
                self._misfits.update(party for party, shape in shapes.items() if shape != usual)

    async def starts_over(self, error: BaseException, steps: Steps, place: str) -> bool:
        """After the program has raised `error`, return whether to run it again."""
        engine, misfits = self._engine, self._misfits
        if self.opened or not self._params.liars:
            return False
        if isinstance(error, InputMissed):
            misfits = set()
        elif misfits and isinstance(error, Exception) and steps.stop() and await self._all_failed():
            # The error itself may quote a private value.
            self._warn(
                f"The program failed ({place}) on the shape that {self._params.name(*misfits)} shared, "
                "unlike the others', so it ran again without that input."
            )
        else:
            return False
        engine.start_over(misfits)
        self._misfits = set()
        return True

    async def _all_failed(self) -> bool:
        """A member that did not fail might go on to open a total that still holds the misfits."""
        others = set(self._engine.members) - self._misfits
        self._engine.net.context = f"start over{RECIPE_MARK}"
        with suppress(Abort):
            return others <= (await self._engine.pool("start over", b"")).keys()
        return False

    def _warn(self, warning: str) -> None:
        self._warnings[warning] = None
