"""Ordered, exactly-once delivery to one peer, over a broker that may lose or repeat anything.

There is no I/O here: the caller passes in frames and the time, and sends the frames it gets back.

No timer can tell a slow line from a lost frame, so a sender that waits too long only polls. The poll
travels behind its frames: if it finds some missing, they were lost, and are sent again.
"""

import struct
from collections import deque

from parties.transport.sealing import Seal

CHUNK_BYTES = 127 * 1024
# Room for a frame's header and seal, and for a bundle's.
FRAMING_BYTES = 256
# With its topic this fits a packet of 128 KiB, a common limit.
PAYLOAD_BYTES = CHUNK_BYTES + FRAMING_BYTES
MAX_MESSAGE_BYTES = 2**31
# Frames that may be unacknowledged at once. It also caps what a receiver holds out of order.
WINDOW = 16
ACK_DELAY = 0.25
FIRST_POLL = 1.0
LONGEST_POLL = 4.0

# The frame's number, how many of the peer's frames have arrived in order, and the kind.
_HEADER = struct.Struct("<QQB")
_ACK_ONLY, _PART, _LAST_PART, _POLL, _MISSING = range(5)


class Link:
    def __init__(
        self, seal: Seal, largest_message: int = MAX_MESSAGE_BYTES, chunk: int = CHUNK_BYTES
    ) -> None:
        self._seal, self._largest_message, self._chunk = seal, largest_message, chunk
        self._unacknowledged: deque[tuple[int, memoryview]] = deque()
        self._acknowledged = 0
        self._sent = 0
        self._poll_at = 0.0
        self._poll_after = FIRST_POLL
        # Names the polls since we last started over, so that each loss is made good once.
        self._attempt = 0
        self._polled = False

        self._early: dict[int, tuple[int, memoryview]] = {}
        self._parts: list[memoryview] = []
        self.received = 0
        self._confirmed = 0
        self._ack_at: float | None = None
        # The attempt whose poll found frames missing here.
        self._missed: bytes | None = None

    @property
    def delivered(self) -> bool:
        """Whether the peer has acknowledged all that we sent."""
        return not self._unacknowledged

    @property
    def idle(self) -> bool:
        return self.delivered and self._ack_at is None

    def queue(self, message: bytes) -> None:
        view = memoryview(message)
        for start in range(0, len(view) or 1, self._chunk):
            kind = _LAST_PART if start + self._chunk >= len(view) else _PART
            self._unacknowledged.append((kind, view[start : start + self._chunk]))

    def accept(self, sealed: bytes, now: float) -> list[bytes]:
        """Take a payload from the broker, and return the messages that it completes."""
        frame = self._seal.open(sealed) if len(sealed) <= self._chunk + FRAMING_BYTES else None
        if frame is None or not 0 <= len(frame) - _HEADER.size <= min(
            self._chunk, self._largest_message
        ):
            return []
        number, acknowledged, kind = _HEADER.unpack_from(frame)
        self._note_acknowledgement(acknowledged, now)
        if kind == _POLL:
            self._ack_at = now
            self._missed = frame[_HEADER.size :][:8] if number > self.received else None
        elif kind == _MISSING and self._polled and frame[_HEADER.size :] == self._attempt_name:
            self.start_over()
        if kind not in (_PART, _LAST_PART):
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
        frames = []
        if self._missed is not None:
            frames.append(self._frame(_MISSING, self._missed))
            self._missed = None
        if self._sent == self._acknowledged:
            self._poll_at = now + self._poll_after
        elif now >= self._poll_at:
            frames.append(self._frame(_POLL, self._attempt_name))
            self._poll_after = min(2 * self._poll_after, LONGEST_POLL)
            self._polled, self._poll_at = True, now + self._poll_after
        while self._sent - self._acknowledged < min(WINDOW, len(self._unacknowledged)):
            frames.append(self._frame(*self._unacknowledged[self._sent - self._acknowledged]))
            self._sent += 1
        if self._ack_at is not None and (hurry or now >= self._ack_at):
            frames.append(self._frame(_ACK_ONLY, b""))
        return frames

    def start_over(self) -> None:
        """Send again all that is unacknowledged, as after a lost connection."""
        self._sent, self._poll_after = self._acknowledged, FIRST_POLL
        self._attempt, self._polled = self._attempt + 1, False

    @property
    def _attempt_name(self) -> bytes:
        return self._attempt.to_bytes(8)

    def _frame(self, kind: int, chunk: bytes | memoryview) -> bytes:
        self._confirmed, self._ack_at = self.received, None
        return self._seal.close(_HEADER.pack(self._sent, self.received, kind) + chunk)

    def _note_acknowledgement(self, count: int, now: float) -> None:
        fresh = min(count - self._acknowledged, len(self._unacknowledged))
        if fresh > 0:
            for _ in range(fresh):
                self._unacknowledged.popleft()
            self._acknowledged += fresh
            self._sent = max(self._sent, self._acknowledged)
            self._poll_after = FIRST_POLL
            self._poll_at = now + FIRST_POLL

    def _take_in_order(self) -> list[bytes]:
        messages = []
        while (
            self.received in self._early and len(self._parts) * self._chunk < self._largest_message
        ):
            kind, chunk = self._early.pop(self.received)
            self.received += 1
            self._parts.append(chunk)
            if kind == _LAST_PART:
                messages.append(b"".join(self._parts))
                self._parts = []
        return messages
