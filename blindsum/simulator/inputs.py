"""Reads every party's data, as only a simulator may."""

from typing import Any

from blindsum.scenario.workloads import Scenario
from blindsum.simulator.progress import QUIET, Progress


def read_inputs(scenario: Scenario, progress: Progress = QUIET) -> tuple[list[Any], list[str]]:
    """Return each party's input, and the warnings that are for the data's owners alone."""
    workload, params = scenario.study.workload, scenario.study.params
    inputs, warnings = [], []
    for number, source in enumerate(scenario.sources, 1):
        progress.doing(f"Reading the data, {number:,} of {len(scenario.sources):,}")
        its_inputs, its_warnings = workload.prepare(source, params, scenario.path)
        inputs += its_inputs
        warnings += its_warnings
    workload.check_inputs(params, inputs, scenario.path)
    return inputs, warnings
