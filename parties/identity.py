"""A party's keys, and the id that binds every message and signature to one run."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from parties.study import Study
from protocol.messages import digest, pack, pack_numbers
from protocol.signing import Signer, Verified


@dataclass(frozen=True)
class PublicKeys:
    signing: bytes
    sealing: bytes


@dataclass(frozen=True)
class Session:
    """The public facts of one run. Its id changes if any of them does."""

    study_digest: bytes
    label: str
    threshold: int
    names: tuple[str, ...]
    keys: Sequence[PublicKeys]

    @classmethod
    def fresh(cls, study: Study, keys: Sequence[PublicKeys]) -> "Session":
        """Start a run under a label that was never used before."""
        return cls(study.digest, secrets.token_hex(16), study.terms.threshold, study.roles, keys)

    @property
    def run_id(self) -> bytes:
        people = zip(self.names, self.keys, strict=True)
        return digest(
            b"blindsum run 1",
            self.study_digest,
            self.label.encode(),
            pack_numbers([self.threshold]),
            *(pack(name.encode(), keys.signing, keys.sealing) for name, keys in people),
        )


class Identity:
    def __init__(self) -> None:
        self.signing = Ed25519PrivateKey.generate()
        self.sealing = X25519PrivateKey.generate()
        self.public = PublicKeys(
            self.signing.public_key().public_bytes_raw(),
            self.sealing.public_key().public_bytes_raw(),
        )

    def signer(self, session: Session, me: int, verified: Verified | None = None) -> Signer:
        return Signer(
            session.run_id, [keys.signing for keys in session.keys], me, self.signing, verified
        )
