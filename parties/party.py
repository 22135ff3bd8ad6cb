"""One party's part in a study: from its vector to the released totals."""

from dataclasses import dataclass

from parties.curator import ask_curator
from parties.study import Study
from protocol import field
from protocol.engine import Ending, Engine
from release.columns import Integers
from release.limits import input_limits


@dataclass(frozen=True)
class Released:
    totals: Integers
    checked: bool
    ending: Ending


async def take_part(engine: Engine, study: Study, vector: Integers) -> Released:
    assert study.plan is not None
    share = await engine.total(field.encode(vector), input_limits(study.plan))
    if study.mode == "curator":
        totals = await ask_curator(engine, share)
    else:
        opened = await engine.open(share)
        assert opened is not None
        totals = opened
    ending = await engine.finish()
    return Released(field.decode(totals), engine.checked, ending)
