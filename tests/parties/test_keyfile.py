import json
import subprocess
import sys

import pytest

from parties.session.keyfile import create_key, load_key, parse_public, public_line
from parties.session.owner_only import trustees
from parties.transport.identity import PublicKeys
from protocol.core.errors import InputError


@pytest.fixture
def path(tmp_path):
    create_key(tmp_path / "my.key")
    return tmp_path / "my.key"


@pytest.mark.skipif(sys.platform == "win32", reason="needs modes")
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


@pytest.mark.parametrize(
    ("access_list", "let_in"),
    [
        ("D:P(A;;FA;;;S-1-5-21-7)", {"S-1-5-21-7"}),
        ("D:AI(D;;FA;;;BG)(A;ID;FA;;;SY)(A;ID;0x1200a9;;;BU)", {"SY", "BU"}),
        ('D:(XA;;FR;;;AU;(@User.Title=="PM"))', {"AU"}),
        ("D:NO_ACCESS_CONTROL", {"WD"}),
        ("", {"WD"}),
    ],
)
def test_an_access_list_of_windows_is_read_for_whom_it_lets_in(access_list, let_in):
    assert trustees(access_list) == let_in


def test_a_key_in_a_file_that_all_can_read_is_refused_on_any_system(path):
    (copy := path.with_name("copy.key")).write_bytes(path.read_bytes())
    if sys.platform == "win32":
        subprocess.run(["icacls", copy, "/grant", "*S-1-1-0:R"], check=True)
    else:
        copy.chmod(0o604)
    with pytest.raises(InputError, match="other users can open"):
        load_key(copy)
