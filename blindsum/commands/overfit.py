"""The `overfit` command."""

from typing import Annotated

import typer

from blindsum.commands.options import (
    AsJson,
    ReportFile,
    Seed,
    check_outputs,
    deliver,
    example,
    tell,
    write_report,
)
from blindsum.render.text.progress import progress


@example("blindsum overfit --report overfit.html")
def overfit(
    rows: Annotated[
        int, typer.Option(min=100, max=100_000, help="Rows in each of the three sets.")
    ] = 10_000,
    variables: Annotated[
        int, typer.Option(min=100, max=20_000, help="Variables to choose among.")
    ] = 10_000,
    repeats: Annotated[int, typer.Option(min=1, max=100, help="Runs to average over.")] = 20,
    epsilon: Annotated[float, typer.Option(help="The ε of the holdout on a small budget.")] = 1,
    seed: Seed = None,
    report: ReportFile = None,
    as_json: AsJson = False,
) -> None:
    """Overfit a holdout by asking it too much, then try again through Thresholdout."""
    check_outputs([], report)
    with progress("Analysing") as advance:
        from blindsum.holdout import experiment
        from blindsum.render.text.overfit import show_overfitting
        from protocol.core.randomness import Randomness

        rng = Randomness() if seed is None else Randomness.repeatable(seed)
        found = experiment.overfit(rows, variables, repeats, epsilon, rng, advance)

    def save_report() -> None:
        if report is not None:
            from blindsum.render.html.overfit_page import overfitting_page

            write_report(report, lambda: overfitting_page(found))

    deliver(save_report, lambda: tell(found, as_json, show_overfitting))
