"""What is measured. In each row, the first contender is the one that the others are set against."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import faults
from contenders import Figures, mpyc, one_sum, salaries, script, spu, study

BROKERS = ("embedded", "mosquitto")
FAULTS = ("bad-multiply", "crash")
MILLION = 1_000_000
Contenders = dict[str, Callable[[], Figures]]


@dataclass(frozen=True)
class Row:
    title: str
    contenders: Contenders


def variants(
    run: Callable[..., Figures], protocol: str, strategies: Sequence[str], on: Sequence[str]
) -> Contenders:
    """On each broker, run with no faulty party, and then with one for each strategy."""
    contenders: Contenders = {}
    for broker in on:
        contenders[f"`{protocol}`, {broker}"] = partial(run, broker)
        for it in strategies:
            contenders[f"`{protocol}`, {faults.label(it)}, {broker}"] = partial(run, broker, it)
    return contenders


def ours(
    work: str, parties: int, size: int, protocol: str, *strategies: str, on: Sequence[str] = BROKERS
) -> Contenders:
    run = partial(script, "on_blindsum.py", work, parties, size, protocol)
    return variants(run, protocol, strategies, on)


def against_spu(work: str, size: int) -> Contenders:
    theirs: Contenders = {
        "SPU": partial(spu, work, size),
        "SPU, tuned malloc": partial(spu, work, size, tuned=True),
    }
    return theirs | ours(work, 3, size, "shamir")


def against_mpyc(work: str, parties: int, size: int, protocol: str) -> Contenders:
    theirs: Contenders = {"MPyC": partial(mpyc, work, parties, size)}
    if work == "sum":
        theirs["MPyC, hand-packed"] = partial(mpyc, "packed-sum", parties, size)
    return theirs | ours(work, parties, size, protocol)


def against_both(work: str, size: int) -> Contenders:
    return {"MPyC": partial(mpyc, work, 3, size)} | against_spu(work, size)


def beside_fhe(work: str, size: int) -> Contenders:
    """shamir needs a third party."""
    return ours(work, 3, size, "shamir") | ours(work, 2, size, "fhe")


def with_a_cheater(broker: str) -> Contenders:
    run = partial(ours, "products", 4, 100_000, on=(broker,))
    return run("shamir") | run("robust", "tamper", *FAULTS)


def robust_study(statistic: str, groups: int) -> Row:
    title = f"{groups:,} {statistic}, `joint`, n = 4, whole command"
    return Row(title, variants(partial(study, statistic, groups), "robust", FAULTS, BROKERS))


ROWS = {
    "sum-3": Row("sum of 1,000,000 elements, n = 3", against_mpyc("sum", 3, MILLION, "additive")),
    "sum-7": Row("sum of 1,000,000 elements, n = 7", against_mpyc("sum", 7, MILLION, "additive")),
    "sum-large": Row("sum of 10,000,000 elements, n = 3", ours("sum", 3, 10 * MILLION, "additive")),
    "products": Row("1,000,000 products, n = 3", against_mpyc("products", 3, MILLION, "shamir")),
    "products-spu": Row("1,000,000 products, n = 3", against_spu("products", MILLION)),
    "comparisons": Row(
        "10,000 comparisons with bounds, n = 3", against_mpyc("comparisons", 3, 10_000, "shamir")
    ),
    "comparisons-unbounded": Row(
        "10,000 comparisons without bounds, n = 3",
        {"MPyC": partial(mpyc, "comparisons", 3, 10_000)} | ours("unbounded", 3, 10_000, "shamir"),
    ),
    "comparisons-spu": Row(
        "500,000 comparisons with bounds, n = 3", against_spu("comparisons", 500_000)
    ),
    "comparisons-robust": Row(
        "10,000 comparisons with bounds, n = 4", ours("comparisons", 4, 10_000, "robust", *FAULTS)
    ),
    "sort": Row("sort 1,000, n = 3", against_both("sort", 1000)),
    "sort-large": Row("sort 10,000, n = 3", against_spu("sort", 10_000)),
    "fixed-point": Row(
        "10,000 fixed-point products, n = 3", against_mpyc("real_products", 3, 10_000, "shamir")
    ),
    "divisions": Row("10,000 divisions, n = 3", against_both("divisions", 10_000)),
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
    "release": Row("`release` of 1,000 values, n = 3", ours("release", 3, 1000, "shamir")),
    "release-robust": Row(
        "`release` of 1,000 values, n = 4", ours("release", 4, 1000, "robust", *FAULTS)
    ),
    "fhe-keys": Row("keys and one product, n = 2", beside_fhe("products", 1)),
    "fhe-products": Row("100,000 products, n = 2", beside_fhe("products", 100_000)),
    "fhe-chain": Row("100 dependent products, n = 2", beside_fhe("chain", 100)),
    "fhe-comparisons": Row("1,000 comparisons with bounds, n = 2", beside_fhe("comparisons", 1000)),
    "fhe-sum": Row(
        "sum of 1,000,000 elements, n = 2",
        ours("sum", 2, MILLION, "additive") | ours("sum", 2, MILLION, "fhe"),
    ),
    "means": robust_study("means", 3000),
    "medians": robust_study("medians", 30),
    "wide-area": Row(
        "50 ms to Mosquitto and back, 20 Mbit/s",
        {
            f"{name}, `{protocol}`, n = {n}": partial(
                script, "wide_area.py", work, n, size, protocol
            )
            for name, work, size, protocol, n in [
                ("`release` of 1,000 values", "release", 1000, "shamir", 3),
                ("`release` of 1,000 values", "release", 1000, "robust", 4),
                ("10,000 comparisons with bounds", "comparisons", 10_000, "shamir", 3),
            ]
        },
    ),
}
