"""Someone subscribed to every topic on the broker learns no input, mask or total."""

import asyncio
import struct
from functools import partial
from pathlib import Path

import blindsum
import unsealed
from blindsum.simulator.children import Children
from protocol.core.randomness import SEED_BYTES, Randomness
from servers import PATIENCE

NAMES = {"party.ana.name": "anastasia", "party.bo.name": "bonifacio", "party.cy.name": "cyrillus"}


async def overhear(broker):
    async with broker.client("eavesdropper", PATIENCE) as client, asyncio.timeout(PATIENCE):
        await client.subscribe("#", qos=1)
        result = await asyncio.to_thread(
            blindsum.run, "salaries", broker=str(broker), overrides=NAMES, explain=True
        )
        await client.publish("end", b"", qos=1)
        heard = []
        async for message in client.messages:
            if message.topic.value == "end":
                break
            heard.append(message.topic.value.encode() + b" " + message.payload)
    return result, heard


def secrets_found(result, heard):
    """Look for each secret as it is, and try every stretch of the traffic as a mask's seed."""
    cell = result.simulation.explanation[1]
    traffic = b"".join(heard)
    starts = range(len(traffic) - SEED_BYTES + 1)
    stretches = {traffic[at : at + SEED_BYTES] for at in starts}
    expanded = {int(Randomness(stretch).elements(2)[1]) for stretch in stretches}
    masks = {mask for sent in cell["sent"].values() for mask in sent.values()}

    def seen(numbers):
        return [struct.pack("<Q", number) in traffic for number in numbers]

    found = {
        "names": any(name.encode() in traffic for name in cell["inputs"]),
        "inputs": any(seen(cell["inputs"].values())),
        "masks": bool(masks & expanded) or any(seen(masks)),
        "masked inputs": any(seen(cell["opened"].values())),
        "total": any(seen([cell["total"]])) or all(seen(cell["opened"].values())),
    }
    return {kind for kind, present in found.items() if present}


async def test_an_eavesdropper_finds_nothing(broker):
    result, heard = await overhear(broker)
    assert result.simulation.outcome == "correct"
    assert len(heard) >= 12
    assert secrets_found(result, heard) == set()


async def test_without_sealing_the_same_eavesdropper_finds_the_masks_and_the_total(
    broker, monkeypatch
):
    start = Children.start

    def start_unsealed(children, name, job):
        start(children, name, partial(unsealed.without_sealing, job))

    monkeypatch.setenv("PYTHONPATH", str(Path(unsealed.__file__).parent))
    monkeypatch.setattr(Children, "start", start_unsealed)
    assert secrets_found(*await overhear(broker)) == {"masks", "masked inputs", "total"}
