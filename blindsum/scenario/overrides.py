"""Changes keys of a scenario before it is checked, as --set does."""

from collections.abc import Iterable
from typing import Any

from blindsum.scenario.bounded_toml import MAX_DOTS, loads
from blindsum.scenario.errors import suggestion
from protocol.core.errors import InputError


def parse_settings(settings: Iterable[str]) -> dict[str, object]:
    """Read KEY=VALUE pairs. A value is TOML where it can be, and otherwise plain text."""
    overrides: dict[str, object] = {}
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not (equals and key.strip()):
            raise InputError(f"--set {setting}: write KEY=VALUE, as in release.epsilon=0.5.")
        try:
            overrides[key.strip()] = loads(f"v = {text}")["v"]
        except ValueError:
            overrides[key.strip()] = text
    return overrides


def override(document: dict[str, Any], key: str, value: object) -> None:
    """Set a dotted key. A party or a query is picked by its name: party.north.data."""
    *sections, last = _split(key)
    node: Any = document
    for section in sections:
        if isinstance(node, list):
            named = {str(entry.get("name")): entry for entry in node if isinstance(entry, dict)}
            if section not in named:
                raise InputError(f'{key}: none is named "{section}". {suggestion(section, named)}')
            node = named[section]
        elif isinstance(node, dict):
            node = node.setdefault(section, {})
    if not isinstance(node, dict):
        raise InputError(f"{key}: no such key. Name one like release.epsilon or query.NAME.by.")
    node[last] = list(value) if isinstance(value, tuple) else value


def _split(key: str) -> list[str]:
    if '"' not in key:
        if key.count(".") > MAX_DOTS:
            raise InputError(f"{key[:40]}…: too many dots. Name a key like release.epsilon.")
        return key.split(".")
    try:
        node = loads(f"{key} = 0")
    except ValueError:
        raise InputError(
            f'{key[:200]}: not a key. Quote whole names, as in columns."a.b".bounds.'
        ) from None
    names = []
    while isinstance(node, dict):
        [(name, node)] = node.items()
        names.append(name)
    return names
