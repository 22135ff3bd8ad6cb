"""The numbers of a run, set out so that a student can check them by hand."""

from collections.abc import Mapping, Sequence
from typing import Any

from blindsum.render.text.terminal import Terminal
from parties.workloads.study import Study
from protocol.core.field import HALF, P

_MASKS = (
    "Party i holds S_i, sends each other party j a random mask R_ij (as a seed), and then reveals "
    "only X_i = S_i − Σ_j R_ij + Σ_j R_ji. Every mask is added once and subtracted once, so the X_i "
    "add up to the total."
)
_SHARES = (
    "Party i picks a random polynomial f_i of degree {t} with f_i(0) = S_i, and gives the j-th party "
    "f_i(j). Each party adds up the included shares in its column, and reveals only that sum, F(j). "
    "The sums lie on F = Σ f_i, so F(0) is the total."
)


def show_explanation(out: Terminal, cells: Sequence[Mapping[str, Any]], study: Study) -> None:
    out.heading("How this run went")
    additive = study.scheme.sharing == "additive"
    out.paragraph(
        f"All arithmetic is modulo p = 2^61 − 1 = {P}. "
        + (_MASKS if additive else _SHARES.format(t=study.params.threshold))
    )
    if note := study.mode.explained:
        out.paragraph(note)
    for cell in cells:
        group = "".join(f", {name} = {label}" for name, label in cell["group"].items())
        unit = f", in steps of 10^-{cell['decimals']}" if cell["decimals"] else ""
        out.heading(f"{cell['query']}: the {cell['component']}{group}{unit}")
        (_show_masks if additive else _show_shares)(out, cell)
    if study.plan.size > len(cells):
        out.line()
        out.line(f"These are {len(cells)} of {study.plan.size:,} totals.")


def _show_masks(out: Terminal, cell: Mapping[str, Any]) -> None:
    names = list(cell["inputs"])
    out.table(
        ["i", "S_i", *(f"R_i,{name}" for name in names), "X_i"],
        (
            [
                *(name, str(cell["inputs"][name])),
                *(str(cell["sent"][name].get(to, "")) for to in names),
                str(cell["opened"].get(name, "")),
            ]
            for name in names
        ),
        labels=1,
    )
    plain = sum(cell["opened"].values())
    out.line(f" Σ X_i = {plain} = {(plain + HALF) // P} × p + {cell['total']}")
    out.line(f" Σ S_i = {sum(cell['inputs'].values())}")


def _show_shares(out: Terminal, cell: Mapping[str, Any]) -> None:
    names = list(cell["inputs"])
    rows = [
        [name, str(cell["inputs"][name]), *(str(cell["sent"][name].get(to, "")) for to in names)]
        for name in names
    ]
    rows.append(["F", str(cell["total"]), *(str(cell["opened"].get(name, "")) for name in names)])
    out.table(
        ["i", "S_i", *(f"f_i({j}), to {to}" for j, to in enumerate(names, 1))], rows, labels=1
    )
