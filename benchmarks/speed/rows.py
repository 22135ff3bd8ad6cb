"""What is measured. In each row, the first contender is the one that the others are set against."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from contenders import Figures, mpyc, one_sum, salaries, script

BROKERS = ("embedded", "mosquitto")
MILLION = 1_000_000
Contenders = dict[str, Callable[[], Figures]]


@dataclass(frozen=True)
class Row:
    title: str
    contenders: Contenders


def ours(
    work: str, parties: int, size: int, protocol: str, *strategy: str, on: tuple[str, ...] = BROKERS
) -> Contenders:
    run = partial(script, "on_blindsum.py", work, parties, size, protocol)
    return {
        ", ".join([f"`{protocol}`", *strategy, broker]): partial(run, broker, *strategy)
        for broker in on
    }


def against_mpyc(work: str, parties: int, size: int, protocol: str) -> Contenders:
    theirs: Contenders = {"MPyC": partial(mpyc, work, parties, size)}
    if work == "sum":
        theirs["MPyC, hand-packed"] = partial(mpyc, "packed-sum", parties, size)
    return theirs | ours(work, parties, size, protocol)


def with_a_cheater(broker: str) -> Contenders:
    run = partial(ours, "products", 4, 100_000, on=(broker,))
    return run("shamir") | run("robust") | run("robust", "bad-multiply") | run("robust", "tamper")


ROWS = {
    "sum-3": Row("sum of 1,000,000 elements, n = 3", against_mpyc("sum", 3, MILLION, "additive")),
    "sum-7": Row("sum of 1,000,000 elements, n = 7", against_mpyc("sum", 7, MILLION, "additive")),
    "sum-large": Row("sum of 10,000,000 elements, n = 3", ours("sum", 3, 10 * MILLION, "additive")),
    "products": Row("1,000,000 products, n = 3", against_mpyc("products", 3, MILLION, "shamir")),
    "comparisons": Row(
        "10,000 comparisons, n = 3", against_mpyc("comparisons", 3, 10_000, "shamir")
    ),
    "chain": Row(
        "1,000 dependent products, n = 3",
        against_mpyc("chain", 3, 1000, "shamir")
        | {f"bare round trips, {it}": partial(script, "round_trip.py", 1000, it) for it in BROKERS},
    ),
    "many": Row(
        "one sum, n = 31, whole command",
        {"MPyC": partial(mpyc, "sum", 31, 1, "--no-prss", whole=True)}
        | {
            f"`{protocol}`, {broker}": partial(one_sum, 31, protocol, broker)
            for protocol in ("additive", "shamir")
            for broker in BROKERS
        },
    ),
    "salaries": Row(
        "three salaries, whole command",
        {"MPyC": partial(mpyc, "sum", 3, 1, whole=True)}
        | {f"`additive`, {it}": partial(salaries, it) for it in (*BROKERS, "memory")},
    ),
    **{f"robust-{it}": Row("100,000 products, n = 4", with_a_cheater(it)) for it in BROKERS},
    "laplace": Row(
        "1,000,000 Laplace draws",
        {it: partial(script, "draws.py", it.lower(), MILLION) for it in ("OpenDP", "blindsum")},
    ),
    "joint": Row(
        "`joint` noise for 1,000 cells, n = 3 (`robust`: 4)",
        ours("noise", 3, 1000, "shamir") | ours("noise", 4, 1000, "robust"),
    ),
}
