"""Seals a parcel under a one-time key, so that it can be sent again in public.

If the parcel is bad, its recipient gives up that key. Anyone can then open this one parcel and see
for themselves, and nothing else that was ever sent to the recipient.
"""

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from protocol.core.messages import Malformed, Part, as_bytes

KEY_BYTES = 32
# Each derived key seals a single message.
_NONCE = bytes(12)


def public_half(private: bytes) -> bytes:
    return X25519PrivateKey.from_private_bytes(private).public_key().public_bytes_raw()


def as_public_key(part: Part) -> bytes:
    """Refuse the few points for which the exchange fails, whatever the private key."""
    _cipher(bytes(KEY_BYTES), public := as_bytes(part, KEY_BYTES))
    return public


def seal(own_private: bytes, their_public: bytes, content: bytes) -> bytes:
    sealed = _cipher(own_private, their_public).encrypt(_NONCE, content, None)
    return public_half(own_private) + sealed


def unseal(private: bytes, sealed: bytes) -> bytes:
    try:
        return _cipher(private, sealed[:KEY_BYTES]).decrypt(_NONCE, sealed[KEY_BYTES:], None)
    except InvalidTag:
        raise Malformed from None


def _cipher(private: bytes, public: bytes) -> AESGCM:
    try:
        key = X25519PrivateKey.from_private_bytes(private)
        shared = key.exchange(X25519PublicKey.from_public_bytes(public))
    except ValueError:
        raise Malformed from None
    return AESGCM(HKDF(SHA256(), 32, salt=None, info=b"blindsum parcel 1").derive(shared))
