"""Disks that run out of room."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest


@contextmanager
def small_disk(folder):
    """Mount a real file system of 1 MB."""
    folder.mkdir(parents=True, exist_ok=True)
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", folder]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, leaving=0):
    """Take all the free space but `leaving` bytes, and return the file that holds it."""
    with (filler := disk / "filler").open("ab", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(4096))
        file.truncate(os.fstat(file.fileno()).st_size - leaving)
    return filler


@contextmanager
def files_up_to(size):
    """Make every write past `size` fail. This needs no rights, and Python ignores the signal."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
