"""Read the Arrow schema that pandas and polars store in a Parquet file.

Only it tells a duration from an integer, and a timestamp's zone. DuckDB ignores it. It is a
FlatBuffers message, laid out by Arrow's Message.fbs and Schema.fbs.
"""

from base64 import b64decode
from typing import NamedTuple

_TIMESTAMP, _DURATION = 10, 18


class TimeType(NamedTuple):
    ticks: int  # in a second
    zone: str


def time_types(encoded: bytes) -> dict[str, TimeType]:
    """Return the type of each timestamp and duration, by its column's name."""
    data = b64decode(encoded).removeprefix(b"\xff" * 4)[4:]

    def number(at: int, size: int = 4) -> int:
        return int.from_bytes(data[at : at + size], "little", signed=size == 4)

    def follow(at: int) -> int:
        return at + number(at)

    def field(table: int, index: int) -> int:
        """Return where a table holds a field, or 0 if it has the default."""
        slots, slot = table - number(table), 4 + 2 * index
        offset = number(slots + slot, 2) if slot < number(slots, 2) else 0
        return offset and table + offset

    def text(at: int) -> str:
        return data[follow(at) + 4 : follow(at) + 4 + number(follow(at))].decode() if at else ""

    columns, found = follow(field(follow(field(follow(0), 2)), 1)), {}
    for column in map(follow, range(columns + 4, len(data), 4)[: number(columns)]):
        if data[field(column, 2)] in (_TIMESTAMP, _DURATION):
            details = follow(field(column, 3))
            unit = data[field(details, 0)] % 4 if field(details, 0) else 1
            found[text(field(column, 0))] = TimeType(1000**unit, text(field(details, 1)))
    return found
