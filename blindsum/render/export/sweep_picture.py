"""A sweep as a map: a square for each cell, under the lines at one half and one third."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon, Rectangle

from blindsum.render.export.sweep_map import COLOURS, LINES, line_height
from blindsum.render.text.sweep import MARKS, Cell, grouped, mark, total

_DASHES: dict[int, Literal["-", "--"]] = {2: "-", 3: "--"}
_CORNER = "#444444"


def threshold_map(report: Mapping[str, Any]) -> Figure:
    protocols = grouped(report["cells"], "protocol")
    strategies = list(grouped(report["cells"], "strategy"))
    counts = sorted(grouped(report["cells"], "parties"))
    size = 2.7 * max(len(protocols), 2.4), 2.55 * len(strategies) + 1
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(len(strategies), len(protocols), squeeze=False, sharey=True)
    for column, (protocol, cells) in zip(panels.T, protocols.items(), strict=True):
        by_strategy = grouped(cells, "strategy")
        for panel, strategy in zip(column, strategies, strict=True):
            _draw(panel, by_strategy[strategy], counts)
            tried, possible = (total(by_strategy[strategy], it) for it in ("tried", "possible"))
            title = f"{protocol}, {strategy}\n{tried:,} of {possible:,} coalitions"
            panel.set_title(title, fontsize=9, parse_math=False)
    for panel in panels[-1]:
        panel.set_xlabel("parties")
    for panel in panels[:, 0]:
        panel.set_ylabel("corrupt")
    used = {mark(cell) for cell in report["cells"]}
    handles = [
        *(Patch(color=COLOURS[it], label=f"{it}  {MARKS[it]}") for it in MARKS if it in used),
        *(Line2D([], [], color="k", linestyle=_DASHES[by], label=it) for it, by in LINES.items()),
    ]
    if any(cell["tried"] < cell["possible"] for cell in report["cells"]):
        label = "only a sample of the coalitions"
        handles.append(Line2D([], [], color=_CORNER, marker=(3, 0, 75), ls="", label=label))
    figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return figure


def _draw(panel: Axes, cells: Sequence[Cell], counts: Sequence[int]) -> None:
    for cell in cells:
        x, y, sign = cell["parties"], cell["corrupt"], mark(cell)
        panel.add_patch(Rectangle((x - 0.46, y - 0.46), 0.92, 0.92, color=COLOURS[sign], lw=0))
        panel.text(x, y, sign.strip("."), ha="center", va="center", fontsize=7)
        if cell["tried"] < cell["possible"]:
            corner = [(x + 0.46, y + 0.46), (x + 0.22, y + 0.46), (x + 0.46, y + 0.22)]
            panel.add_patch(Polygon(corner, color=_CORNER, lw=0))
    edges = [counts[0] - 0.5, *(n + 0.5 for n in counts)]
    for divisor, dash in _DASHES.items():
        heights = [line_height(n, divisor) for n in counts]
        panel.stairs(heights, edges, baseline=None, color="k", linestyle=dash, linewidth=1.2)
    step = 1 + len(counts) // 12
    panel.set(xlim=(edges[0], edges[-1]), ylim=(0.4, counts[-1] - 0.5))
    panel.set(xticks=counts[::step], yticks=range(1, counts[-1], step))
    panel.spines[["top", "right"]].set_visible(False)
