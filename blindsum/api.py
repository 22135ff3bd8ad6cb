"""The functions that `import blindsum` offers."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from blindsum.attacks.building import build_adversary
from blindsum.lab.experiment import Experiment, run_scenario
from blindsum.render.export.frames import frame_columns
from blindsum.render.export.synthetic_rows import Labelled, synthetic_columns
from blindsum.render.text.summary import summary
from blindsum.results.records import SimulatedOutcome
from blindsum.scenario.errors import validated
from blindsum.scenario.load import load_scenario
from blindsum.scenario.parameters import build_study
from blindsum.scenario.schema import ScenarioKeys
from parties.program.loading import ByValue
from parties.program.mpc import Mpc
from parties.workloads.program import Program
from protocol.core.errors import InputError


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Result(SimulatedOutcome):
    """What a run returns. Each part reads as attributes, or as the mapping that --json prints."""

    def to_pandas(self, *, synthetic: bool | str = False) -> Any:
        """Return the released rows, or a program's outputs, as a DataFrame. It needs pandas.

        With `synthetic`, return the synthetic rows instead: all of them, or those of the query
        that it names. Each column is an ordered categorical of its labels.
        """
        pandas = import_module("pandas")
        if synthetic:
            columns = self._synthetic(synthetic).items()
            return pandas.DataFrame(
                {name: pandas.Categorical(cells, labels, True) for name, (labels, cells) in columns}
            )
        # Beside a None, pandas would round a program's integers to floats.
        return pandas.DataFrame(frame_columns(self), dtype=None if self.outputs is None else object)

    def to_polars(self, *, synthetic: bool | str = False) -> Any:
        """Return the same as `to_pandas`, with an Enum for each synthetic column. It needs polars."""
        polars = import_module("polars")
        if synthetic:
            columns = self._synthetic(synthetic).items()
            return polars.DataFrame(
                [
                    polars.Series(name, cells, polars.Enum(labels))
                    for name, (labels, cells) in columns
                ]
            )
        return polars.DataFrame(frame_columns(self), strict=False)

    def _synthetic(self, which: bool | str) -> dict[str, Labelled]:
        return synthetic_columns(self, which if isinstance(which, str) else None)

    def __repr__(self) -> str:
        return summary(self)

    def _repr_html_(self) -> str:
        # Templates are slow to import, and only a notebook needs them.
        from blindsum.render.html.notebook import notebook_html

        return notebook_html(self)


def run(
    scenario: str | PathLike[str] | Mapping[str, object],
    *,
    data: Mapping[str, object] | None = None,
    broker: str = "embedded",
    overrides: Mapping[str, object] | None = None,
    seed: int | None = None,
    explain: bool = False,
    ledger: str | PathLike[str] | None = None,
) -> Result:
    """Run a scenario file or a built-in scenario, as `blindsum run` does.

    A dict with the keys of a scenario file will do too. Its paths start at the working folder.
    `data` maps a party's name, or "split", to a pandas or polars frame that stands in for its file.
    `overrides` maps dotted keys to values, as --set does. Bad input raises InputError. An abort
    does not raise: the result has `status == "aborted"` and a `reason`. With an adversary,
    `simulation.view` holds what the coalition saw.
    """
    loaded, folder = (
        load_scenario(scenario, overrides, data),
        None if ledger is None else Path(ledger),
    )
    return Result(**vars(run_scenario(loaded, broker, seed, explain, folder, keep_view=True)))


def simulate(
    program: Callable[[Mpc, Any], Awaitable[object]],
    inputs: Mapping[str, object],
    *,
    protocol: str = "shamir",
    broker: str = "embedded",
    threshold: int | None = None,
    min_parties: int | None = None,
    timeout: float = 10,
    allow_unsafe: bool = False,
    adversary: Mapping[str, object] | None = None,
    seed: int | None = None,
) -> Result:
    """Run `await program(mpc, mine)` at each party named in `inputs`, with its own input as `mine`.

    The keywords are those of a scenario's [protocol], and `adversary` holds those of [adversary].
    `outputs` in the result has what each honest party returned. A program that raises, or whose
    parties disagree, raises InputError. An abort does not raise. With an adversary,
    `simulation.view` holds what the coalition saw.
    """
    if not isinstance(inputs, Mapping) or not all(isinstance(name, str) for name in inputs):
        raise InputError('inputs: map each party\'s name to its input, as in {"ana": 1, "bo": 2}.')
    if not callable(program):
        raise InputError("program: pass the `async def` function itself, without calling it.")
    settings = {"name": protocol, "threshold": threshold, "min_parties": min_parties}
    keys = validated(
        ScenarioKeys,
        {
            "party": [{"name": name} for name in inputs],
            "protocol": {**settings, "timeout": timeout, "allow_unsafe": allow_unsafe},
            "adversary": dict(adversary) if isinstance(adversary, Mapping) else adversary,
        },
    )
    if ":" in protocol:
        raise InputError("protocol: a program needs a built-in one. Run your own from a scenario.")
    study = build_study(
        keys.protocol, Path(), Program(ByValue(program, "The program")), list(inputs)
    )
    attack = build_adversary(keys.adversary, study, Path(), seed)
    title, own = (
        getattr(program, "__name__", "program"),
        [ByValue(it, "An input") for it in inputs.values()],
    )
    experiment = Experiment(title, study, own, attack, broker, seed)
    result = experiment.run(rerun=attack is not None, keep_view=True)
    return Result(**vars(result))
