"""A party's task in a study. It stands apart, so that the party's process imports little."""

from blindsum.simulator.noting import entered
from parties.consent import Account
from parties.party import give_input, take_part
from parties.study import Study
from protocol import field
from protocol.engine import Engine
from release.columns import Integers


async def play_part(
    engine: Engine, study: Study, vector: Integers, account: Account | None
) -> object:
    vector = field.decode(entered(engine.rng, field.encode(vector)))
    play = give_input if engine.me in engine.terms.outsiders else take_part
    return await play(engine, study, vector, account)
