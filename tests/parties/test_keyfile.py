import json

import pytest

from parties.session.keyfile import create_key, load_key, parse_public, public_line
from parties.transport.identity import PublicKeys
from protocol.core.errors import InputError


@pytest.fixture
def path(tmp_path):
    create_key(tmp_path / "my.key")
    return tmp_path / "my.key"


def test_a_key_is_for_its_owner_alone(path):
    assert path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o640)
    with pytest.raises(InputError, match="chmod 600"):
        load_key(path)


def test_a_key_is_never_overwritten(path):
    before = load_key(path).public
    with pytest.raises(InputError, match="never overwritten"):
        create_key(path)
    assert load_key(path).public == before


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"format": 2}, "Upgrade blindsum"),
        ({"secret": "abcd"}, "not a private key"),
        ({"kind": "other"}, "not a private key"),
    ],
)
def test_a_file_that_is_not_our_key_is_refused_without_being_quoted(path, change, told):
    saved = json.loads(path.read_text()) | change
    path.write_text(json.dumps(saved))
    with pytest.raises(InputError, match=told) as refusal:
        load_key(path)
    assert saved["secret"] not in str(refusal.value)


def test_a_public_key_survives_an_email_but_no_slip(path):
    line = public_line(public := load_key(path).public)
    assert parse_public("here", f" {line[:60].upper()}\n{line[60:]} ") == public
    for at in range(len(line)):
        with pytest.raises(InputError, match="not a whole public key"):
            parse_public("here", line[:at] + "ab"[line[at] == "a"] + line[at + 1 :])


def test_a_public_key_that_would_seal_nothing_is_refused(path):
    with pytest.raises(InputError, match="not a whole public key"):
        parse_public("here", public_line(PublicKeys(load_key(path).public.signing, bytes(32))))
