"""Encrypts and authenticates what one party sends to one other, in one run."""

import secrets

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from parties.transport.identity import Identity, PublicKeys
from protocol.core.messages import pack_numbers

_NONCE_BYTES = 12
OVERHEAD = _NONCE_BYTES + 16


class Seal:
    """Each run and direction has its own key, so a frame opens nowhere but where it was meant to."""

    def __init__(
        self, identity: Identity, run_id: bytes, me: int, peer: int, peer_keys: PublicKeys
    ) -> None:
        shared = identity.sealing.exchange(X25519PublicKey.from_public_bytes(peer_keys.sealing))

        def cipher(sender: int, recipient: int) -> AESGCM:
            info = b"blindsum link 1" + pack_numbers([sender, recipient])
            return AESGCM(HKDF(SHA256(), 32, salt=run_id, info=info).derive(shared))

        self._outgoing, self._incoming = cipher(me, peer), cipher(peer, me)

    def close(self, frame: bytes) -> bytes:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return nonce + self._outgoing.encrypt(nonce, frame, None)

    def open(self, sealed: bytes) -> bytes | None:
        """Return the frame, or None if the peer did not seal exactly this for us in this run."""
        if len(sealed) < OVERHEAD:
            return None
        try:
            return self._incoming.decrypt(
                sealed[:_NONCE_BYTES], memoryview(sealed)[_NONCE_BYTES:], None
            )
        except InvalidTag:
            return None
