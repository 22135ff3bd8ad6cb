"""Five protocols that give the right answer, and give away more."""

from collections.abc import Mapping
from typing import Any

from blindsum import Network


async def reused_mask(net: Network, mine: Any) -> Any:
    peers = [name for name in net.parties if name != net.name]
    mask = net.random(mine.shape)
    return await _masked_sum(net, mine, dict.fromkeys(peers, mask))


async def small_masks(net: Network, mine: Any) -> Any:
    peers = [name for name in net.parties if name != net.name]
    return await _masked_sum(net, mine, {peer: net.random_below(101, mine.shape) for peer in peers})


async def ring(net: Network, mine: Any) -> Any:
    """The first party masks its input, each adds its own, and the first takes the mask off."""
    first = net.parties[0]
    mask = running = net.random(mine.shape) if net.name == first else 0
    for speaker, listener in zip(net.parties, [*net.parties[1:], first], strict=True):
        heard = await net.exchange(
            "pass", {listener: running + mine} if net.name == speaker else {}
        )
        running = heard.get(speaker, running)
    total = dict.fromkeys(net.parties, running - mask) if net.name == first else {}
    return (await net.exchange("total", total))[first]


async def low_degree(net: Network, mine: Any) -> Any:
    shares = await net.exchange("input", _shares(net, mine, degree=net.threshold - 1))
    return await _open(net, sum(shares.values()))


async def bare_product(net: Network, mine: Any) -> Any:
    """Multiply the first two parties' inputs, and open the products of their shares as they are."""
    first, second = net.parties[:2]
    dealt = _shares(net, mine, net.threshold) if net.name in (first, second) else {}
    shares = await net.exchange("input", dealt)
    return await _open(net, shares[first] * shares[second])


async def _masked_sum(net: Network, mine: Any, sent: Mapping[str, Any]) -> Any:
    received = await net.exchange("input", sent)
    masked = mine - sum(sent.values()) + sum(received.values())
    return sum((await net.exchange("open", dict.fromkeys(net.parties, masked))).values())


def _shares(net: Network, secret: Any, degree: int) -> dict[str, Any]:
    coefficients = [secret, *(net.random(getattr(secret, "shape", ())) for _ in range(degree))]
    return {
        name: sum(coefficient * x**k for k, coefficient in enumerate(coefficients))
        for x, name in enumerate(net.parties, 1)
    }


async def _open(net: Network, share: Any) -> Any:
    """Interpolate at 0 from the points 1..n, by Lagrange's formula."""
    shares, secret = await net.exchange("open", dict.fromkeys(net.parties, share)), 0
    for x, name in enumerate(net.parties, 1):
        weight = 1
        for other in set(range(1, len(net.parties) + 1)) - {x}:
            weight *= other * pow(other - x, -1, net.prime)
        secret += weight * shares[name]
    return secret
