"""A result's synthetic rows, for a reader."""

from collections.abc import Iterator
from statistics import fmean

from blindsum.render.text.terminal import Terminal
from blindsum.results.likeness import side_by_side
from blindsum.results.records import Outcome
from blindsum.results.synthetic import synthetic_tables
from parties.table.tally import counted
from release.statistics.synthesis.table import SyntheticTable

_FIRST_ROWS = 5
# Laplace noise grows with their number, and Gaussian noise with its root.
_MANY_PAIRS = 21


def show_synthetic(out: Terminal, result: Outcome) -> None:
    for query, table in synthetic_tables(result).items():
        out.heading(f"{query}: {counted(len(table.codes), 'synthetic row')}")
        out.paragraph(" ".join(_about(result, query, table)), indent=1)
        if len(table.codes):
            out.line()
            rows = zip(*table.columns(_FIRST_ROWS).values(), strict=True)
            names = table.source.names
            out.table(names, ([it or "" for it in row] for row in rows), len(names))
            out.paragraph(
                "These are the first. --synthetic FILE.csv writes them all. Every party gets the same "
                f"ones, with the fingerprint {table.fingerprint}.",
                indent=1,
            )


def _about(result: Outcome, query: str, table: SyntheticTable) -> Iterator[str]:
    if not len(table.codes):
        yield "The released number of rows is not above 0, so none was made."
        return
    pairs, noisy = len(table.source.counts), result.privacy.epsilon is not None
    which = f"all {pairs:,} pairs of columns" if pairs > 1 else "the two columns together"
    yield f"They are made up, to fit the {'noisy' if noisy else 'exact'} counts of {which}."
    if noisy and not table.clear:
        yield (
            "No dependence between columns stands out from the noise, so the rows show little or none, "
            "even if the real ones do."
        )
    elif noisy and len(table.clear) < pairs:
        yield (
            f"A dependence stands out from the noise in {counted(len(table.clear), 'pair')}. The rest "
            "mostly follow a tree of the strongest ones, and may seem less tied than they are."
        )
    if noisy and result.privacy.rho is None and pairs >= _MANY_PAIRS:
        yield 'With so many pairs, release.noise = "gaussian" would usually give closer rows.'
    if compared := side_by_side(result, query, table)[1]:
        yield (
            f"Only the simulator can tell that {fmean(it.distance for it in compared):.1%} of the rows "
            "would have to move for an average pair to match the real one (total variation), and "
            f"{compared[0].distance:.1%} for the worst, {' with '.join(compared[0].names)}."
        )
