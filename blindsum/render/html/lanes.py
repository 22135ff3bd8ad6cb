"""Gives each role a lane of the diagram. Where there are too many, roles of one kind share a lane."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from parties.workloads.study import Study

# The page's script names each lane by one digit.
_MOST_LANES = 8


@dataclass(frozen=True)
class Lane:
    name: str
    roles: Sequence[int]
    corrupt: bool


def lanes_of(study: Study, corrupt: Collection[int], me: int | None = None) -> list[Lane]:
    """`me` always gets a lane of its own."""
    names, params = study.roles, study.params

    def lanes(roles: Sequence[int], room: int, kind: str) -> list[Lane]:
        roles = sorted(roles, key=lambda role: role != me)
        alone = len(roles) if len(roles) <= room else max(room - 1, me in roles)
        found = [Lane(names[it], [it], it in corrupt) for it in sorted(roles[:alone])]
        if rest := roles[alone:]:
            name = f"{len(rest):,} {'more ' * bool(alone)}{kind}"
            found.append(Lane(name if rest[1:] else names[rest[0]], rest, rest[0] in corrupt))
        return found

    def by_honesty(roles: range, room: int, kind: str) -> list[Lane]:
        if len(roles) <= room:
            return lanes(roles, room, kind)
        bad = lanes([it for it in roles if it in corrupt], room // 2, f"corrupt {kind}")
        return lanes([it for it in roles if it not in corrupt], room - len(bad), kind) + bad

    if len(names) <= _MOST_LANES:
        return lanes(range(len(names)), _MOST_LANES, "roles")
    apart = len(params.outsiders) <= 2 or any(it in params.outsiders for it in corrupt)
    others = by_honesty(params.outsiders, 1 + apart, "contributors")
    others += lanes(range(params.curator, len(names)), 1, "curators")
    room = _MOST_LANES - len(others)
    # Lanes that are shared need room for their longer names.
    return by_honesty(range(params.n), room if params.n <= room else room - 1, "parties") + others
