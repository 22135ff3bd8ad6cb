"""The `blindsum` command, in this process or as the installed program."""

import io
import json
import shutil
import subprocess
import sys
import sysconfig
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from decimal import Decimal
from unittest.mock import patch

import pytest

from blindsum.cli import main


@dataclass
class Printed:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_float=Decimal)

    @property
    def prose(self):
        return " ".join(self.out.split())


def command(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with (
        patch.object(sys, "argv", ["blindsum", *map(str, arguments)]),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ending,
    ):
        main()
    return Printed(ending.value.code, out.getvalue(), err.getvalue())


def in_memory(scenario, *arguments):
    return command("run", scenario, "--broker", "memory", *arguments)


def installed():
    return shutil.which("blindsum", path=sysconfig.get_path("scripts"))


@contextmanager
def started(*arguments, cwd=None):
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [installed(), *map(str, arguments)], cwd=cwd, stdout=pipe, stderr=pipe, encoding="utf-8"
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def finished(process):
    out, err = process.communicate(timeout=120)
    return Printed(process.returncode, out, err)
