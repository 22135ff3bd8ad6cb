"""The last checks before a view counts as wholly analysed: random probes miss rare inputs."""

import numpy as np
from numpy.typing import NDArray

from blindsum.lab.layout import Flags
from blindsum.lab.probing import Model
from blindsum.lab.replay import Source
from blindsum.lab.views import Sights
from blindsum.simulator.roles import RunRecord
from protocol.core.randomness import Randomness


class _Extreme(Randomness):
    """Samples an input at one end of its range."""

    def __init__(self, highest: bool) -> None:
        super().__init__()
        self._highest = highest

    def below(self, bounds: int | NDArray[np.int64], count: int) -> NDArray[np.int64]:
        return np.full(count, (bounds - 1) * self._highest, dtype=np.int64)


def holds_at_the_bounds(model: Model) -> tuple[Flags, bool]:
    """Return the rows that fit the model there, and whether the same messages were sent."""
    inputs = {it: stream for it, stream in model.base.streams.items() if it.kind == "input"}
    traces = [
        model.replay.run({it: stream.sample(end) for it, stream in inputs.items()}, "bounds")
        for end in map(_Extreme, (False, True))
    ]
    return model.confirmed(traces), all(map(model.is_regular, traces))


def holds_in(model: Model, run_record: RunRecord, view: Sights) -> Flags:
    """Return the rows of the real view that the model predicts. This needs the truth."""
    values = {}
    for me, report in run_record.reports.items():
        for name, value in report.journal.items():
            if (stream := model.base.streams.get(source := Source(me, *name))) is not None:
                size = stream.values.size
                values[source] = (
                    Randomness().expand(value, size) if isinstance(value, bytes) else value
                )
    vector, present = model.layout.read(view)
    # Signatures and digests rest on keys, which a replay does not share with the real run.
    return np.asarray(present & ((vector == model.predict(values)) | model.layout.opaque))
