"""Jobs for a child process, which finds them here by name."""

import os
import random
import subprocess
import sys

import numpy as np

from parties.transport.identity import Identity
from protocol.core.randomness import Randomness


def tell_pid(parent):
    parent.tell(os.getpid())


def tell_surroundings(parent):
    print("from the child")
    parent.tell((os.path.realpath("."), os.environ.get("SETTING")))


def tell_draws(parent):
    parent.tell((random.random(), np.random.random(), Randomness().seed(), Identity().public))


def start_a_sleeper(parent):
    parent.tell(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"]).pid)


def search_own_memory(parent):
    """Look for a secret, of which it is told only a reversed copy."""
    backwards, found, _given = parent.hear(), False, parent.hear()
    with open("/proc/self/maps") as maps, open("/proc/self/mem", "rb", 0) as memory:  # noqa: PTH123
        for span, rights, *_ in map(str.split, maps.readlines()):
            start, end = (int(address, 16) for address in span.split("-"))
            if rights.startswith("rw"):
                memory.seek(start)
                found = found or backwards in memory.read(end - start)[::-1]
    parent.tell(found)
