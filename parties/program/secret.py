"""An array that no party holds, and the arithmetic on it that needs no messages."""

import operator
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from parties.program.integers import Bounds, as_integers, combined
from protocol.core import field
from protocol.core.engine import Engine, Shape
from protocol.core.errors import InputError
from protocol.core.field import Elements
from protocol.core.messages import digest


class Secret:
    """Adds, subtracts, scales by public integers, indexes and sums like a NumPy array."""

    # Makes NumPy leave `array + secret` to us.
    __array_ufunc__ = None

    def __init__(
        self, engine: Engine, shares: Elements, bounds: Bounds | None, recipe: bytes
    ) -> None:
        self._engine, self._bounds = engine, bounds
        self._held, self._restarts = np.asarray(shares), engine.restarts
        # A hash of the local steps that made this array. Parties compare it, so one that used a
        # different constant or index is stopped before it computes nonsense.
        self._recipe = recipe

    @property
    def _shares(self) -> Elements:
        if self._restarts != self._engine.restarts:
            raise InputError(
                "This secret is from before the program started again without a party, and may hold that "
                "party's input. Keep secrets in the program's own variables."
            )
        return self._held

    @property
    def shape(self) -> Shape:
        return self._shares.shape

    @property
    def ndim(self) -> int:
        return self._shares.ndim

    @property
    def size(self) -> int:
        return self._shares.size

    @property
    def bounds(self) -> tuple[int, int] | None:
        """What every element is known to lie within, or None if its inputs declared nothing."""
        return None if self._bounds is None else (self._bounds.low, self._bounds.high)

    @property
    def T(self) -> "Secret":
        return self._rearranged(self._shares.T, b"T")

    def reshape(self, *shape: Any) -> "Secret":
        return self._rearranged(self._shares.reshape(*shape), b"reshape")

    def sum(self, axis: int | tuple[int, ...] | None = None) -> "Secret":
        total = field.total(self._shares, axis)
        terms = self.size // max(total.size, 1)
        bounds = combined("sum", operator.mul, self._bounds, Bounds(terms, terms))
        return Secret(self._engine, total, bounds, digest(self._recipe, _described(axis)))

    def __getitem__(self, index: Any) -> "Secret":
        return self._rearranged(self._shares[index], _described(index))

    def __len__(self) -> int:
        return len(self._shares)

    def __iter__(self) -> Iterator["Secret"]:
        return (self[row] for row in range(len(self)))

    def __add__(self, other: object) -> "Secret":
        return self._with("sum", field.add, operator.add, lifted(self._engine, other))

    __radd__ = __add__

    def __sub__(self, other: object) -> "Secret":
        return self._with("difference", field.sub, operator.sub, lifted(self._engine, other))

    def __rsub__(self, other: object) -> "Secret":
        return lifted(self._engine, other) - self

    def __neg__(self) -> "Secret":
        return self * -1

    def __mul__(self, other: object) -> "Secret":
        if isinstance(other, Secret):
            raise InputError(
                "A product of two secrets needs messages. Write `await mpc.mul(x, y)`."
            )
        return self._with("product", field.mul, operator.mul, _public(self._engine, other))

    __rmul__ = __mul__

    def __matmul__(self, other: object) -> NoReturn:
        raise InputError(
            "Write `await mpc.dot(x, y)` for @, and `await mpc.mul(x, x)` for a power."
        )

    __rmatmul__ = __pow__ = __matmul__

    def __truediv__(self, other: object) -> NoReturn:
        raise InputError("A secret cannot be divided. Open it first, or multiply the other side.")

    __floordiv__ = __mod__ = __truediv__

    def __lt__(self, other: object) -> NoReturn:
        raise InputError(
            "Comparing secrets needs messages. Write `await mpc.less_than(x, y)` or "
            "`await mpc.equal(x, y)`."
        )

    __le__ = __gt__ = __ge__ = __eq__ = __ne__ = __lt__

    def __bool__(self, *_: object, **__: object) -> NoReturn:
        raise InputError(
            "A secret has no value here. Write `await mpc.open(x)` to reveal it, or use mpc.where, "
            "mpc.stack and mpc.concatenate, which keep it secret."
        )

    __array__ = __index__ = __reduce__ = __bool__

    def __repr__(self) -> str:
        return f"Secret(shape={self.shape}, bounds={self.bounds})"

    def _rearranged(self, shares: Elements, how: bytes) -> "Secret":
        recipe = digest(self._recipe, how, _described(np.shape(shares)))
        return Secret(self._engine, shares, self._bounds, recipe)

    def _with(
        self,
        name: str,
        on_shares: Callable[[Elements, Elements], Elements],
        on_integers: Callable[[int, int], int],
        other: "Secret",
    ) -> "Secret":
        bounds = combined(name, on_integers, self._bounds, other._bounds)
        recipe = digest(name.encode(), self._recipe, other._recipe)
        return Secret(self._engine, on_shares(self._shares, other._shares), bounds, recipe)


def lifted(engine: Engine, value: object) -> Secret:
    """Return a secret as it is, and a public value as a sharing of it."""
    if isinstance(value, Secret):
        return value
    public = _public(engine, value)
    return Secret(engine, engine.constant(public._shares), public._bounds, public._recipe)


def _public(engine: Engine, value: object) -> Secret:
    integers = as_integers(value, "operand")
    elements = field.encode(integers)
    return Secret(engine, elements, Bounds.of(integers), digest(elements))


def _described(index: object) -> bytes:
    if isinstance(index, tuple):
        return digest(*map(_described, index))
    if isinstance(index, np.ndarray):
        return digest(str((index.dtype, index.shape)).encode(), index.tobytes())
    return repr(int(index) if isinstance(index, np.integer) else index).encode()
