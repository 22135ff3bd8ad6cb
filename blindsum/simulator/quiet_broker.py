"""amqtt without its costliest habit: it spells out each payload for a debug line that no one logs."""

from amqtt.broker import Broker
from amqtt.session import Session


class _Payload(bytes):
    def __repr__(self) -> str:
        return f"<{len(self)} bytes>"


class QuietBroker(Broker):  # type: ignore[misc]
    async def _broadcast_message(
        self,
        session: Session | None,
        topic: str | None,
        data: bytes | bytearray | None,
        force_qos: int | None = None,
    ) -> None:
        await super()._broadcast_message(session, topic, data and _Payload(data), force_qos)
