"""Parse numbers as people write them, exactly."""

import re
from typing import NamedTuple

from parties.table.source import Mark
from release.statistics.columns import MAX_STEPS

MAX_LENGTH = 400
# In steps. A change smaller than this is not counted as rounding.
NOISE = 1e-8
_CURRENCY = (
    r"(?:us|[acrs]|ca|au|nz|hk)?\$|[£¥\u20a0-\u20bf]|(?:kr|s?fr|rs)\.?|zł|kč"
    r"|usd|eur|gbp|chf|jpy|cny|inr|cad|aud|nzd|sek|nok|dkk|pln|czk|brl|mxn|zar"
)
_PLAIN_SIGNS = str.maketrans("−–\uff0d\uff0c\uff0e", "---,.")  # with the full-width ones
_NO_CENTS = re.compile(r"(?<=\d[.,])[-—]{1,2}(?=\)?$)")
_SIGNED_CURRENCY = re.compile(rf"^([-+(]?)\s*({_CURRENCY})\s*|\s*({_CURRENCY})(\)?)$")


def _grammar(mark: str, thousands: str) -> re.Pattern[str]:
    grouped = (
        rf"[1-9]\d{{0,2}}(?P<gap>[{thousands}'\u2019 \xa0\u2009\u202f])"
        r"(?:(?:\d{3}(?P=gap))*|(?:\d{2}(?P=gap))+)\d{3}"  # 1,234,567 or, in India, 12,34,567
    )
    return re.compile(
        rf"(?P<sign>[-+]?)(?=[{mark}]?\d)(?P<whole>\d*|{grouped})"
        rf"(?:[{mark}](?P<fraction>\d*))?(?:e(?P<exponent>[-+]?\d+))?"
    )


_GRAMMARS: dict[Mark, re.Pattern[str]] = {".": _grammar(".", ","), ",": _grammar(",", ".")}


class Numeral(NamedTuple):
    """The number digits × 10^exponent."""

    digits: int
    exponent: int
    currency: str

    def steps(self, decimals: int) -> int:
        """Count steps of 10^-decimals, rounding half to even. Huge values stop at MAX_STEPS."""
        # Past these limits the answer no longer changes, and 10**shift would take forever.
        shift = max(-MAX_LENGTH - 1, min(self.exponent + decimals, 19))
        scale: int = 10 ** abs(shift)
        steps = self.digits * scale if shift >= 0 else round(self.digits, shift) // scale
        return max(-MAX_STEPS, min(steps, MAX_STEPS))

    def is_rounded(self, decimals: int) -> bool:
        """Tell whether `steps` changes it by more than the last digits of a float would."""
        lost = min(-self.exponent - decimals, MAX_LENGTH + 9)
        rest = self.digits % 10**lost / 10**lost if lost > 0 else 0
        return NOISE <= rest <= 1 - NOISE


def parse(text: str, mark: Mark) -> Numeral | None:
    """Read `text` with `mark` before its decimals. Return None if it is no number that way."""
    text = text.strip().lower()
    if len(text) > MAX_LENGTH:
        return None
    currency = ""
    if not (match := _GRAMMARS[mark].fullmatch(text)):
        text, currency = _undress(text)
        if not (match := _GRAMMARS[mark].fullmatch(text)):
            return None
    sign, whole, gap, fraction, exponent = match.groups("")
    if gap and exponent:  # so 1.234e5 has only one reading
        return None
    digits = int(sign + whole.replace(gap, "") + fraction)
    return Numeral(digits, int(exponent or 0) - len(fraction), currency)


def marks_of(text: str) -> list[Mark]:
    """Return the decimal marks under which `text` is a number."""
    return [mark for mark in _GRAMMARS if parse(text, mark)]


def _undress(text: str) -> tuple[str, str]:
    """Take off the currency, and turn an accountant's (5) or 5- into -5."""
    text, currency = text.translate(_PLAIN_SIGNS), ""
    if match := _SIGNED_CURRENCY.search(text):
        opening, before, after, closing = match.groups("")
        text = opening + text[: match.start()] + text[match.end() :] + closing
        currency = before or after
    text = _NO_CENTS.sub("0", text)  # 500,- is a round amount, not a negative one
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1].strip()
    elif text.endswith("-"):
        text = "-" + text[:-1]
    return text, currency


def plain_pattern(mark: Mark | None, decimals: int) -> str:
    """Match the numbers that DuckDB's cast to DECIMAL(18, decimals) reads just as `parse` does."""
    return rf" *-?\d{{1,{17 - decimals}}}{_fraction(mark, decimals) if mark else ''} *"


def money_pattern(mark: Mark | None, decimals: int, currency: str) -> str:
    """Match the same once a currency sign and thousands separators are deleted."""
    number = rf"\d{{1,{17 - decimals}}}"
    if mark:
        groups = rf"(\{',' if mark == '.' else '.'}\d{{3}}){{1,{(14 - decimals) // 3}}}"
        number = rf"({number}|[1-9]\d{{0,2}}{groups}){_fraction(mark, decimals)}"
    if len(currency) != 1:
        return f" *-?{number} *"
    return f" *-?([{currency}]?{number}|{number} ?[{currency}]) *"


def rounded_pattern(mark: Mark, decimals: int) -> str:
    """Among the numbers that these patterns match, find those for which `is_rounded` holds."""
    return rf"[{mark}]\d{{{decimals}}}(0{{1,7}}[1-9]|[1-8]|9{{1,7}}([0-8]|\D|$))"


def _fraction(mark: Mark, decimals: int) -> str:
    """Match no tie, because the cast would round it away from zero."""
    not_a_tie = r"[0-46-9]\d{0,30}|50{0,15}[1-9]\d{0,15}"
    return rf"([{mark}](\d{{0,{decimals}}}|\d{{{decimals}}}({not_a_tie})))?"
