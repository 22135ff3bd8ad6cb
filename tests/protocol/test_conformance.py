"""Holds every registered scheme to each claim that it makes, and rejects schemes that overclaim."""

from functools import reduce
from itertools import combinations

import numpy as np
import pytest

from engines import Killed, parameters_for, run_engines
from fit import fits
from linear_attack import LENGTH, combinations_learned
from markers import slow
from protocol.aggregation.committee import contributed_total
from protocol.aggregation.contributor import contribute, fetch_mask, signed_receipt, width_of
from protocol.broadcast.evidence import verdict
from protocol.circuits.alias import AliasTable
from protocol.circuits.blocks import random_bits
from protocol.circuits.bounds import ANYTHING
from protocol.circuits.comparison import is_zero, less_than
from protocol.circuits.extremes import argmin, maximum
from protocol.circuits.sampling import draw
from protocol.core import field
from protocol.core.engine import Ending, Limits
from protocol.core.errors import Abort
from protocol.core.field import HALF
from protocol.core.polynomials import SECRET, interpolate, unwrap
from protocol.core.randomness import Randomness
from protocol.core.signing import Verifier
from protocol.schemes import SCHEMES
from protocol.schemes.additive import Additive
from protocol.schemes.robust.engine import Robust
from protocol.schemes.scheme import Needs, Scheme, Security
from protocol.schemes.shamir.engine import Shamir
from toy_scheme import ToyScheme


class Plain(Additive):
    """Sends each input to everyone, so that its "share" of a total is the total."""

    async def total(self, value, limits=None):
        self.included.update(self.members)
        heard = await self.net.exchange("input", dict.fromkeys(self.members, (value,)))
        return reduce(field.add, self._arrays(heard, value.shape).values())

    async def open(self, x, to=None):
        return x

    def constant(self, public):
        return public


class PlainScheme(Scheme):
    name, engine, has_shares = "plain", Plain, False


def without_fast_path(scheme):
    """Return it as it runs once an attempt has failed, whoever the members are."""
    always = property(lambda engine: engine.members, lambda *_: None)
    engine = type("Slow", (scheme.engine,), {"failed_among": always})
    return type("Slow", (type(scheme),), {"name": f"slow {scheme.name}", "engine": engine})()


# The toy's shares are additive, so its circuits are right only if they go through `constant`.
UNDER_TEST = [*SCHEMES.values(), ToyScheme(), PlainScheme()]
BOTH_PATHS = [*UNDER_TEST, *(without_fast_path(SCHEMES[it]) for it in ("shamir", "robust"))]
MOST, ONE = 1000, field.element(1)
LIMITS = Limits(lambda value: value, np.full(3, MOST))
# Named by the committee, whatever the scheme.
COMMITTEE_STEPS = {"contributions", "passed on"}

at_each_threshold = pytest.mark.parametrize("t", [1, 2])


def for_schemes(claims=lambda scheme: True, schemes=UNDER_TEST, is_slow=lambda scheme: False):
    def decorate(test):
        test.applies_to = claims
        cases = [slow(it)[0] if is_slow(it) else it for it in filter(claims, schemes)]
        return pytest.mark.parametrize("scheme", cases, ids=repr)(test)

    return decorate


with_shares = for_schemes(lambda scheme: scheme.has_shares)
# Each run with an encrypted product takes seconds.
multiplying = for_schemes(
    lambda scheme: scheme.engine.multiplies, BOTH_PATHS, is_slow=lambda scheme: scheme.encrypts
)


def fewest(scheme, t=1, **keys):
    """As few parties as it claims to need against t, of whom at least two are honest."""
    return parameters_for(scheme, max(scheme.parties_per_fault * t + 1, t + 2), t=t, **keys)


def width_in(engine, size, limits):
    return width_of(size, [limits] if engine.checks_inputs else [])


def input_of(party):
    return field.encode([party, 7 * party + 1, MOST - party])


def sum_of(parties):
    return reduce(field.add, map(input_of, parties)).tolist()


async def run(scheme, params, program, corrupt=(), cheat=None):
    """Run a program, and check what must hold of every run."""
    done = await run_engines(scheme, params, program, corrupt, cheat)
    if scheme.steps:
        undescribed = set(done.steps_of(done.honest)) - scheme.steps.keys() - COMMITTEE_STEPS
        assert not undescribed, "a step is not described"
    for ending in done.endings.values():
        assert ending == done.ending, "the endings differ"
        assert set(ending.blamed) <= (done.corrupt if scheme.blames else set()), "wrongly blamed"
        for party, evidence in ending.blamed.items():
            assert convicted(done, evidence) == party, "the evidence proves nothing"
    return done


def convicted(done, evidence, run_id=None):
    keys = Verifier(run_id or done.session.run_id, done.session.signing_keys)
    params = done.params
    found = verdict(keys, params.n, params.threshold, evidence, len(params.contributors))
    return found and found[0]


def assert_finished(done):
    assert not done.aborts, "the run did not finish"
    assert set(done.honest) <= set(done.ending.included), "an honest input was left out"
    assert set(done.ending.dropped) <= done.corrupt, "an honest party was dropped"


def assert_outputs(done, expected):
    assert all(output == expected for output in done.outputs.values()), "a wrong result"


async def opened(engine, x, to=None):
    value = await engine.open(x.reshape(-1), to)
    return None if value is None else field.decode(value).tolist()


async def summing(engine):
    return await opened(engine, await engine.total(input_of(engine.me), lambda *_: LIMITS))


async def shared_by(engine, dealer, values):
    mine = field.encode(values) if engine.me == dealer else None
    return (await engine.share(mine, [dealer]))[dealer]


async def result_of(scheme, program, t=1):
    """Return the one output of a run in which all are honest."""
    done = await run(scheme, fewest(scheme, t), program)
    assert not done.aborts, "the run did not finish"
    assert_outputs(done, done.outputs[0])
    return done.outputs[0]


# Sums and shares


def test_every_registered_scheme_describes_its_steps():
    for name, scheme in SCHEMES.items():
        assert scheme.name == name
        assert scheme.steps
        assert all(scheme.steps.values())


@at_each_threshold
@for_schemes()
async def test_everyone_gets_the_sum(scheme, t):
    done = await run(scheme, params := fewest(scheme, t), summing)
    assert_finished(done)
    assert_outputs(done, sum_of(range(params.n)))
    assert done.ending == Ending(tuple(range(params.n)))


@for_schemes()
async def test_a_public_constant_is_added_once(scheme):
    async def program(engine):
        total = await engine.total(field.encode([1, -1]))
        return await opened(engine, field.add(total, engine.constant(field.encode([-50, 70]))))

    n = fewest(scheme).n
    assert await result_of(scheme, program) == [n - 50, 70 - n], "a wrong result"


@with_shares
async def test_only_the_senders_deal_and_each_in_its_own_shape(scheme):
    values = {0: [[1, -2, 3], [HALF, -HALF, 0]], 2: [9]}

    async def program(engine):
        mine = field.encode(values[engine.me]) if engine.me in values else None
        shares = await engine.share(mine, list(values))
        return {i: (x.shape, await opened(engine, x)) for i, x in sorted(shares.items())}

    expected = {i: (np.shape(it), np.ravel(it).tolist()) for i, it in values.items()}
    assert await result_of(scheme, program) == expected


@with_shares
async def test_an_opening_reaches_only_its_recipients(scheme):
    async def program(engine):
        return await opened(engine, await engine.total(input_of(engine.me)), to=[0, 2])

    done = await run(scheme, params := fewest(scheme), program)
    total = sum_of(range(params.n))
    expected = {party: total if party in (0, 2) else None for party in range(params.n)}
    assert done.outputs == expected, "it reached the wrong parties"


@at_each_threshold
@with_shares
async def test_enough_shares_combine_and_too_few_give_nothing(scheme, t):
    params, engine = fewest(scheme, t), scheme.engine
    shares = (await run(scheme, params, lambda it: it.total(input_of(it.me)))).outputs
    total = sum_of(range(params.n))
    assert engine.reconstruct(params, shares).value.tolist() == total, "these are no shares"
    for size in range(1, params.n + 1):
        for group in combinations(shares, size):
            combined = engine.combine(params, {party: shares[party] for party in group})
            if size <= t:
                assert combined is None
            elif size >= params.quorum or combined is not None:
                assert combined.tolist() == total
    with pytest.raises(Abort):
        engine.reconstruct(params, {party: shares[party] for party in range(t)})


@at_each_threshold
@for_schemes(lambda scheme: scheme.sharing)
async def test_an_input_is_dealt_as_it_says(scheme, t):
    params, secret = fewest(scheme, t), [5, 6, 7]
    done = await run(scheme, params, lambda engine: shared_by(engine, 0, secret))
    shares = done.outputs
    dealt = {it.recipient: it.message for it in done.sent if (it.sender, it.step) == (0, "input")}
    for holder in range(1, params.n) if not scheme.encrypts else ():
        share = unwrap(Randomness(), dealt[holder][scheme.share_part], 3)[:3]
        assert share.tolist() == shares[holder].tolist(), "that part holds no share"
    if scheme.sharing == "additive":
        found = [reduce(field.add, shares.values())]
    else:
        groups = combinations(shares, t + 1)
        found = [interpolate({j: shares[j] for j in group}, [SECRET])[0] for group in groups]
    assert all(it.tolist() == secret for it in found), "another kind of sharing"
    assert scheme.dealt_after in done.steps_of([0])


@with_shares
async def test_a_curator_can_be_handed_the_total(scheme):
    params = fewest(scheme, has_curator=True)

    async def program(engine):
        if engine.me != params.curator:
            return await engine.hand_over(await engine.total(input_of(engine.me)))
        heard = await engine.net.first("total", range(params.n), params.n)
        return engine.reconstruct(params, {i: it[1] for i, it in heard.items()}).value.tolist()

    done = await run(scheme, params, program)
    assert_finished(done)
    assert done.outputs[params.curator] == sum_of(range(params.n))


def with_contributors(value_of):
    async def program(engine):
        mine = value_of(engine.me)
        if engine.me in engine.params.outsiders:
            return await contribute(
                engine, mine, LIMITS, await fetch_mask(engine, width_in(engine, 3, LIMITS))
            )
        total = await engine.total(mine, lambda *_: LIMITS)
        more = await contributed_total(engine, 3, width_in(engine, 3, LIMITS), lambda *_: LIMITS)
        return await opened(engine, field.add(total, more))

    return program


@with_shares
async def test_contributions_count_and_get_receipts(scheme):
    params = fewest(scheme, contributors=3)
    done, everyone = await run(scheme, params, with_contributors(input_of)), range(params.n + 3)
    assert_finished(done)
    assert done.ending == Ending(tuple(everyone))
    keys = done.session.verifier()
    for party in params.outsiders:
        receipt = done.outputs.pop(party)
        assert len(receipt.signatures) >= params.quorum
        for member, signature in receipt.signatures.items():
            assert signed_receipt(keys, member, signature, party, receipt.digest)
    assert_outputs(done, sum_of(everyone))


# Circuits


@at_each_threshold
@multiplying
async def test_products_are_right_and_can_be_multiplied_again(scheme, t):
    a, b = np.array([[2, -3, 0], [1000, 5, -1]]), np.array([[7, 4, 9], [1000, -6, -1]])

    async def program(engine):
        x, y = await shared_by(engine, 0, a), await shared_by(engine, 1, b)
        twice = await engine.multiply(await engine.multiply(x, y), y)
        return await opened(engine, twice), await opened(engine, await engine.dot(x, y))

    expected = (a * b * b).ravel().tolist(), (a * b).sum(axis=1).tolist()
    assert await result_of(scheme, program, t) == expected, "a wrong result"


@multiplying
async def test_random_bits_are_fair_bits(scheme):
    async def program(engine):
        return await opened(engine, await random_bits(engine, 400))

    bits = await result_of(scheme, program)
    assert set(bits) == {0, 1}, "these are no bits"
    assert fits(np.bincount(bits), [1, 1]) > 0.001


@multiplying
async def test_comparisons_are_right_over_the_whole_range(scheme):
    a, b = np.array([3, 4, 4, -1, 0, HALF, -HALF]), np.array([4, 3, 4, 0, -1, -HALF, HALF])

    async def program(engine):
        x, y = await shared_by(engine, 0, a), await shared_by(engine, 1, b)
        less, equal = (
            await less_than(engine, x, y, ANYTHING - ANYTHING),
            await is_zero(engine, field.sub(x, y)),
        )
        return await opened(engine, less), await opened(engine, equal)

    assert await result_of(scheme, program) == ((a < b).tolist(), (a == b).tolist())


@multiplying
async def test_argmin_finds_the_first_smallest_and_maximum_the_larger(scheme):
    rows = np.array([[5, -2, 9], [4, 4, 4], [3, 2, 1]])

    async def program(engine):
        x = await shared_by(engine, 0, rows)
        places, larger = await argmin(engine, x), await maximum(engine, x[0], x[1])
        return await opened(engine, places), await opened(engine, larger)

    assert await result_of(scheme, program) == ([1, 0, 2], [5, 4, 9])


@multiplying
async def test_joint_draws_follow_their_table(scheme):
    table = AliasTable(values=(-3, 0, 2, 8), weights=(1, 9, 4, 2), precision=2)

    async def program(engine):
        [drawn] = await draw(engine, [(table, 600)])
        return await opened(engine, drawn)

    drawn = await result_of(scheme, program)
    assert set(drawn) == set(table.values)
    assert fits([drawn.count(value) for value in table.values], table.weights) > 0.001


# Cheats: each takes a step and its messages, and returns those to send instead.


def at_step(aimed, change):
    return lambda step, outgoing: change(outgoing) if step == aimed else outgoing


def dying(outgoing):
    raise Killed({})


def dying_halfway(outgoing):
    raise Killed({j: message for j, message in outgoing.items() if j % 2})


def dying_afterwards(outgoing):
    raise Killed(outgoing)


def falsified(part):
    return field.add(part, ONE) if isinstance(part, np.ndarray) else bytes(part)[::-1]


def lying(outgoing):
    return {j: tuple(map(falsified, message)) for j, message in outgoing.items()}


def lying_to_some(outgoing):
    return {j: message if j % 2 else lying(outgoing)[j] for j, message in outgoing.items()}


def garbling(outgoing):
    return dict.fromkeys(outgoing, (b"garbage",))


def withholding_from_some(outgoing):
    return {j: message for j, message in outgoing.items() if j % 2}


LIES = [lying, lying_to_some, garbling, withholding_from_some]
with_each_lie = pytest.mark.parametrize("lie", LIES)
with_one_lie_by_default = pytest.mark.parametrize("lie", [LIES[0], *slow(*LIES[1:])])


async def attacked_at_each_step(scheme, params, program, change):
    """The first t parties deviate at one step. Return a run for each step that they have."""
    corrupt = range(params.threshold)
    steps = (await run(scheme, params, program)).steps_of(corrupt)
    assert steps
    return [await run(scheme, params, program, corrupt, at_step(it, change)) for it in steps]


# Dropouts


@pytest.mark.parametrize("t", [1, *slow(2)])
@pytest.mark.parametrize("death", [dying, dying_halfway])
@for_schemes()
async def test_a_sum_outlasts_t_parties_or_aborts_cleanly(scheme, death, t):
    runs = await attacked_at_each_step(scheme, fewest(scheme, t), summing, death)
    for done in runs:
        if scheme.survives_dropouts:
            assert_finished(done)
        if done.endings:
            assert_outputs(done, sum_of(done.ending.included))
    if death is dying and scheme.survives_dropouts:
        assert runs[0].ending.dropped == tuple(range(t))
        assert runs[0].ending.included == tuple(runs[0].honest)
    elif death is dying:
        assert list(runs[0].aborts) == runs[0].honest


@for_schemes(lambda scheme: scheme.survives_dropouts)
async def test_an_input_counts_once_it_is_dealt(scheme):
    params, cheat = fewest(scheme), at_step(scheme.dealt_after, dying_afterwards)
    done = await run(scheme, params, summing, [0], cheat)
    assert_finished(done)
    assert 0 in done.ending.included, "the dealing was not whole"
    assert_outputs(done, sum_of(range(params.n)))


async def on_honest_inputs(engine):
    """A cheater may choose its own input, so the result leaves out those of the first t."""
    n = engine.params.n
    shares = await engine.share(input_of(engine.me), range(n), (3,), lambda *_: LIMITS)
    x = reduce(field.add, (shares[party] for party in range(engine.t, n)))
    return await opened(engine, await engine.multiply(x, x) if engine.multiplies else x)


def plain_answer(scheme, done):
    return [it**2 if scheme.engine.multiplies else it for it in sum_of(done.honest)]


@multiplying
async def test_without_t_parties_a_product_is_right_or_is_not_opened(scheme):
    for done in await attacked_at_each_step(scheme, fewest(scheme), on_honest_inputs, dying):
        assert_outputs(done, plain_answer(scheme, done))


async def comparing(engine):
    """Compare the inputs of the last two parties, which are honest."""
    last = engine.params.n - 1
    shares = await engine.share(input_of(engine.me), range(last + 1))
    return await opened(engine, await less_than(engine, shares[last - 1], shares[last], ANYTHING))


@pytest.mark.parametrize("death", [dying_halfway, *slow(dying)])
@pytest.mark.parametrize("spare", [0, 1])
@for_schemes(lambda scheme: scheme.engine.multiplies and scheme.survives_dropouts)
async def test_a_comparison_outlasts_a_party_that_can_be_spared(scheme, spare, death):
    params = parameters_for(scheme, fewest(scheme).n + spare, t=1)
    for done in await attacked_at_each_step(scheme, params, comparing, death):
        assert_outputs(done, [1, 1, 0])
        if params.n - 1 >= scheme.parties_needed(params, Needs(products=True)):
            assert_finished(done)


# Liars


@pytest.mark.parametrize("t", [1, *slow(2)])
@with_one_lie_by_default
@for_schemes(lambda scheme: scheme.security is Security.MALICIOUS and scheme.engine.multiplies)
async def test_t_liars_cannot_change_a_comparison(scheme, lie, t):
    for done in await attacked_at_each_step(scheme, fewest(scheme, t), comparing, lie):
        assert_outputs(done, [1, 1, 0])
        if scheme.survives_dropouts:
            assert_finished(done)


@pytest.mark.parametrize("t", [1, *slow(2)])
@with_one_lie_by_default
@for_schemes(lambda scheme: scheme.security is Security.MALICIOUS, BOTH_PATHS)
async def test_t_liars_cannot_change_the_result(scheme, lie, t):
    for done in await attacked_at_each_step(scheme, fewest(scheme, t), on_honest_inputs, lie):
        assert_outputs(done, plain_answer(scheme, done))
        if scheme.survives_dropouts:
            assert_finished(done)


async def with_false_shares(scheme, t):
    """The liars' engines are given the false shares, and so sign them like any others."""

    async def program(engine):
        total = await engine.total(input_of(engine.me))
        return await opened(engine, field.add(total, ONE) if engine.me < t else total)

    return await run(scheme, fewest(scheme, t), program, range(t))


@at_each_threshold
@for_schemes(lambda scheme: scheme.security is Security.MALICIOUS)
async def test_false_shares_cannot_change_an_opening(scheme, t):
    done = await with_false_shares(scheme, t)
    assert_outputs(done, sum_of(range(done.params.n)))
    if scheme.survives_dropouts:
        assert_finished(done)


@at_each_threshold
@for_schemes(lambda scheme: scheme.blames)
async def test_false_shares_leave_evidence_that_holds_in_that_run_only(scheme, t):
    done = await with_false_shares(scheme, t)
    blamed = done.ending.blamed if done.endings else {}
    assert set(blamed) == done.corrupt, "a liar was not blamed"
    assert all(convicted(done, it, run_id=bytes(32)) is None for it in blamed.values())


@pytest.mark.parametrize("contributes", [False, True])
@pytest.mark.parametrize("entered", [-1, 0, MOST, MOST + 1])
@for_schemes(lambda scheme: scheme.engine.checks_inputs)
async def test_an_input_counts_just_if_it_is_in_range(scheme, entered, contributes):
    params = fewest(scheme, contributors=2)
    cheater, valid = params.n if contributes else 0, 0 <= entered <= MOST

    def value_of(party):
        return field.encode([0, entered, 0]) if party == cheater else input_of(party)

    done = await run(scheme, params, with_contributors(value_of), [cheater])
    assert_finished(done)
    counted = [party for party in range(params.n + 2) if valid or party != cheater]
    assert list(done.ending.included) == counted, "the range was not enforced"
    assert list(done.ending.blamed) == ([cheater] if scheme.blames and not valid else [])
    total = reduce(field.add, map(value_of, counted)).tolist()
    assert all(done.outputs[party] == total for party in done.honest)


# Secrecy

SECRETS = list(Randomness.repeatable("inputs").elements((16, LENGTH)))
secure = for_schemes(lambda scheme: scheme.security is not Security.NONE)


async def summing_secrets(engine):
    await engine.open(await engine.total(SECRETS[engine.me]))


def learned(done, coalition):
    return combinations_learned(done.sent, set(coalition), SECRETS[: len(done.params.everyone)])


@at_each_threshold
@secure
async def test_t_parties_learn_the_sum_and_no_more(scheme, t):
    done = await run(scheme, params := fewest(scheme, t), summing_secrets)
    assert_finished(done)
    for coalition in (range(t), range(params.n - t, params.n), range(0, 2 * t, 2)):
        assert learned(done, coalition) == 1, "an input leaked"


@for_schemes(lambda scheme: scheme.sharing == "polynomial")
async def test_one_party_more_learns_every_input(scheme):
    done = await run(scheme, params := fewest(scheme, 2), summing_secrets)
    assert learned(done, range(3)) == params.n - 3


@secure
async def test_t_parties_learn_nothing_from_what_is_not_opened_to_them(scheme):
    async def program(engine):
        shares = await engine.share(SECRETS[engine.me], range(engine.params.n))
        await engine.open(shares[1], to=[2])
        if engine.multiplies:
            await engine.multiply(shares[1], shares[2])

    done = await run(scheme, fewest(scheme), program)
    assert_finished(done)
    assert learned(done, [0]) == 0, "an input leaked"


@secure
async def test_t_members_learn_nothing_of_a_contribution(scheme):
    params, limits = fewest(scheme, contributors=1), Limits(lambda x: x[..., :0], np.zeros(0, int))

    async def program(engine):
        if engine.me < params.n:
            await engine.total(SECRETS[engine.me])
            return await contributed_total(
                engine, LENGTH, width_in(engine, LENGTH, limits), lambda *_: limits
            )
        mask = await fetch_mask(engine, width_in(engine, LENGTH, limits))
        return await contribute(engine, SECRETS[engine.me], limits, mask)

    done = await run(scheme, params, program)
    assert params.n in done.ending.included
    assert learned(done, [0]) == 0, "an input leaked"


@with_each_lie
@for_schemes(lambda scheme: scheme.hides_from_liars or scheme.security is Security.MALICIOUS)
async def test_a_liar_learns_no_more_than_one_sum(scheme, lie):
    for done in await attacked_at_each_step(scheme, fewest(scheme), summing_secrets, lie):
        assert learned(done, done.corrupt) <= 1, "an input leaked"


# Schemes that overclaim


def like(scheme, **claims):
    return type("Overclaiming", (type(scheme),), claims)()


class GivesUpItsInput(Additive):
    async def total(self, value, limits=None):
        try:
            return await super().total(value, limits)
        except Abort:
            self.net.send(self.net.round + 1, "open", dict.fromkeys(self.members, (value,)))
            raise


class PublishesItsSeeds(Additive):
    async def _swap_seeds(self, value, senders):
        sent, received = await super()._swap_seeds(value, senders)
        await self.net.exchange("input", dict.fromkeys(self.members, tuple(sent.values())))
        return sent, received


class OpensToAll(Shamir):
    async def open(self, x, to=None):
        value = await super().open(x)
        return value if to is None or self.me in to else None


class ChecksNothing(Shamir):
    checks_inputs = True


class KeepsNoProof(Robust):
    async def finish(self):
        return self.ending(dict.fromkeys((await super().finish()).blamed, b"trust us"))


class AddsConstantsEverywhere(ToyScheme.engine):
    def constant(self, public):
        return public


ADDITIVE, SHAMIR, ROBUST = SCHEMES["additive"], SCHEMES["shamir"], SCHEMES["robust"]
OVERCLAIMS = {
    "additive outlasts dropouts": (
        like(ADDITIVE, survives_dropouts=True),
        (test_a_sum_outlasts_t_parties_or_aborts_cleanly, dying, 1),
        "did not finish|crashed",
    ),
    "additive is malicious": (
        like(ADDITIVE, security=Security.MALICIOUS),
        (test_false_shares_cannot_change_an_opening, 1),
        "a wrong result",
    ),
    "additive multiplies": (
        like(ADDITIVE, engine=type("Claims", (Additive,), {"multiplies": True})),
        (test_products_are_right_and_can_be_multiplied_again, 1),
        "NotImplementedError",
    ),
    "additive deals polynomials": (
        like(ADDITIVE, sharing="polynomial"),
        (test_an_input_is_dealt_as_it_says, 1),
        "another kind of sharing",
    ),
    "shamir is malicious": (
        like(SHAMIR, security=Security.MALICIOUS, parties_per_fault=3),
        (test_t_liars_cannot_change_the_result, lying_to_some, 1),
        "did not finish|left out|a wrong result",
    ),
    "shamir blames": (
        like(SHAMIR, blames=True),
        (test_false_shares_leave_evidence_that_holds_in_that_run_only, 1),
        "not blamed",
    ),
    "shamir multiplies without an honest majority": (
        like(SHAMIR, parties_per_fault=1, survives_dropouts=False),
        (test_products_are_right_and_can_be_multiplied_again, 2),
        "a wrong result",
    ),
    "shamir checks inputs": (
        like(SHAMIR, engine=ChecksNothing, steps={}),
        (test_an_input_counts_just_if_it_is_in_range, MOST + 1, False),
        "not enforced",
    ),
    "one step describes shamir": (
        like(SHAMIR, steps={"input": "Each party deals."}),
        (test_everyone_gets_the_sum, 1),
        "not described",
    ),
    "robust needs only an honest majority": (
        like(ROBUST, parties_per_fault=2),
        (test_false_shares_cannot_change_an_opening, 1),
        "did not finish",
    ),
    "robust has dealt before its headers": (
        like(ROBUST, dealt_after="input"),
        (test_an_input_counts_once_it_is_dealt,),
        "not whole",
    ),
    "robust's salt is a share": (
        like(ROBUST, share_part=1),
        (test_an_input_is_dealt_as_it_says, 1),
        "holds no share",
    ),
    "a bare word is evidence": (
        like(ROBUST, engine=KeepsNoProof),
        (test_false_shares_leave_evidence_that_holds_in_that_run_only, 1),
        "proves nothing",
    ),
    "inputs in the clear are secret": (
        like(PlainScheme(), security=Security.SEMI_HONEST),
        (test_t_parties_learn_the_sum_and_no_more, 1),
        "leaked",
    ),
    "totals in the clear are shares": (
        like(PlainScheme(), has_shares=True),
        (test_enough_shares_combine_and_too_few_give_nothing, 1),
        "no shares",
    ),
    "masks that all know hide inputs": (
        like(ADDITIVE, engine=PublishesItsSeeds),
        (test_t_parties_learn_the_sum_and_no_more, 1),
        "leaked",
    ),
    "the toy's operands are secret": (
        like(ToyScheme(), security=Security.SEMI_HONEST),
        (test_t_parties_learn_nothing_from_what_is_not_opened_to_them,),
        "leaked",
    ),
    "looking away keeps an opening secret": (
        like(SHAMIR, engine=OpensToAll),
        (test_t_parties_learn_nothing_from_what_is_not_opened_to_them,),
        "leaked",
    ),
    "an input given up at a complaint is hidden from liars": (
        like(ADDITIVE, engine=GivesUpItsInput),
        (test_a_liar_learns_no_more_than_one_sum, garbling),
        "leaked",
    ),
    "every additive share takes the constant": (
        like(ToyScheme(), engine=AddsConstantsEverywhere),
        (test_random_bits_are_fair_bits,),
        "no bits",
    ),
}


@pytest.mark.parametrize("claim", OVERCLAIMS)
async def test_the_suite_rejects_a_false_claim(claim):
    scheme, (test, *arguments), reason = OVERCLAIMS[claim]
    assert test.applies_to(scheme)
    with pytest.raises(AssertionError, match=reason):
        await test(scheme, *arguments)
