"""Writes the `blindsum run` that repeats one run of a sweep, for a POSIX shell."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from blindsum.lab.resizing import SIZED_KEYS
from blindsum.scenario.workloads import Scenario
from blindsum.simulator.roles import Adversary
from protocol.core.parameters import Parameters


@dataclass(frozen=True)
class Invocation:
    """The scenario and each --set, as the user typed them."""

    name: str
    settings: Sequence[str] = ()


def repeat_command(
    typed: Invocation,
    scenario: Scenario,
    params: Parameters,
    adversary: Adversary,
    seed: int,
    *,
    quick: bool,
) -> str:
    corrupt = ",".join(_toml_string(params.names[me]) for me in adversary.corrupt)
    keys = {"protocol.name": _setting(params.protocol)}
    if scenario.keys.protocol.allow_unsafe:
        keys |= {"protocol.allow_unsafe": "true", "protocol.threshold": str(params.threshold)}
    if scenario.compared:
        keys["release.compare"] = "[]"
    keys |= {"adversary.corrupt": f"[{corrupt}]", "adversary.strategy": _setting(adversary.name)}
    replaced = keys.keys() | SIZED_KEYS.keys()
    settings = [it for it in typed.settings if it.partition("=")[0].strip() not in replaced]
    settings += [f"{key}={value}" for key, value in keys.items()]
    words = [
        *("blindsum", "run", f"./{typed.name}" if typed.name.startswith("-") else typed.name),
        *("--broker", "memory", "--seed", str(seed), "--parties", str(params.n)),
        *(word for setting in settings for word in ("--set", setting)),
        *(["--quick"] if quick else []),
    ]
    return " ".join(map(_quoted, words))


def _setting(text: str) -> str:
    return text if re.fullmatch(r"[a-z][\w.:-]*", text) else _toml_string(text)


def _toml_string(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in escaped) + '"'


def _quoted(word: str) -> str:
    """A CSV file would put a quote of its own into `;=`, and so end ours. The shell drops `''`."""
    return re.sub(r"(?<=[;\t\r\n])", "''", shlex.quote(word))
