"""A party's private key as a file, and its public key as a line for a study."""

import base64
import json
import os
import secrets
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from parties.session import owner_only
from parties.session.weak_keys import is_weak
from parties.table import read_text
from parties.transport.identity import SECRET_BYTES, Identity, PublicKeys
from protocol.core.errors import InputError
from protocol.core.messages import digest
from release.accounting.storage import draft_in, publish

FORMAT = 1
KIND = "blindsum private key"
_PREFIX = "bs1-"
_KEY_BYTES = 32
# Catches a slip in copying. With it the whole is a multiple of five bytes, and needs no padding.
_CHECK_BYTES = 6
_PROBE = X25519PrivateKey.generate()


def create_key(path: Path) -> Identity:
    secret = secrets.token_bytes(SECRET_BYTES)
    try:
        if os.path.lexists(path):
            raise FileExistsError
        with draft_in(path.parent) as draft:
            with os.fdopen(owner_only.create(draft), "w", encoding="utf-8") as file:
                if owner_only.others_can_open(draft):
                    raise InputError(
                        f"{path}: this disk cannot keep a file from other users. Choose a folder "
                        "on the system's own."
                    )
                saved = {"kind": KIND, "format": FORMAT, "secret": secret.hex()}
                print(json.dumps(saved), file=file)
            publish(draft, path)
    except FileExistsError:
        raise InputError(
            f"{path}: this file exists, and a key is never overwritten. Choose another name, or see "
            "its public key with --show."
        ) from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Choose another place.") from None
    return Identity(secret)


def load_key(path: Path) -> Identity:
    text = read_text(path)
    try:
        saved = json.loads(text)
        later = saved["format"] > FORMAT
        if saved["kind"] != KIND or not (
            later or len(secret := bytes.fromhex(saved["secret"])) == SECRET_BYTES
        ):
            raise ValueError
    except (ValueError, LookupError, TypeError, RecursionError):
        raise InputError(f"{path}: not a private key. Give the file that keygen made.") from None
    if later:
        raise InputError(f"{path}: this key is of a later format. Upgrade blindsum.")
    if owner_only.others_can_open(path):
        raise InputError(
            f"{path}: other users can open this private key. {owner_only.REMEDY}, or make a new one "
            "if any of them might have."
        )
    return Identity(secret)


def public_line(keys: PublicKeys) -> str:
    both = keys.signing + keys.sealing
    return _PREFIX + base64.b32encode(both + digest(both)[:_CHECK_BYTES]).decode().lower()


def parse_public(place: str, line: str) -> PublicKeys:
    # The line is never quoted: it may be a private key, pasted by mistake.
    line = "".join(line.split()).lower()
    try:
        raw = base64.b32decode(line.removeprefix(_PREFIX), casefold=True)
        keys = PublicKeys(raw[:_KEY_BYTES], raw[_KEY_BYTES : 2 * _KEY_BYTES])
        if public_line(keys) != line:
            raise ValueError
        # This refuses the few points that would give a shared secret which anyone can compute.
        _PROBE.exchange(X25519PublicKey.from_public_bytes(keys.sealing))
    except ValueError:
        raise InputError(
            f'{place}: not a whole public key. Copy the line that starts with "{_PREFIX}" from its '
            "owner's `blindsum keygen`."
        ) from None
    if is_weak(keys.signing):
        raise InputError(
            f"{place}: anyone could sign for this key, and keygen makes none like it. Ask its owner "
            "for a new one."
        )
    return keys
