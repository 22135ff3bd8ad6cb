"""What every drawing of a sweep has in common."""

COLOURS = {
    ".": "#8fd0b0",
    "~": "#dcefe4",
    "-": "#ececec",
    "?": "#b4b4b4",
    "o": "#f5e9a8",
    "A": "#a9cdec",
    "W": "#e98a6b",
    "L": "#f2b45c",
    "Y": "#b9a6e0",
    "X": "#d9668f",
}
LINES = {"n/2": 2, "n/3": 3}


def line_height(parties: int, divisor: int) -> float:
    """Just below the smallest coalition that reaches the fraction."""
    return -(-parties // divisor) - 0.5
