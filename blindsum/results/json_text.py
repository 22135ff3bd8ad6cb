"""JSON in which a large amount keeps its cents."""

import dataclasses
import json
import re
import secrets
from collections.abc import Mapping
from decimal import Decimal

import numpy as np


def to_json(document: object) -> str:
    """json.dumps writes a Decimal only as a float or a string, so mark each and unquote it."""
    mark = secrets.token_hex(16)

    def plain(value: object) -> object:
        if isinstance(value, Decimal):
            return f"{mark}{value:f}"
        if isinstance(value, Mapping):
            if dataclasses.is_dataclass(value):
                return {key: getattr(value, key) for key in value}
            return dict(value)
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        raise TypeError(f"a {type(value).__name__} has no JSON form")

    return re.sub(f'"{mark}([^"]*)"', r"\1", json.dumps(document, default=plain, allow_nan=False))
