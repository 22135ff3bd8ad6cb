"""What every drawing of a sweep has in common."""

COLOURS = {
    ".": "#cfe8dc",
    "o": "#f5e9a8",
    "A": "#a9cdec",
    "L": "#f2b45c",
    "W": "#e98a6b",
    "X": "#c98bb0",
    "-": "#ececec",
}
LINES = {"n/2": 2, "n/3": 3}


def line_height(parties: int, divisor: int) -> float:
    """Just below the smallest coalition that reaches the fraction."""
    return -(-parties // divisor) - 0.5
