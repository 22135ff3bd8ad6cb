"""Applicants are matched to programmes, once with each side proposing. The lists are made up.

Each party learns only its own two matches. A real match would run one way, and so reveal less.
"""

import numpy as np

from blindsum import InputError, Mpc, Secret, stable_matching

# These are public. Every party that is not a programme is an applicant.
PLACES = {"city": 2, "coast": 1, "valley": 1}
MOST_APPLICATIONS = 2


async def residency(mpc: Mpc, ranking: list[str]) -> str:
    programmes = list(PLACES)
    applicants = [name for name in mpc.parties if name not in PLACES]
    others, most = (applicants, len(applicants))
    if mpc.name in applicants:
        others, most = programmes, MOST_APPLICATIONS
    # They go in counted from 1, so the zeros that stand for a party left out are an empty list.
    width = max(len(applicants), len(programmes))
    mine = [*numbered(ranking, others, most), *[0] * width][:width]
    shared = await mpc.share(mine, applicants + programmes, bounds=(0, width), shape=width)
    lists = mpc.stack(shared) - 1
    sides = lists[: len(applicants), :MOST_APPLICATIONS], lists[len(applicants) :]

    places = list(PLACES.values())
    both = [await stable_matching(mpc, *sides, places=places, reverse=it) for it in (False, True)]
    own = await own_matches(mpc, mpc.stack(both), applicants)
    first, second = (sorted(ranking.index(others[it]) for it in match) for match in own)
    return compared(ranking, first, second)


def numbered(ranking: list[str], others: list[str], most: int) -> list[int]:
    is_known = isinstance(ranking, list) and all(name in others for name in ranking)
    if not is_known or len(set(ranking)) < len(ranking) or len(ranking) > most:
        raise InputError(
            f"The input is not a ranking. List up to {most} of {', '.join(others)}: best first, each "
            "once, and with no ties."
        )
    return [others.index(name) + 1 for name in ranking]


async def own_matches(mpc: Mpc, both: Secret, applicants: list[str]) -> list[list[int]]:
    """Open to each party its partners in each matching, and return ours."""
    paired = await mpc.equal(both[..., None], np.arange(len(PLACES)))
    parts = {name: paired[:, at] for at, name in enumerate(applicants)}
    parts |= {name: paired[..., at] for at, name in enumerate(PLACES)}
    opened = {name: await mpc.open(part, to=[name]) for name, part in parts.items()}
    return [np.flatnonzero(row).tolist() for row in opened[mpc.name]]


def compared(ranking: list[str], first: list[int], second: list[int]) -> str:
    """Each match is given by its positions in our own ranking."""
    one, other = (
        " and ".join(f"{ranking[at]} (choice {at + 1})" for at in match) or "no match"
        for match in (first, second)
    )
    if first == second:
        return f"The same either way: {one}."
    if first < second:
        return f"Better when applicants propose: {one}, against {other}."
    return f"Better when programmes propose: {other}, against {one}."
