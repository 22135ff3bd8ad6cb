"""Rounds of short messages among three bare MQTT clients: round_trip.py ROUNDS BROKER

There is no sealing, resending or arithmetic, so this is the floor for dependent products.
"""

import asyncio
import sys
import time
from collections import Counter
from functools import partial

import work

from blindsum.simulator.brokers import private_broker
from blindsum.simulator.child import Parent
from blindsum.simulator.children import Children
from parties.transport.address import Address

PARTIES = range(3)
PADDING = bytes(100)


async def exchange(me: int, rounds: int, address: Address, parent: Parent) -> None:
    peers, heard = [peer for peer in PARTIES if peer != me], Counter[int]()
    async with address.client(f"bare{me}", 10) as client:
        await client.subscribe(f"bare/{me}", qos=1)
        parent.tell("connected")
        parent.hear()
        for round in range(rounds):
            payload = round.to_bytes(4) + PADDING
            await asyncio.gather(*(client.publish(f"bare/{j}", payload, qos=1) for j in peers))
            while heard[round] < len(peers):
                heard[int.from_bytes((await anext(client.messages)).payload[:4])] += 1
        parent.tell(time.time())
        await asyncio.Event().wait()


def play(me: int, rounds: int, address: Address, parent: Parent) -> None:
    asyncio.run(exchange(me, rounds, address, parent))


def main(rounds: int, broker: str) -> None:
    import round_trip  # A child finds `play` by its module's name, which cannot be __main__.

    serve = private_broker(broker)
    assert serve is not None
    with Children() as children:
        children.start("broker", serve)
        _, address = children.hear(60)
        for me in PARTIES:
            children.start(me, partial(round_trip.play, me, rounds, address))
        assert all(children.hear(60)[1] == "connected" for _ in PARTIES)
        began = time.time()
        for me in PARTIES:
            children.tell(me, "go")
        work.report(seconds=max(children.hear(120)[1] for _ in PARTIES) - began)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
