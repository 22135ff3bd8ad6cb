"""How far one person can move a total, from public bounds alone."""

from dataclasses import dataclass

from release.statistics import Component


@dataclass(frozen=True)
class Neighbours:
    """The pairs of datasets that the noise must make hard to tell apart."""

    # One person's values are replaced, rather than the person added or removed.
    replace: bool = False
    # Every row has every value, so no row can leave a query.
    complete: bool = False
    rows_per_person: int = 1
    # The positions of parties that are one person each. That they take part is public.
    people: tuple[int, ...] = ()

    @property
    def label(self) -> str:
        return "replace" if self.replace else "add-remove"

    @property
    def exposed(self) -> tuple[int, ...]:
        """The people who get 2ε: they cannot be absent, and a change is a removal and an addition."""
        return () if self.replace else self.people

    def sensitivity(self, component: Component, groups: int) -> int:
        """Return the largest L1 change that one person makes to a component's totals."""
        low, high = component.low - component.centre, component.high - component.centre
        largest = max(abs(low), abs(high))
        if not self.replace:
            change = largest
        elif groups > 1:
            # The row leaves one group and joins another.
            change = 2 * largest
        elif self.complete:
            change = high - low
        else:
            change = max(high - low, largest)
        return change * self.rows_per_person
