"""What crosses the pipes to a child. Pickle is used nowhere else, and never on what a peer sent."""

import copyreg
import pickle
import sys
from dataclasses import dataclass
from typing import Any

from parties.program.loading import ByValue, extend_path
from protocol.core.errors import InputError


def dumps(message: object) -> bytes:
    return pickle.dumps(message, pickle.HIGHEST_PROTOCOL)


def _by_value(it: ByValue) -> tuple[Any, ...]:
    import cloudpickle

    try:
        # Arrays travel beside the pickle, and so are not copied into it and out again.
        arrays: list[pickle.PickleBuffer] = []
        data = cloudpickle.dumps(it.load(), buffer_callback=arrays.append)
        return _Pickled, (data, arrays, sys.path)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f'{it.what} cannot be sent to another process: {error}. Use broker="memory", or '
            "keep open files, locks and connections out of it."
        ) from error


@dataclass(frozen=True)
class _Pickled:
    data: bytes
    arrays: list[bytes | bytearray]
    search_path: list[str]

    def load(self) -> Any:
        extend_path(self.search_path)
        return pickle.loads(self.data, buffers=self.arrays)

    def own_copy(self) -> Any:
        """No one else holds this, but a read-only array must become writable, as it does in memory."""
        read_only = any(isinstance(array, bytes) for array in self.arrays)
        return ByValue(self.load(), "").own_copy() if read_only else self.load()


copyreg.pickle(ByValue, _by_value)
