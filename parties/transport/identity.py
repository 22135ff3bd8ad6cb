"""A party's keys, and the id that binds every message and signature to one run."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from protocol.core.messages import digest, pack, pack_numbers
from protocol.core.parameters import Parameters
from protocol.core.signing import Signer, Verified, Verifier

SECRET_BYTES = 64


@dataclass(frozen=True)
class PublicKeys:
    signing: bytes
    sealing: bytes

    @cached_property
    def tag(self) -> str:
        """Stands for the party in topics, where a name could break a broker or give it away."""
        return digest(b"blindsum tag 1", self.signing, self.sealing)[:8].hex()


@dataclass(frozen=True)
class Session:
    """The public facts of one run. Its id changes if any of them does."""

    study_digest: bytes
    label: str
    threshold: int
    names: tuple[str, ...]
    keys: Sequence[PublicKeys]
    contributors: int = 0

    @classmethod
    def of(cls, study: bytes, label: str, params: Parameters, keys: Sequence[PublicKeys]) -> Self:
        return cls(study, label, params.threshold, params.roles, keys, len(params.contributors))

    @cached_property
    def run_id(self) -> bytes:
        people = zip(self.names, self.keys, strict=True)
        return digest(
            b"blindsum run 1",
            self.study_digest,
            self.label.encode(),
            pack_numbers([self.threshold, self.contributors]),
            *(pack(name.encode(), keys.signing, keys.sealing) for name, keys in people),
        )

    @cached_property
    def signing_keys(self) -> list[bytes]:
        return [keys.signing for keys in self.keys]

    def verifier(self) -> Verifier:
        return Verifier(self.run_id, self.signing_keys)


class Identity:
    def __init__(self, secret: bytes | None = None) -> None:
        secret = secrets.token_bytes(SECRET_BYTES) if secret is None else secret
        self.signing = Ed25519PrivateKey.from_private_bytes(secret[: SECRET_BYTES // 2])
        self.sealing = X25519PrivateKey.from_private_bytes(secret[SECRET_BYTES // 2 :])
        self.public = PublicKeys(
            self.signing.public_key().public_bytes_raw(),
            self.sealing.public_key().public_bytes_raw(),
        )

    def signer(self, session: Session, me: int, verified: Verified | None = None) -> Signer:
        return Signer(session.run_id, session.signing_keys, me, self.signing, verified)
