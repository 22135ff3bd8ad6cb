"""Files that a command is asked to write. Each is written whole or not at all."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from protocol.core.errors import InputError
from release.accounting.storage import draft_in, sync, try_writing

# A closed folder, another owner's file, a file mounted by itself, or a disk without owners.
_IRREPLACEABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY, errno.ENOTSUP, errno.ENOSYS)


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
    with _explained(path):
        if not path.exists():
            try_writing(path.resolve().parent)
        elif path.is_file() and _standard_stream(path.stat()) is None:
            # Windows refuses this while a spreadsheet has the file open.
            path.open("ab").close()
            try:
                try_writing(path.resolve().parent)
            except OSError as error:
                if error.errno not in _IRREPLACEABLE:
                    raise


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.replace("\n", os.linesep).encode())


def write_bytes(path: Path, content: bytes) -> None:
    with _explained(path):
        _write(path, content)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Choose another place.") from None


def _write(path: Path, content: bytes) -> None:
    try:
        old = path.stat()
    except FileNotFoundError:
        _replace(path.resolve(), content, None)
        return
    if (descriptor := _standard_stream(old)) is not None:
        # Opened by name, a redirected stream would start at 0, over what is printed.
        sys.stdout.flush()
        with open(descriptor, "wb", closefd=False) as stream:
            stream.write(content)
    elif not stat.S_ISREG(old.st_mode):
        path.write_bytes(content)
    elif not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    elif old.st_nlink != 1:
        _overwrite(path, content)
    else:
        try:
            _replace(path.resolve(), content, old)
        except OSError as error:
            if error.errno not in _IRREPLACEABLE:
                raise
            _overwrite(path, content)


def _standard_stream(file: os.stat_result) -> int | None:
    for descriptor in (1, 2):
        with suppress(OSError):
            # Windows gives every device the number 0.
            if file.st_ino and os.path.samestat(file, os.fstat(descriptor)):
                return descriptor
    return None


def _replace(path: Path, content: bytes, old: os.stat_result | None) -> None:
    mode = 0o666 if old is None else 0o600
    with draft_in(path.parent) as draft:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if sys.platform != "win32" and old is not None:
                os.fchown(file.fileno(), old.st_uid, old.st_gid)
                shutil.copystat(path, draft)
            file.write(content)
            file.flush()
            sync(file.fileno())
        draft.replace(path)


def _overwrite(path: Path, content: bytes) -> None:
    """For a file that no other can stand in for. A failed write puts the old content back."""
    old = path.read_bytes()
    try:
        _fill(path, content)
    except BaseException:
        _fill(path, old)
        raise


def _fill(path: Path, content: bytes) -> None:
    # Cut last, so that the old content keeps its room on the disk.
    with path.open("r+b") as file:
        file.write(content)
        file.truncate()
        sync(file.fileno())
