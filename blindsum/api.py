"""The functions that `import blindsum` offers."""

from collections.abc import Mapping
from os import PathLike

from blindsum.result import Result
from blindsum.scenario.load import load_scenario
from blindsum.study_run import run_study


def run(
    scenario: str | PathLike[str],
    *,
    broker: str = "embedded",
    overrides: Mapping[str, object] | None = None,
    seed: int | None = None,
    explain: bool = False,
) -> Result:
    """Run a scenario file or a built-in scenario, as `blindsum run` does.

    `overrides` maps dotted keys to values, as --set does. Bad input raises InputError. An abort
    does not raise: the result has `status == "aborted"` and a `reason`.
    """
    return run_study(load_scenario(scenario, overrides), broker, seed, explain)
