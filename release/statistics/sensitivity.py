"""How far one row can move a total, from public bounds alone."""

from dataclasses import dataclass

from release.accounting.cost import ADD_REMOVE, REPLACE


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
        return REPLACE if self.replace else ADD_REMOVE

    @property
    def exposed(self) -> tuple[int, ...]:
        """The people who cannot be absent, so that only a change in their values can be hidden."""
        return () if self.replace else self.people

    def changes(self, low: int, high: int, groups: int) -> list[tuple[int, ...]]:
        """List the worst changes that one row makes to totals to which it adds low..high."""
        largest = max(abs(low), abs(high))
        if not self.replace:
            return [(largest,)]
        if groups > 1:
            # The row stays in its group, or leaves it and joins another.
            return [(high - low,), (largest, largest)]
        return [(high - low,)] if self.complete else [(high - low,), (largest,)]
