"""Shows that some rows, such as a signature on the release, depend on the outputs alone."""

import numpy as np

from blindsum.lab.layout import Flags
from blindsum.lab.probing import Model
from blindsum.lab.replay import Values
from protocol.field import P

# A row that gave away one fair bit would slip through with odds of 2^-_RUNS.
_RUNS = 16


def follows_from_outputs(model: Model, outputs: Flags, rows: Flags) -> Flags:
    """Return `rows` if none moves when everything changes but the outputs, and otherwise none."""
    if not outputs.any() or not model.linear[outputs].all() or not model.layout.opaque[rows].all():
        return np.zeros_like(rows)
    for attempt in range(_RUNS):
        trace = model.replay.run(_with_same_outputs(model, outputs, attempt), ("steady", attempt))
        if (model.layout.read(trace.sights)[0] != model.origin)[rows | outputs].any():
            return np.zeros_like(rows)
    return rows


def _with_same_outputs(model: Model, outputs: Flags, attempt: int) -> Values:
    """Draw everything afresh, then let noise make up the difference in each output."""
    values = {source: model.sample(source, "steady", attempt) for source in model.free}
    for it in (slopes.only(outputs) for slopes in model.slopes if slopes.source.kind == "noise"):
        predicted, noise = model.predict(values).tolist(), values[it.source]
        by_position = dict(zip(it.positions.tolist(), range(it.rows.size), strict=True))
        for position, at in by_position.items():
            gap = int(model.origin[it.rows[at]]) - predicted[it.rows[at]]
            noise[position] = (int(noise[position]) + gap * pow(int(it.slopes[at]), -1, P)) % P
    return values
