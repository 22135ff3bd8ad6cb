"""Shows that a user's protocol is linear for all inputs and draws, and not only for those tried.

It is run once on integers that can be added, scaled and reduced modulo p, but not looked at. Code that
never looks at a value takes the same path for every value, so no rare one can set off a leak.
"""

import operator
import pickle
import random
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, NoReturn

import numpy as np

from blindsum.lab.probing import Model
from parties.program import network
from protocol.core.field import P

_LOOKS = (
    "eq ne lt le gt ge bool hash int index float repr str format abs invert round trunc floor ceil "
    "pow rpow rmod floordiv rfloordiv truediv rtruediv divmod rdivmod and rand or ror xor rxor "
    "lshift rlshift rshift rrshift reduce_ex"
)


class _Sealed:
    def __init__(self, looks: list[str], value: int) -> None:
        self.looks, self._value = looks, value

    @property
    def numerator(self) -> int:
        """Sending reads this, as it may of any integer. For anyone else, that is a look."""
        if sys._getframe(1).f_globals is not vars(network):
            _refuse(self)
        return self._value

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Code that asks whether it has an integer must take the path that an integer would."""
        return int

    def __getattr__(self, name: str) -> NoReturn:
        if hasattr(int, name):
            self.looks.append(name)
        raise AttributeError(name)

    def __mod__(self, modulus: object) -> "_Sealed":
        if not isinstance(modulus, Integral) or modulus != P:
            _refuse(self)
        return _Sealed(self.looks, self._value % P)

    def __neg__(self) -> "_Sealed":
        return _Sealed(self.looks, -self._value)

    def __deepcopy__(self, _: object) -> "_Sealed":
        return self


def _refuse(self: _Sealed, *_: object) -> NoReturn:
    # Noted as well as raised, since the protocol may catch the error.
    self.looks.append("a look")
    raise TypeError("not linear")


def _arithmetic(operation: Callable[[int, int], int], reflected: bool) -> Callable[..., Any]:
    def method(self: _Sealed, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        product = operation is operator.mul and isinstance(other, _Sealed)
        if product or not isinstance(other, Integral):
            _refuse(self)
        ours, theirs = self._value, other._value if isinstance(other, _Sealed) else int(other)
        return _Sealed(self.looks, operation(*((theirs, ours) if reflected else (ours, theirs))))

    return method


for _name in _LOOKS.split():
    setattr(_Sealed, f"__{_name}__", _refuse)
for _name in ("add", "sub", "mul"):
    setattr(_Sealed, f"__{_name}__", _arithmetic(getattr(operator, _name), reflected=False))
    setattr(_Sealed, f"__r{_name}__", _arithmetic(getattr(operator, _name), reflected=True))


def is_linear_code(model: Model) -> bool:
    looks: list[str] = []
    before = _global_generators()
    trace = replace(model.replay, stand_in=partial(_Sealed, looks)).run({}, "sealed")
    fits = model.is_regular(trace) and model.confirmed([trace])[model.linear].all()
    return bool(fits and not looks and _global_generators() == before)


def _global_generators() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))
