"""Write six invented employers' payroll exports for two years, and the clean table they hide.

The workbook needs openpyxl.
"""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from random import Random
from typing import NamedTuple

from openpyxl import Workbook

HERE = Path(__file__).parent
STAFF = 350
Row = Sequence[object]


class Person(NamedTuple):
    number: int
    woman: bool
    hired: date
    # A multiple of 780, so that it divides into hours, months and quarters to the cent.
    base: int
    bonus: int
    full_time: bool


def staff(employer: str, year: int) -> list[Person]:
    rng, people = Random(f"{employer} {year}"), []
    for number in range(1001, 1001 + STAFF):
        woman, days = rng.random() < 0.5, int(rng.triangular(0, 9000, 0))
        level = 58_000 + 3 * days - woman * (9000 if year == 2026 else 4000)
        base = 780 * round(min(170_000, max(24_000, rng.lognormvariate(0, 0.25) * level)) / 780)
        bonus = rng.choice([0, 0, 500 * rng.randrange(1, 12)]) if employer == "bank" else 0
        full_time = employer != "market" or rng.random() < 0.7
        people.append(
            Person(number, woman, date(year, 1, 1) - timedelta(days), base, bonus, full_time)
        )
    return people


def bakery(people: list[Person], year: int) -> Iterator[Row]:
    yield "Employee no", "Sex", "Hire date", "Hourly rate", "Weekly hours"
    for it in people:
        hours = Decimal("37.5") if it.number % 3 else Decimal(30)
        rate = f"${it.base / hours / 52:.2f}"
        yield it.number, "F" if it.woman else "M", f"{it.hired:%m/%d/%Y}", rate, hours


def clinic(people: list[Person], year: int) -> Iterator[Row]:
    yield from [[f"Payroll, December {year}"], [], ["Staff ID", "Gender", "Start", "Monthly pay"]]
    for it in people:
        gender = "Female" if it.woman else "Male"
        yield f"C{it.number}", gender, f"{it.hired:%d %b %Y}", f"{it.base / 12:,.2f}"
    yield "Total", "", "", f"{sum(it.base for it in people) / 12:,.2f}"


def transit(people: list[Person], year: int) -> Iterator[Row]:
    yield "Quarter", "Badge no", "gender", "Hired", "Gross"
    for quarter in range(1, 5):
        for it in people:
            gross = it.base / 4 + (120.25 if quarter % 2 else -120.25)
            yield f"Q{quarter}", it.number, "women" if it.woman else "men", it.hired, f"{gross:.2f}"


def market(people: list[Person], year: int) -> Iterator[Row]:
    yield "id", "gender", "Status", "Hired", "salary"
    for it in people:
        status, pay = ("FT", it.base) if it.full_time else ("PT", "varies")
        yield it.number, "women" if it.woman else "men", status, it.hired, pay


def bank(people: list[Person], year: int) -> Iterator[Row]:
    yield "Employee ID", "Gender code", "Joined", "Base", "Bonus"
    for it in people:
        yield it.number, 2 if it.woman else 1, it.hired, it.base, it.bonus or None


def werk(people: list[Person], year: int) -> Iterator[Row]:
    yield "Personalnummer", "Geschlecht", "Eintritt", "Jahresbezüge"
    for it in people:
        pay = f"{it.base:,},00".replace(",", ".", 1)
        yield it.number, "weiblich" if it.woman else "männlich", f"{it.hired:%d.%m.%Y}", pay


def write_csv(
    name: str, rows: Iterable[Row], delimiter: str = ",", encoding: str = "utf-8"
) -> None:
    with (HERE / f"{name}.csv").open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(rows)


def write_xlsx(name: str, rows: Iterable[Row]) -> None:
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Staff")
    for row in rows:
        sheet.append(list(row))
    book.save(HERE / f"{name}.xlsx")


def main() -> None:
    writers: dict[str, Callable[[str, Iterable[Row]], None]] = {
        "bank": write_xlsx,
        "werk": lambda name, rows: write_csv(name, rows, ";", "cp1252"),
    }
    for year in 2026, 2027:
        clean: list[Row] = [("salary", "gender", "tenure")]
        for export in bakery, clinic, transit, market, bank, werk:
            name = export.__name__
            people = staff(name, year)
            writers.get(name, write_csv)(f"{name}-{year}", export(people, year))
            clean += [
                (it.base + it.bonus, "women" if it.woman else "men", year - it.hired.year)
                for it in people
                if it.full_time
            ]
        if year == 2026:
            write_csv("clean-2026", clean)


if __name__ == "__main__":
    main()
