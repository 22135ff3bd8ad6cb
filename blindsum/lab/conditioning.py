"""Replays that hold fixed all that the coalition knows of the draws.

It knows the code. So a mask made from a public nonce, or from anything else that it saw, is a constant
to it, and what that mask was to hide becomes a function of the honest inputs alone.
"""

from collections.abc import Sequence
from copy import copy

from blindsum.lab.deduction import Equation
from blindsum.lab.probing import Model
from blindsum.lab.replay import Replay, Trace
from blindsum.lab.views import Sights, Values
from protocol.core.field import P
from protocol.core.randomness import Randomness


class Conditioned(Replay):
    """Draws as usual, and then solves each of `known` for its first term."""

    def __init__(self, model: Model, known: Sequence[Equation], view: Sights) -> None:
        inner = model.replay
        super().__init__(inner.roles, inner.watched, inner.fixed, inner.allowance, inner.last_round)
        self._model, self._known = model, known
        self._sources = {it.source for equation in known for it in equation.terms}
        self._real = self._sums(view)
        self._faithful = True

    @property
    def faithful(self) -> bool:
        """Whether every run so far did show the coalition what it really saw."""
        inner = self._model.replay
        return self._faithful and (not isinstance(inner, Conditioned) or inner.faithful)

    def run(self, given: Values, salt: object) -> Trace:
        inner, base, given = self._model.replay, self._model.base, {**given, **self.fixed}
        missing = self._sources - given.keys()
        if any(it.kind == "noise" for it in missing):
            # Noise may depend on the input, so only a run can draw it.
            given = inner.run(given, salt).values | given
        values = {
            it: copy(given[it]).reshape(-1)
            if it in given and given[it].size == base.streams[it].values.size
            else base.streams[it].sample(Randomness.repeatable(salt, it)).reshape(-1)
            for it in self._sources
        }
        for equation in reversed(self._known):
            (first, _), *rest = equation.terms.items()
            others = sum(c * int(values[it.source][it.position]) for it, c in rest)
            values[first.source][first.position] = (equation.value - others) % P
        trace = inner.run({**given, **values}, salt)
        self._faithful &= self._sums(trace.sights) == self._real
        return trace

    def _sums(self, sights: Sights) -> list[int]:
        vector = self._model.layout.read(sights)[0].tolist()
        return [sum(c * vector[row] for row, c in it.recipe.items()) % P for it in self._known]
