"""Turn a file's bytes into text."""

import codecs
import io
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from protocol.core.errors import InputError

MAX_TABLE_BYTES = 64 * 2**30
MAX_TEXT_BYTES = 64 * 2**20
SAMPLE_BYTES = 2**16
ENCODINGS = ["utf_8", "cp1252"]  # the strictest first
_RESAVE = 'Save it as UTF-8 text (in a spreadsheet, as "CSV UTF-8").'


def read_text(path: Path) -> str:
    """Return all of a small file."""
    with open_bytes(path, MAX_TEXT_BYTES) as raw, as_text(path, raw) as file:
        text = file.read().removeprefix("\ufeff")
    if "\0" in text:
        raise holds_nul(path)
    return text


@contextmanager
def open_bytes(path: Path, max_bytes: int) -> Iterator[BinaryIO]:
    if "\0" in str(path):
        raise InputError(f"{str(path)!r} is not a path. Check the path.")
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            kind = "a directory" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
            raise InputError(f"{path} is {kind}. Give the path of a file.")
        if status.st_size > max_bytes:
            raise InputError(
                f"{path} is larger than the limit of {max_bytes // 2**20:,} MiB. "
                "Check that it is the right file."
            )
        with path.open("rb") as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


@contextmanager
def as_text(path: Path, file: BinaryIO, errors: str = "strict") -> Iterator[TextIO]:
    """Read `file` from its start, as text whose lines all end in a line feed."""
    try:
        encoding = _encoding(path, file)
        file.seek(0)
        with io.TextIOWrapper(file, encoding, errors) as text:
            yield text
    except UnicodeError:
        raise InputError(f"{path} is cut short or mixes encodings. Save it as UTF-8.") from None


def holds_nul(place: object) -> InputError:
    return InputError(
        f"{place} holds a NUL character: it is not text, or is UTF-16 with no byte-order mark, "
        f"or has a stray one to delete. {_RESAVE}"
    )


def _encoding(path: Path, file: BinaryIO) -> str:
    from charset_normalizer import from_bytes

    file.seek(0)
    if (sample := file.read(SAMPLE_BYTES)).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf_16"
    # ASCII fits every encoding, so the sample is the first stretch that holds something else.
    while sample and sample.isascii():
        sample = file.read(SAMPLE_BYTES)
    sample += re.split(rb"[^\x80-\xbf]", file.read(3))[0]  # the rest of a character in UTF-8
    # A table is not prose: however messy it looks, only whether it decodes counts.
    matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
    if not matches:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. {_RESAVE}")
    return min((match.encoding for match in matches), key=ENCODINGS.index)
