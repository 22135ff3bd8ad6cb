"""JSON in which a large amount keeps its cents."""

import json
from collections.abc import Mapping
from decimal import Decimal

import numpy as np


def to_json(value: object) -> str:
    """Like json.dumps, which can write a Decimal only by way of a float or a string."""
    if isinstance(value, np.ndarray | np.generic):
        return to_json(value.tolist())
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, Mapping):
        pairs = (f"{json.dumps(str(key))}: {to_json(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(to_json, value))}]"
    return json.dumps(value, allow_nan=False)
