"""Reads TOML, but no key of very many parts: tomllib's memory grows with the square of those."""

import re
import tomllib
from decimal import Decimal
from typing import Any

MAX_DOTS = 32
# Every closing quote is optional, so that no text is scanned twice.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{0,5}'
    r"|'''(?:[^']++|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'[^'\n]*+'?"
    r"|#.*"
)
# Outside strings, a value has at most one dot.
_LONG_KEY = re.compile(rf"(?:\.[\w \t-]*+){{{MAX_DOTS + 1}}}")


def loads(text: str) -> dict[str, Any]:
    """Raises ValueError."""
    bare = _STRING_OR_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    if key := _LONG_KEY.search(bare):
        line = bare.count("\n", 0, key.start()) + 1
        raise ValueError(f"A key has more than {MAX_DOTS} dots (at line {line})")
    try:
        return tomllib.loads(text, parse_float=Decimal)
    except (ArithmeticError, RecursionError) as error:
        raise ValueError(error) from None
