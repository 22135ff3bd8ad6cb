import pytest

from protocol.core import field
from protocol.schemes.additive import Additive
from protocol.schemes.fhe.engine import ThresholdBfv


@pytest.fixture
def unencrypted(monkeypatch):
    """In this process, fhe keeps its additive shares but spends no seconds on SEAL, and hides nothing."""

    async def encrypted_sum(engine, ours, spans):
        included = set(engine.included)
        shares, engine.included = await Additive.total(engine, ours), included
        return shares

    async def products(engine, x, y):
        return await encrypted_sum(engine, field.mul(await engine.reveal("masked", x), y), None)

    monkeypatch.setattr(ThresholdBfv, "encrypted_sum", encrypted_sum)
    monkeypatch.setattr(ThresholdBfv, "products", products)
