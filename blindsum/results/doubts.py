"""What a saved result says against itself."""

from collections.abc import Iterator

from blindsum.results.saved import Saved


def doubts_about(saved: Saved) -> Iterator[str]:
    """Say, for any reader, why its figures may be wrong or may not be private."""
    simulation, signed, params = saved.simulation, saved.signed, saved.params
    if not saved.mode.private:
        yield (
            "These figures are exact, and have no privacy protection: someone who knows the other "
            "records can work out a person's own."
        )
    if saved.seeded:
        yield "This run was seeded, so it is not private: anyone who knows the seed can remove any noise."
    if not saved.scheme.holds(params):
        yield "The protocol of this run promises neither secrecy nor a right answer."
    if saved.scheme.survives_dropouts and not saved.checked:
        yield "Too few parties stayed to cross-check these figures, so a lie could have gone unseen."
    if signed is None and simulation is None:
        yield "No one signed this result, so it cannot be verified."
    if signed is not None and (count := len(signed.signatures)) < params.quorum:
        yield f"This result cannot be verified: it needs {params.quorum} signatures, and has {count}."
    if simulation is None:
        return
    if simulation.outcome != "correct":
        yield "The simulator could not confirm that these figures are right."
    if simulation.attack is not None and simulation.attack.acted:
        yield "This run was a test, in which some roles were made to cheat or fail."
    if simulation.leak in ("protocol", "output"):
        yield "In this run, a simulated attacker learnt something about the others' data."
