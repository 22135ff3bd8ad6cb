"""Gathers views under two inputs with the same output, for the attack that tells them apart."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from blindsum.lab.distinguishing import SCORING_RUNS, Distinction, distinguish
from blindsum.lab.layout import Flags, ViewLayout
from blindsum.lab.probing import Model
from blindsum.lab.replay import Values
from blindsum.lab.views import Place, Sights
from protocol.core import field
from protocol.core.field import Elements


@dataclass(frozen=True)
class Comparison:
    runs: int
    # The true inputs, and the others.
    candidates: tuple[Values, Values]
    found: Distinction | None
    # What gives it away, unless that is a relation among several values.
    clue: Place | None


def compare_views(
    model: Model,
    view: Sights,
    corrupt: Collection[int],
    truth: Values,
    others: Iterable[Values],
    lessons: int,
) -> Comparison | None:
    """Return None if there are no other inputs to compare with."""
    senders = [role.me for role in model.replay.roles if role.me not in corrupt]
    links = [Place("amount", holder, sender=it) for holder in corrupt for it in senders]

    def with_amounts(sights: Sights) -> Sights:
        """That a message came at all, or was longer, can give an input away."""
        amounts: Counter[Place] = Counter()
        for place, part in sights.items():
            if place.kind == "message":
                whole = isinstance(part, bytes) or place in model.layout.seeds
                amounts[Place("amount", place.holder, sender=place.sender)] += 1 + (
                    0 if whole else np.size(part)
                )
        return sights | {link: field.element(amounts[link]) for link in links}

    layout = ViewLayout(with_amounts(model.base.sights), model.layout.seeds)
    real, seen = layout.read(with_amounts(view))
    # A place that this run left empty may be filled under other inputs.
    seen |= layout.flags(
        [it for it in layout.rows if it.kind == "message" and it.holder in corrupt]
    )

    def views(inputs: Values, side: object, count: int) -> Elements:
        traces = (model.replay.run(inputs, (side, k)) for k in range(count))
        return np.stack([layout.read(with_amounts(trace.sights))[0] for trace in traces])

    runs, other = SCORING_RUNS + lessons, None
    for candidate in others:
        if other is None:
            other, ours = candidate, views(truth, "true", runs)
            settled: Flags = seen & (ours == ours[0]).all(axis=0)
        # Best is one that moves a value which no random draw does.
        if (views(candidate, "glance", 1)[0] != ours[0])[settled].any():
            other = candidate
            break
    if other is None:
        return None
    found = distinguish(layout, seen, [ours, views(other, "other", runs)], real)
    clue = None if found is None or found.row is None else layout.place(found.row)
    return Comparison(2 * runs, (truth, other), found, clue)
