"""Secure multi-party computation over MQTT, with a differential-privacy release layer."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from blindsum.api import run, simulate
    from blindsum.attacks.strategy import Crash, Strategy
    from blindsum.program.mpc import Mpc
    from blindsum.program.network import Network
    from blindsum.program.secret import Secret
    from blindsum.result import Result
    from protocol.errors import InputError

__all__ = [
    "Crash",
    "InputError",
    "Mpc",
    "Network",
    "Result",
    "Secret",
    "Strategy",
    "run",
    "simulate",
]

# Every child process imports this package, and most need none of these.
_HOMES = {
    "run": "blindsum.api",
    "simulate": "blindsum.api",
    "Mpc": "blindsum.program.mpc",
    "Network": "blindsum.program.network",
    "Secret": "blindsum.program.secret",
    "Strategy": "blindsum.attacks.strategy",
    "Crash": "blindsum.attacks.strategy",
    "Result": "blindsum.result",
    "InputError": "protocol.errors",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'blindsum' has no attribute {name!r}")
    try:
        return getattr(import_module(_HOMES[name]), name)
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in ("parties", "protocol", "release"):
            raise
        raise ImportError(
            f"Your own module `{package}` hides the one that blindsum installs. Rename yours."
        ) from error


def __dir__() -> list[str]:
    return __all__
