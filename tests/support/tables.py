"""One small payroll, and a way to read any table into tuples."""

from parties.table import Reading, TableSource, Tally, read_table
from release.statistics.columns import Category, Number

SALARY = Number("salary", -100_00, 300_000_00, 2)
CITY = Category("city", ("Oslo", "Zürich"))
PEOPLE = [(5200050, 1), (-700, 0), (120000, 0)]


def rows_of(table, columns=(SALARY, CITY), max_rows=10**6, **keys):
    """Return the rows as tuples, with None for a missing cell, and the tally."""
    tally = Tally()
    rows = [
        tuple(batch.values[c.name][i] if batch.present[c.name][i] else None for c in columns)
        for batch in read_table(TableSource(table, Reading(**keys)), columns, max_rows, tally)
        for i in range(batch.count)
    ]
    assert tally.rows == len(rows)
    return rows, tally
