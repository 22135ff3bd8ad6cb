"""The page for the public. It is given no exact answer of a simulator's, and no message."""

from blindsum.render.html.page import page
from blindsum.render.public import trust
from blindsum.render.public.findings import finding_of
from blindsum.render.text.terms import WEAK_EPSILON
from blindsum.results.asked import query_record, sampled
from blindsum.results.budgets import is_about_a_ledger
from blindsum.results.doubts import doubts_about
from blindsum.results.figures import figure
from blindsum.results.saved import Saved
from parties.workloads.study import Study

_UNCHECKED = (
    "The signatures were not checked for this page, so nothing vouches for its figures yet."
)


def public_page(saved: Saved, verified: Study | None) -> tuple[str, list[str]]:
    """Return it, with warnings for its publisher. `verified` is the study that the result fits."""
    notes = [it for it in saved.warnings if not is_about_a_ledger(it)]
    promises = trust.in_the_protocols_words(saved)
    if verified is not None:
        # No signature covers a result's warnings, and an early result has no record of its queries.
        saved = saved.model_copy(update={"records": list(map(query_record, verified.plan.queries))})
        notes, promises = verified.cautions(), list(verified.promises().values())
    doubts = list(doubts_about(saved))
    if (epsilon := saved.privacy.epsilon) is not None and epsilon > WEAK_EPSILON:
        doubts.append(f"At ε = {figure(epsilon)}, the noise promises a person little protection.")
    unchecked = saved.signed is not None and verified is None
    samples = sampled(saved.records)
    findings = [
        finding_of(query, saved.mode.private or name in samples, saved.clamped_in(query))
        for name, query in saved.queries.items()
    ]
    html = page(
        "public.html",
        title=saved.title,
        doubts=[*doubts, _UNCHECKED] if unchecked else doubts,
        simulated=saved.simulation is not None,
        signed=saved.signed,
        verified=verified is not None,
        noisy=saved.mode.private,
        sampled=bool(samples),
        findings=findings,
        notes=notes,
        privacy=list(trust.what_epsilon_means(saved)),
        took_part=list(trust.who_took_part(saved, verified is not None)),
        trusted=trust.who_was_trusted(saved),
        method=f"Protocol {saved.scheme.name}, mode {saved.mode.name}."
        if saved.scheme.has_shares
        else f"A protocol of the author's own, mode {saved.mode.name}.",
        promises=promises,
    )
    warnings = [*doubts, f"{_UNCHECKED} Add --study FILE."] if unchecked else doubts
    warnings += [
        f'The page has no room for the last {it.left_out:,} rows of "{it.name}".'
        for it in findings
        if it.left_out
    ]
    if saved.simulation is not None:
        warnings.append(
            "A simulation's JSON holds the exact answers. Publish the page, and not that."
        )
        warnings += [f"Not on the page: {it}" for it in saved.simulation.warnings]
    return html, warnings
