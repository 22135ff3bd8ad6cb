"""New files that appear whole or not at all, and outlast a power cut."""

import errno
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl


def create_file(path: Path, content: bytes) -> None:
    """Raises FileExistsError, and never overwrites."""
    with draft_in(path.parent) as draft:
        with draft.open("xb") as file:
            file.write(content)
        publish(draft, path)


def try_writing(folder: Path) -> None:
    """Raise what a write would. `os.access` knows neither a full disk nor the rights of Windows."""
    with draft_in(folder) as draft, draft.open("xb") as file:
        file.write(secrets.token_bytes(4096))
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """Lend an unused name, and remove whatever has it afterwards."""
    draft = folder / f".blindsum-{secrets.token_hex(8)}"
    try:
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


def publish(draft: Path, path: Path) -> None:
    """Give a draft its name. Of two processes at once, one gets FileExistsError."""
    with draft.open("r+b") as file:
        sync(file.fileno())
    if sys.platform == "win32":
        # Here a rename never overwrites, and a folder cannot be opened to sync it.
        draft.rename(path)
    else:
        try:
            os.link(draft, path)
        except FileExistsError:
            raise
        except OSError:
            # FAT, exFAT and many network drives have no hard links.
            with _opened(path.parent) as folder:
                fcntl.flock(folder, fcntl.LOCK_EX)
                if os.path.lexists(path):
                    raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST)) from None
                draft.rename(path)
        # Some file systems cannot sync a folder.
        with suppress(OSError), _opened(path.parent) as folder:
            sync(folder)


def sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":
        # There fsync stops at the drive's cache. Network drives refuse this stronger request.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
