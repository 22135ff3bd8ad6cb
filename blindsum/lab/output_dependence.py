"""Shows that some rows, such as a signature on the release, depend on that release alone."""

from blindsum.lab.layout import Flags
from blindsum.lab.probing import Model
from blindsum.lab.views import PUBLIC, Values
from protocol.core.field import P


def follows_from_release(model: Model, runs: int) -> Flags:
    """Return the bytes that never move when everything changes but the public release."""
    layout = model.layout
    public = layout.flags([place for place in layout.rows if place.holder == PUBLIC])
    steady: Flags = layout.opaque & ~model.linear & (public.any() and model.linear[public].all())
    for attempt in range(runs):
        if not steady.any():
            break
        trace = model.replay.run(_with_same_outputs(model, public, attempt), ("steady", attempt))
        same = layout.read(trace.sights)[0] == model.origin
        steady &= same & same[public].all()
    return steady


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
