"""Protocols to try the lab on, with bo the one who is curious. Those scored return the right sum."""

import hashlib

FLAWED, SOUND = [], []


def flawed(protocol):
    FLAWED.append(protocol.__name__)
    return protocol


def sound(protocol):
    SOUND.append(protocol.__name__)
    return protocol


def hashed(*words):
    return int.from_bytes(hashlib.sha256(" ".join(map(str, words)).encode()).digest())


def peers(net):
    return [name for name in net.parties if name != net.name]


async def tell(net, step, value):
    return await net.exchange(step, dict.fromkeys(net.parties, value))


async def masked(net, mine, draw=None):
    sent = {peer: draw() if draw else net.random(mine.shape) for peer in peers(net)}
    received = await net.exchange("masks", sent)
    return mine - sum(sent.values()) + sum(received.values())


async def secure_sum(net, mine, draw=None, modulus=None):
    share = await masked(net, mine, draw) % (modulus or net.prime)
    return sum((await tell(net, "open", share)).values()) % (modulus or net.prime)


async def aside(net, mine, extra):
    await tell(net, "aside", extra)
    return await secure_sum(net, mine)


async def keyed_sum(net, mine, key):
    """`key(a, b)` is the mask that a adds and b takes off."""
    share = mine + sum(key(net.name, peer) - key(peer, net.name) for peer in peers(net))
    return sum((await tell(net, "open", share)).values())


async def round_the_table(net, mine, mask, modulus=None):
    first, running, modulus = net.parties[0], mask, modulus or net.prime
    for speaker, listener in zip(net.parties, [*net.parties[1:], first], strict=True):
        outgoing = {listener: (running + mine) % modulus} if net.name == speaker else {}
        running = (await net.exchange("pass", outgoing)).get(speaker, running)
    total = dict.fromkeys(net.parties, (running - mask) % modulus) if net.name == first else {}
    return (await net.exchange("total", total))[first]


async def polynomial_sum(net, mine, points):
    terms = [mine, net.random(mine.shape), net.random(mine.shape)]
    shares = {name: sum(c * x**k for k, c in enumerate(terms)) for name, x in points.items()}
    opened = await tell(net, "open", sum((await net.exchange("deal", shares)).values()))
    total = 0
    for name, x in points.items():
        weight = 1
        for other in set(points.values()) - {x}:
            weight *= other * pow(other - x, -1, net.prime)
        total += weight * opened[name]
    return total


@flawed
async def blinded_by_a_factor(net, mine):
    return await aside(net, mine, mine * net.random())


@flawed
async def one_salary_in_the_clear(net, mine):
    return await aside(net, mine, mine * (mine[0] == 123_457))


@flawed
async def top_earners_skip_the_mask(net, mine):
    mask = net.random(mine.shape)
    return await round_the_table(net, mine, 0 * mask if mine[0] > 149_000 else mask)


@flawed
async def even_masks(net, mine):
    return await round_the_table(net, mine, net.random_below(2**58, mine.shape) // 2 * 2)


@flawed
async def row_or_column(net, mine):
    return await aside(net, mine, net.random((1, 2) if mine[0] < 100_000 else (2, 1)))


@flawed
async def empty_note_if_odd(net, mine):
    await net.exchange("note", {"bo": []} if mine[0] % 2 else {})
    return await secure_sum(net, mine)


@flawed
async def step_named_for_a_bonus(net, mine):
    total = await secure_sum(net, mine)
    await net.exchange("bonus" if 140_000 < mine[0] < 140_100 else "basic", {})
    return total


@flawed
async def commitment_with_its_salt(net, mine):
    salt = net.random()
    return await aside(net, mine, [salt, hashed(salt, mine[0])])


@flawed
async def key_wrapped_in_a_public_key(net, mine):
    outer, inner = net.random(), net.random()
    return await aside(net, mine, [outer, inner + hashed(outer), mine[0] + hashed(inner)])


@flawed
async def masks_from_a_common_coin(net, mine):
    coin = await secure_sum(net, net.random(1))
    return await keyed_sum(net, mine, lambda a, b: hashed(coin[0], a, b))


@flawed
async def backup_under_the_open_share(net, mine):
    share = await masked(net, mine) % net.prime
    opened = await tell(net, "open", share)
    await tell(net, "backup", mine + hashed(share[0]))
    return sum(opened.values())


@flawed
async def answers_a_challenge(net, mine):
    challenge = (await tell(net, "challenge", net.random()))["bo"]
    await net.exchange("answer", {"bo": challenge * mine})
    return await secure_sum(net, mine)


@flawed
async def pad_too_short(net, mine):
    return await aside(net, mine, mine ^ net.random_below(2**15))


@flawed
async def pad_used_twice(net, mine):
    pad = net.random_below(2**40)
    return await aside(net, mine, [mine[0] ^ pad, 0xC0FFEE ^ pad])


@flawed
async def lopsided_pad(net, mine):
    pad = min(net.random_below(2**18), net.random_below(2**18), net.random_below(2**18))
    return await aside(net, mine, (mine + pad) % 2**18)


@flawed
async def four_possible_keys(net, mine):
    return await aside(net, mine, mine + hashed(net.random_below(4)))


@flawed
async def rare_debugging(net, mine):
    return await aside(net, mine, mine * (net.random_below(100_000) == 777))


@flawed
async def more_padding_for_more_pay(net, mine):
    return await aside(net, mine, [0] * net.random_below(1 + mine[0] // 15_000))


@flawed
async def share_at_zero(net, mine):
    return await polynomial_sum(net, mine, {name: x for x, name in enumerate(net.parties, -1)})


@flawed
async def checksum_of_squares(net, mine):
    await secure_sum(net, mine**2)
    return await secure_sum(net, mine)


@sound
async def shares_modulo_a_power_of_two(net, mine):
    return await secure_sum(net, mine, lambda: net.random_below(2**20, mine.shape), 2**20)


@sound
async def pad_taken_off_modulo_a_prime(net, mine):
    return await round_the_table(net, mine, -net.random_below(2**31 - 1, mine.shape), 2**31 - 1)


@sound
async def two_remainders(net, mine):
    a = await secure_sum(net, mine, lambda: net.random_below(1009, mine.shape), 1009)
    b = await secure_sum(net, mine, lambda: net.random_below(1013, mine.shape), 1013)
    return a + 1009 * ((b - a) * pow(1009, -1, 1013) % 1013)


@sound
async def shares_at_odd_points(net, mine):
    points = {name: 2 * x + 1 for x, name in enumerate(net.parties)}
    return await polynomial_sum(net, mine, points)


@sound
async def commit_then_open(net, mine):
    share, salt = await masked(net, mine) % net.prime, net.random()
    await tell(net, "commit", hashed(salt, share[0]))
    await tell(net, "salt", salt)
    return sum((await tell(net, "open", share)).values())


@sound
async def cover_traffic(net, mine):
    return await aside(net, mine, net.random(net.random_below(4)))


@sound
async def mask_in_two_limbs(net, mine):
    high, low = (net.random_below(2**30, mine.shape) for _ in range(2))
    return await round_the_table(net, mine, high * 2**30 + low)


@sound
async def private_keys_and_a_public_nonce(net, mine):
    nonce = sum((await tell(net, "nonce", net.random())).values())
    sent = {peer: net.random() for peer in peers(net)}
    received = await net.exchange("keys", sent)
    return await keyed_sum(
        net, mine, lambda a, b: hashed(nonce, sent[b] if a == net.name else received[a])
    )


@sound
async def collector_drawn_by_lot(net, mine):
    lot = sum((await tell(net, "lot", net.random_below(5))).values())
    collector = net.parties[lot % len(net.parties)]
    shares = await net.exchange("collect", {collector: await masked(net, mine)})
    return (await tell(net, "total", sum(shares.values())))[collector]


@sound
async def jitter_under_a_wide_mask(net, mine):
    jitter, mask = net.random_below(100, mine.shape), net.random_below(2**59, mine.shape)
    return await round_the_table(net, mine, jitter + mask)


# The rest were written for known faults of the lab, so they do not count towards its score.
@flawed
async def subtotal_of_a_branch(net, mine):
    await secure_sum(net, mine * (net.name in ("cy", "dee")))
    return await secure_sum(net, mine)


@flawed
async def mask_is_a_square_of_a_shared_key(net, mine):
    key = net.random(mine.shape)
    await net.exchange("key", {"bo": key})
    return await aside(net, mine, mine + key * key)


@flawed
async def recipient_chosen_by_pay(net, mine):
    await net.exchange("ping", {"bo" if mine[0] > 75_000 else "cy": net.random()})
    return await secure_sum(net, mine)


@flawed
async def blinded_by_a_square(net, mine):
    return await aside(net, mine, (mine + 1) * net.random(mine.shape) ** 2)


@flawed
async def pair_ordered_by_parity(net, mine):
    pair = sorted([int(net.random()), int(net.random())], reverse=bool(mine[0] % 2))
    return await aside(net, mine, pair)


@flawed
async def equal_tags_for_equal_bands(net, mine):
    key = net.random()
    key = (await net.exchange("key", {"cy": key} if net.name == "ana" else {})).get("ana", key)
    tag = hashed(int(key), int(mine[0]) // 10_000) >> 200
    await net.exchange("tag", {"bo": tag} if net.name in ("ana", "cy") else {})
    return await secure_sum(net, mine)


@flawed
async def pad_with_a_modulo_bias(net, mine):
    return await aside(net, mine, (mine + net.random_below(300_000, mine.shape)) % 200_000)


@flawed
async def mask_told_much_later(net, mine):
    total = await aside(net, mine, mine + (mask := net.random(mine.shape)))
    for _ in range(150):
        await tell(net, "idle", net.random())
    await tell(net, "late", mask)
    return total


@flawed
async def mask_passed_through_a_float(net, mine):
    return await aside(net, mine, mine + int(float(net.random())))


async def narrow_when_poor(net, mine):
    bound = 16 if mine[0] < 60_000 else net.prime
    return await round_the_table(net, mine, net.random_below(bound, mine.shape))


async def mask_that_vanishes(net, mine):
    mask = net.random(mine.shape)
    return await round_the_table(net, mine, mask * (mask % 20 != 7))


async def pad_of_36_bits(net, mine):
    return await round_the_table(net, mine, net.random_below(2**36, mine.shape), 2**36)


async def masks_from_a_nonce(net, mine):
    nonce = (await tell(net, "nonce", net.random()))["eli"]
    return await keyed_sum(net, mine, lambda a, b: hashed(nonce, a, b))


async def ring_of_uniform_masks(net, mine):
    return await round_the_table(net, mine, net.random(mine.shape))


async def leaks_and_goes_on(net, mine, extra=lambda mine: mine):
    total = await aside(net, mine, extra(mine))
    for _ in range(250):
        await tell(net, "idle", 0)
    return total


async def hints_and_goes_on(net, mine):
    return await leaks_and_goes_on(net, mine, lambda mine: mine // 50_000)


async def only_goes_on(net, mine):
    return await leaks_and_goes_on(net, mine, lambda mine: 0)


async def step_named_for_the_pay(net, mine):
    await net.exchange(f"band {mine[0] // 20_000}", {})
    return await secure_sum(net, mine)


async def tells_one_cell(net, mine):
    await net.exchange("cell", {"bo": mine[321]} if net.name == "ana" else {})
    return await secure_sum(net, mine)


async def tells_a_difference_of_cells(net, mine):
    await net.exchange("cells", {"bo": mine[321] - mine[322]} if net.name == "ana" else {})
    return await secure_sum(net, mine)


async def looks_through_the_numerator(net, mine):
    return await aside(net, mine, mine * (mine[0].numerator == 52_001))


async def returns_one_salary(net, mine):
    return await secure_sum(net, mine * (net.name == "ana"))


async def returns_a_subtotal(net, mine):
    return await secure_sum(net, mine * (net.name in ("ana", "cy")))


async def pads_each_bit_and_goes_on(net, mine):
    await tell(net, "bits", (mine + net.random(mine.shape)) % 2)
    for _ in range(25):
        await tell(net, "idle", 0)
    return await secure_sum(net, mine)
