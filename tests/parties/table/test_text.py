import subprocess
import sys

import pytest

from parties.table import read_text
from parties.table.text import MAX_TEXT_BYTES
from protocol.core.errors import InputError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text", ["", "é", "a = 1\n", 't = "Zürich – 5 €"\n', "x\n" * 99_999 + "ñ"], ids=len
)
def test_text_comes_back_as_written(tmp_path, encoding, text):
    path = tmp_path / "t.toml"
    path.write_text(text, encoding, newline="\r\n")
    assert read_text(path) == text


def test_unreadable_files(tmp_path):
    (tmp_path / "binary").write_bytes(bytes(range(256)))
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(MAX_TEXT_BYTES + 1)
    problems = {
        "absent": "does not exist",
        "": "a directory",
        "binary": "not text",
        "huge": "limit",
    }
    for name, message in problems.items():
        with pytest.raises(InputError, match=message):
            read_text(tmp_path / name)


def test_importing_the_package_loads_no_reader():
    code = "import sys, parties.table; assert not {'duckdb', 'charset_normalizer'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True)
