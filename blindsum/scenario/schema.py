"""The keys of a scenario file, and the type of each."""

import re
from collections.abc import Collection
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from parties.table.source import COMBINATIONS
from protocol.core.errors import InputError
from protocol.core.parameters import listed
from release.modes import MODES
from release.noise import NOISES
from release.noise.noise import DELTA_RANGE, MOST_DELTA, Noise
from release.statistics import STATISTICS
from release.statistics.columns import MAX_DECIMALS

MAX_CONTRIBUTORS = 100_000
MAX_KEYS, MAX_LINKED_ROWS = 8, 1_000_000
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def _number(value: object) -> Decimal:
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        raise ValueError("it must be a number like 0.5 or 52_000, written without quotes")
    number = Decimal(str(value))
    if not number.is_finite() or (number and abs(number.adjusted()) > 100):
        raise ValueError("it must be a finite number of ordinary size")
    return number


def _shares(value: object) -> Decimal | list[Decimal]:
    shares = list(map(_number, value if isinstance(value, list) else [value]))
    if not all(0 < it < 1 for it in shares):
        raise ValueError("it must be greater than 0 and less than 1")
    return shares if isinstance(value, list) else shares[0]


def _delta(value: Decimal) -> Decimal:
    if not 0 < value <= MOST_DELTA:
        raise ValueError(DELTA_RANGE)
    return value


def _label(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    text = str(value).strip() if isinstance(value, str | int | Decimal) else ""
    if not 0 < len(text) <= 200 or _CONTROL.search(text):
        raise ValueError("it must be one line of text, of 1 to 200 characters")
    return text


def _formula(value: object) -> str:
    # It may run over several lines, and is shown on one.
    text = re.sub(r"\s*[\r\n\t]\s*", " ", value.strip()) if isinstance(value, str) else ""
    if not text or _CONTROL.search(text):
        raise ValueError("it must be an expression in quotes, like 'hours * 52'")
    return text


def _list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _one_of(registry: Collection[str]) -> BeforeValidator:
    def known(value: object) -> object:
        if not (isinstance(value, str) and value in registry):
            raise ValueError(f"it must be {listed(map(repr, registry), 'or')}")
        return value

    return BeforeValidator(known)


ModeName = Annotated[str, _one_of(MODES)]
Numeric = Annotated[Decimal, BeforeValidator(_number)]
Positive = Annotated[Numeric, Field(gt=0)]
Label = Annotated[str, BeforeValidator(_label)]
FormulaText = Annotated[str, BeforeValidator(_formula)]
Labels = Annotated[list[Label], BeforeValidator(_list)]
KeyParts = Annotated[list[FormulaText], BeforeValidator(_list), Field(min_length=1, max_length=16)]
Spellings = Annotated[list[Label], BeforeValidator(lambda it: it if isinstance(it, list) else [it])]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


class ColumnKeys(Section):
    bounds: Annotated[list[Numeric], Field(min_length=2, max_length=2)] | None = None
    decimals: Annotated[int, Field(ge=0, le=MAX_DECIMALS)] = 0
    bins: Annotated[list[Numeric], Field(min_length=2)] | None = None
    unit: Label | None = None
    categories: Annotated[list[Label], Field(min_length=1)] | None = None
    otherwise: Label | None = None
    formula: FormulaText | None = None


class FileKeys(Section):
    decimal: Literal[".", ","] | None = None
    keep_totals: bool = False
    sheet: Label | None = None
    headers: dict[str, Label] = Field(default_factory=dict)
    spellings: dict[str, dict[str, Spellings]] = Field(default_factory=dict)
    missing: dict[str, Spellings] = Field(default_factory=dict)
    formulas: dict[str, FormulaText] = Field(default_factory=dict)
    where: FormulaText | None = None
    person_id: Label | None = None
    combine: dict[str, Annotated[str, _one_of(COMBINATIONS)]] = Field(default_factory=dict)


class PartyKeys(FileKeys):
    name: Label
    data: str | None = None
    values: dict[str, Any] | None = None
    input: Any = None
    computes: bool = True
    key: str | None = None
    person: bool = False
    max_rows: Annotated[int, Field(ge=0)] | None = None
    holds: Labels | None = None


class SplitKeys(FileKeys):
    data: str | None = None
    parties: Annotated[int, Field(ge=2, le=MAX_CONTRIBUTORS)]
    committee: Annotated[int, Field(ge=2)] | None = None


class LinkKeys(Section):
    keys: Annotated[list[KeyParts], Field(min_length=1, max_length=MAX_KEYS)]
    rows: Annotated[int, Field(ge=1, le=MAX_LINKED_ROWS)]
    truth: Label | None = None


class CuratorKeys(Section):
    key: str


class ProtocolKeys(Section):
    name: Label = "additive"
    threshold: Annotated[int, Field(ge=1)] | None = None
    min_parties: Annotated[int, Field(ge=2)] | None = None
    timeout: Annotated[Positive, Field(le=86_400)] = Decimal(10)
    deadline: Annotated[Positive, Field(le=31 * 86_400)] | None = None
    allow_unsafe: bool = False


class ReleaseKeys(Section):
    mode: ModeName = "curator"
    noise: Annotated[str, _one_of(NOISES)] = "laplace"
    epsilon: Positive | None = None
    delta: Annotated[Numeric, AfterValidator(_delta)] | None = None
    budget: Positive | None = None
    complete: bool = False
    consistent: bool = False
    compare: list[ModeName] = Field(default_factory=list)
    rows_per_person: Annotated[int, Field(ge=1, le=1_000_000)] = 1
    max_rows: Annotated[int, Field(ge=1)] = 10_000_000

    def noise_at_delta(self, name: str | None = None) -> Noise:
        noise = NOISES[name or self.noise]
        return noise if self.delta is None else noise.at(Fraction(self.delta))

    def check_delta(self) -> None:
        if (noise := NOISES[self.noise]).takes_delta and self.epsilon and self.delta is None:
            raise InputError(
                f"release.delta: this key is missing, and {noise.title} noise needs it. Add delta = "
                "1e-6 under [release], or less: it should be well under 1 ÷ the number of people."
            )


class QueryKeys(Section):
    name: Label
    statistic: Annotated[str, _one_of(STATISTICS)]
    column: Label | None = None
    per: Label | None = None
    on: Annotated[Labels, Field(min_length=1)] | None = None
    decision: Label | None = None
    outcome: Label | None = None
    score: Label | None = None
    reference: Annotated[dict[str, Label], Field(min_length=1)] | None = None
    q: Annotated[Decimal | list[Decimal] | None, BeforeValidator(_shares)] = None
    interval: bool = True
    sampling: bool = False
    survey_weight: Label | None = None
    population: str | None = None
    grid: Positive | None = None
    by: Labels = Field(default_factory=list)
    where: FormulaText | None = None
    weight: Positive = Decimal(1)


def _when(value: object) -> object:
    if value in ("before-input", "during-input", "after-input") or (
        type(value) is int and value > 0
    ):
        return value
    raise ValueError(
        'it must be "before-input", "during-input", "after-input" or a message\'s number'
    )


def _strategy(value: object) -> object:
    return value if isinstance(value, type) else _label(value)


class AdversaryKeys(Section):
    corrupt: Annotated[Labels, Field(min_length=1)]
    strategy: Annotated[str | type, BeforeValidator(_strategy)] = "observe"
    when: Annotated[str | int, BeforeValidator(_when)] = "after-input"
    target: Numeric | None = None
    seed: int | None = None
    effort: Annotated[Numeric, Field(ge=0, le=1000)] = Decimal(1)


class ScenarioKeys(Section):
    title: Label | None = None
    label: Label | None = None
    curator: CuratorKeys | None = None
    program: str | None = None
    adversary: AdversaryKeys | None = None
    columns: dict[str, ColumnKeys] = Field(default_factory=dict)
    party: Annotated[list[PartyKeys], Field(max_length=MAX_CONTRIBUTORS)] = Field(
        default_factory=list
    )
    split: SplitKeys | None = None
    protocol: ProtocolKeys = Field(default_factory=ProtocolKeys)
    release: ReleaseKeys = Field(default_factory=ReleaseKeys)
    query: list[QueryKeys] = Field(default_factory=list)
    link: LinkKeys | None = None

    @property
    def is_vertical(self) -> bool:
        """Whether its parties hold different columns."""
        return any(party.holds is not None for party in self.party)

    def has_no_table(self, party: PartyKeys) -> bool:
        """Whether it only helps to join or to link the others'."""
        return party.holds is None if self.is_vertical else party.max_rows == 0
