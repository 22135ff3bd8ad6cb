"""Ordered, exactly-once delivery to one peer, over a broker that may lose or repeat anything.

There is no I/O here: the caller passes in frames and the time, and sends the frames it gets back.
"""

import struct
from collections import deque

from parties.transport.sealing import Seal

CHUNK_BYTES = 256 * 1024
MAX_MESSAGE_BYTES = 2**31
# Frames that may be unacknowledged at once. It also caps what a receiver holds out of order.
WINDOW = 16
ACK_DELAY = 0.25
FIRST_RESEND = 1.0
LONGEST_RESEND = 4.0

# The frame's number, how many of the peer's frames have arrived in order, and the kind.
_HEADER = struct.Struct("<QQB")
_ACK_ONLY, _PART, _LAST_PART = range(3)


class Link:
    def __init__(self, seal: Seal, largest_message: int = MAX_MESSAGE_BYTES) -> None:
        self._seal, self._largest_message = seal, largest_message
        self._unacknowledged: deque[tuple[int, memoryview]] = deque()
        self._acknowledged = 0
        self._sent = 0
        self._resend_at = 0.0
        self._resend_after = FIRST_RESEND

        self._early: dict[int, tuple[int, memoryview]] = {}
        self._parts: list[memoryview] = []
        self.received = 0
        self._confirmed = 0
        self._ack_at: float | None = None

    @property
    def delivered(self) -> bool:
        """Whether the peer has acknowledged all that we sent."""
        return not self._unacknowledged

    @property
    def idle(self) -> bool:
        return self.delivered and self._ack_at is None

    def queue(self, message: bytes) -> None:
        view = memoryview(message)
        for start in range(0, len(view) or 1, CHUNK_BYTES):
            kind = _LAST_PART if start + CHUNK_BYTES >= len(view) else _PART
            self._unacknowledged.append((kind, view[start : start + CHUNK_BYTES]))

    def accept(self, sealed: bytes, now: float) -> list[bytes]:
        """Take a payload from the broker, and return the messages that it completes."""
        frame = self._seal.open(sealed) if len(sealed) < 2 * CHUNK_BYTES else None
        if frame is None or not 0 <= len(frame) - _HEADER.size <= min(
            CHUNK_BYTES, self._largest_message
        ):
            return []
        number, acknowledged, kind = _HEADER.unpack_from(frame)
        self._note_acknowledgement(acknowledged, now)
        if kind == _ACK_ONLY:
            return []
        if self.received <= number < self.received + WINDOW:
            self._early[number] = (kind, memoryview(frame)[_HEADER.size :])
        messages = self._take_in_order()
        if self.received - self._confirmed >= WINDOW // 4:
            self._ack_at = now
        elif self._ack_at is None:
            # Usually our next message carries the acknowledgement for free.
            self._ack_at = now + ACK_DELAY
        return messages

    def due(self, now: float, *, hurry: bool = False) -> list[bytes]:
        """Return the sealed frames to publish now. With `hurry`, acknowledge without delay."""
        if self._sent > self._acknowledged and now >= self._resend_at:
            self.start_over()
            self._resend_after = min(2 * self._resend_after, LONGEST_RESEND)
        if self._sent == self._acknowledged:
            self._resend_at = now + self._resend_after
        frames = []
        while self._sent - self._acknowledged < min(WINDOW, len(self._unacknowledged)):
            frames.append(self._frame(*self._unacknowledged[self._sent - self._acknowledged]))
            self._sent += 1
        if self._ack_at is not None and (hurry or now >= self._ack_at):
            frames.append(self._frame(_ACK_ONLY, memoryview(b"")))
        return frames

    def start_over(self) -> None:
        """Send again all that is unacknowledged, as after a lost connection."""
        self._sent = self._acknowledged

    def _frame(self, kind: int, chunk: memoryview) -> bytes:
        self._confirmed, self._ack_at = self.received, None
        return self._seal.close(_HEADER.pack(self._sent, self.received, kind) + chunk)

    def _note_acknowledgement(self, count: int, now: float) -> None:
        fresh = min(count - self._acknowledged, len(self._unacknowledged))
        if fresh > 0:
            for _ in range(fresh):
                self._unacknowledged.popleft()
            self._acknowledged += fresh
            self._sent = max(self._sent, self._acknowledged)
            self._resend_after = FIRST_RESEND
            self._resend_at = now + FIRST_RESEND

    def _take_in_order(self) -> list[bytes]:
        messages = []
        while (
            self.received in self._early and len(self._parts) * CHUNK_BYTES < self._largest_message
        ):
            kind, chunk = self._early.pop(self.received)
            self.received += 1
            self._parts.append(chunk)
            if kind == _LAST_PART:
                messages.append(b"".join(self._parts))
                self._parts = []
        return messages
