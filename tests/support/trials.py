"""Runs a small study or program in memory under attack, and checks robust's promises on it."""

import random
from decimal import Decimal
from fractions import Fraction

import numpy as np

from blindsum.attacks.strategy import Plot
from blindsum.program.loading import ByValue
from blindsum.program_run import program_roles
from blindsum.scenario.schema import ProtocolKeys
from blindsum.scenario.terms import build_terms
from blindsum.simulator.roles import cast
from blindsum.simulator.stage import stage
from blindsum.study_run import study_roles
from parties.study import Study
from protocol.evidence import verdict
from protocol.signing import Verifier
from release.columns import Category, Number
from release.plan import Plan
from release.query import Query
from release.sensitivity import Neighbours
from release.statistics import Mean

WORKLOADS = ("exact", "curator", "products", "comparison")
PAY = Query("pay", Mean(Number("pay", 0, 1000)), (Category("team", ("a", "b")),))


def terms_of(protocol, n, contributors=0, **keys):
    names = [f"p{i}" for i in range(n + contributors)]
    return build_terms(names[:n], ProtocolKeys(name=protocol, **keys), names[n:])


def plot_of(strategy, corrupt, seed=0, **keys):
    """`strategy` is the name of a built-in one, or a class."""
    if isinstance(strategy, type):
        strategy, keys["source"] = strategy.__name__, ByValue(strategy, "")
    if strategy in ("steer", "random"):
        keys.setdefault("target", Decimal(777))
    return Plot(tuple(sorted(corrupt)), strategy, seed=seed, **keys)


async def products(mpc, mine):
    total = await mpc.sum(mine, bounds=(-1000, 1000))
    square = await mpc.mul(total, total)
    return (await mpc.open(await mpc.mul(square, total[::-1]))).tolist()


async def comparison(mpc, mine):
    total = await mpc.sum(mine[:2], bounds=(-1000, 1000))
    less = await mpc.less_than(total[0], total[1])
    return (await mpc.open(await mpc.where(less, total[1], total[0]))).tolist()


class Trial:
    """One run, with the plain answer worked out apart from the code under test."""

    def __init__(
        self, terms, workload, plot=None, seed=0, delay=None, record=False, broker="memory"
    ):
        self.terms, self.workload = terms, workload
        self.corrupt = set(plot.corrupt if plot else ())
        self.honest = [party for party in range(terms.n) if party not in self.corrupt]
        draw = random.Random(seed).randint
        self.inputs = [np.array([1, 2, draw(0, 1000), draw(0, 1000)]) for _ in terms.everyone]
        if workload in ("products", "comparison"):
            self.inputs = [values[::-1] - 500 for values in self.inputs]
            program = ByValue(globals()[workload], "")
            roles = program_roles(Study(terms, "exact", None), program, self.inputs)
        else:
            epsilon = None if workload == "exact" else Fraction(1)
            plan = Plan((PAY,), Neighbours(), epsilon, max_rows=10)
            roles = study_roles(Study(terms, workload, plan), self.inputs)
        self.roles = cast(roles, plot, seed, record)
        self.performance = stage(self.roles, broker, delay)
        self.reports = self.performance.reports
        outcomes = {party: self.reports[party].outcome for party in self.honest}
        self.held = {party: outcome for party, outcome in outcomes.items() if outcome}
        self.acted = any(self.reports[party].acts for party in self.corrupt)

    @property
    def ending(self):
        return next(iter(self.held.values())).ending

    @property
    def offences(self):
        """What the evidence proves against each blamed party, judged from the public keys."""
        session, terms = self.performance.session, self.terms
        keys = Verifier(session.run_id, [keys.signing for keys in session.keys])
        proofs = self.ending.blamed.values()
        outsiders = len(terms.contributors)
        return dict(verdict(keys, terms.n, terms.threshold, it, outsiders) for it in proofs)

    def answer(self, party):
        held = self.held[party]
        return held.output.load() if hasattr(held, "output") else held.totals.tolist()

    def is_right(self):
        total = sum(self.inputs[party] for party in self.ending.included)
        if self.workload == "curator":
            return self.reports[self.terms.curator].outcome.tolist() == total.tolist()
        plain = {"products": total * total * total[::-1], "comparison": total[:2].max()}
        return self.answer(next(iter(self.held))) == plain.get(self.workload, total).tolist()

    def assert_safe(self):
        """What must hold whatever the timing: one right result, and no honest party blamed."""
        if not self.held:
            return
        assert all(held.ending == self.ending for held in self.held.values())
        assert len({repr(self.answer(party)) for party in self.held}) == 1
        assert self.is_right()
        assert len(self.ending.included) >= self.terms.min_parties
        assert set(self.ending.blamed) <= self.corrupt
        assert list(self.offences) == list(self.ending.blamed)

    def assert_finished(self):
        """What must hold as well when honest messages are on time."""
        aborts = {party: self.reports[party].abort for party in self.honest}
        assert list(self.held) == self.honest, aborts
        self.assert_safe()
        assert set(self.honest) <= set(self.ending.included)
        assert set(self.ending.dropped) <= self.corrupt


def random_trial(seed):
    """t corrupt parties with the `random` strategy, and honest messages as slow as is allowed."""
    choose = random.Random(f"trial {seed}")
    terms = terms_of("robust", choose.choice([4, 4, 4, 5, 7, 7, 10]))
    plot = plot_of("random", choose.sample(range(terms.n), terms.threshold), seed)
    slowest = choose.choice([0, 0.01, 0.33]) * terms.timeout
    workload = choose.choices(WORKLOADS, [3, 3, 3, 1])[0]
    return Trial(
        terms, workload, plot, seed, lambda *_: slowest * choose.choice([0, 1, choose.random()])
    )
