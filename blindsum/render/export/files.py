"""Files that a command is asked to write."""

import os
from collections.abc import Iterable
from pathlib import Path

from protocol.core.errors import InputError


def check_writable(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse a bad destination before the run, while nothing has been spent."""
    try:
        is_input = path.exists() and any(file.exists() and path.samefile(file) for file in inputs)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}. Check the path.") from None
    if is_input:
        raise InputError(f"{path}: this run reads that file. Write to another.")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path}: cannot be written. Name a file in a folder that exists.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"{path}: no permission to write. Choose another place.")


def write_text(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Choose another place.") from None
