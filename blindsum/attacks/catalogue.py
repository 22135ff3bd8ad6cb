"""The built-in strategies, by the names that scenarios use."""

from blindsum.attacks.disruption import Crashing, Equivocate, Garbage, Nonsense, Replay, Withhold
from blindsum.attacks.lies import (
    BadDeal,
    BadMultiply,
    FalseAccuse,
    OutOfRange,
    SkipNoise,
    Steer,
    Tamper,
)
from blindsum.attacks.mixture import Mixture
from blindsum.attacks.strategy import Plot, Strategy
from protocol.errors import InputError

STRATEGIES: dict[str, type[Strategy]] = {
    "observe": Strategy,
    "crash": Crashing,
    "tamper": Tamper,
    "steer": Steer,
    "equivocate": Equivocate,
    "bad-deal": BadDeal,
    "bad-multiply": BadMultiply,
    "withhold": Withhold,
    "garbage": Garbage,
    "nonsense": Nonsense,
    "replay": Replay,
    "false-accuse": FalseAccuse,
    "out-of-range": OutOfRange,
    "skip-noise": SkipNoise,
    "random": Mixture,
}


def strategy_class(plot: Plot) -> type[Strategy]:
    found = STRATEGIES[plot.name] if plot.source is None else plot.source.load()
    if not (isinstance(found, type) and issubclass(found, Strategy)):
        raise InputError(
            f"adversary.strategy: {plot.name} must be a subclass of blindsum.Strategy."
        )
    return found
