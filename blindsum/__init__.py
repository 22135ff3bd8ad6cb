"""Secure multi-party computation over MQTT, with a differential-privacy release layer."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from blindsum import fair
    from blindsum.api import Result, run, simulate
    from blindsum.attacks.strategy import Strategy
    from blindsum.holdout.reusable import ReusableHoldout
    from blindsum.results.records import Seed
    from blindsum.simulator.roles import Crash
    from parties.program.matching import stable_matching
    from parties.program.mpc import Mpc
    from parties.program.network import Network
    from parties.program.secret import Secret
    from protocol.core.errors import InputError

__all__ = [
    "Crash",
    "InputError",
    "Mpc",
    "Network",
    "Result",
    "ReusableHoldout",
    "Secret",
    "Seed",
    "Strategy",
    "fair",
    "run",
    "simulate",
    "stable_matching",
]

# Every child process imports this package, and most need none of these.
_HOMES = {
    "run": "blindsum.api",
    "simulate": "blindsum.api",
    "Mpc": "parties.program.mpc",
    "Network": "parties.program.network",
    "Secret": "parties.program.secret",
    "Seed": "blindsum.results.records",
    "Strategy": "blindsum.attacks.strategy",
    "Crash": "blindsum.simulator.roles",
    "Result": "blindsum.api",
    "InputError": "protocol.core.errors",
    "ReusableHoldout": "blindsum.holdout.reusable",
    "stable_matching": "parties.program.matching",
}


def __getattr__(name: str) -> object:
    if name == "fair":
        return import_module("blindsum.fair")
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
