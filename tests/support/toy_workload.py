"""A show of hands: the exact number of parties whose `vote` is 1, for a scenario with no queries."""

from dataclasses import dataclass

import numpy as np

from blindsum.scenario.parameters import build_study
from blindsum.scenario.workloads import Scenario
from parties.workloads.workload import DataSource, Finished, Workload
from protocol.core import field


@dataclass(frozen=True)
class ShowOfHands(Workload):
    def prepare(self, source, params, place):
        return [np.array([source.content["vote"]])], []

    async def run(self, engine, mine):
        total = await engine.open(await engine.total(field.encode(mine)))
        ending = await engine.finish()
        return Finished(engine.checked, ending, field.decode(total))

    def ideal(self, inputs, included):
        return sum(inputs[party] for party in included)


def show_of_hands(path, keys, frames):
    if keys.query or keys.program:
        return None
    study = build_study(keys.protocol, path.parent, ShowOfHands(), [it.name for it in keys.party])
    return Scenario(path, keys, study, [DataSource((it.name,), it.values) for it in keys.party])
