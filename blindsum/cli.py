"""The `blindsum` command. It imports nothing slow until it can catch Ctrl-C."""

import atexit
import errno
import gc
import io
import os
import sys
from contextlib import suppress

from protocol.core.errors import Abort, InputError

BAD_INPUT, INTERRUPTED = 2, 130
_REMEDIES = {
    errno.EMFILE: "Raise the limit (ulimit -n), or simulate with --broker memory.",
    errno.ENOSPC: "Free some space, or send the output to another disk.",
}


def main() -> None:
    try:
        _run()
    except (Exception, KeyboardInterrupt) as error:
        if _interrupted(error):
            sys.exit(INTERRUPTED)
        raise
    finally:
        _drop_unwritten()


def _run() -> None:
    # The collector would keep rescanning modules, while they are imported and again at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe on Windows would otherwise fail at the first ε.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    from blindsum.commands.main import app
    from blindsum.commands.options import EXIT_STATUS

    try:
        try:
            app()
        except SystemExit:
            if sys.stdout is not None:
                sys.stdout.flush()
            raise
    except InputError as error:
        _fail(f"error: {error}", BAD_INPUT)
    except Abort as abort:
        _fail(f"aborted: {abort}", EXIT_STATUS["aborted"])
    except OSError as error:
        # Windows has no EPIPE for a reader that has left.
        closed = errno.EINVAL if sys.platform == "win32" and not error.filename else errno.EPIPE
        if error.errno in (errno.EPIPE, closed):
            sys.exit(1)
        place = f"{error.filename}: " if error.filename and error.errno != errno.EMFILE else ""
        remedy = _REMEDIES.get(error.errno or 0, "Mend that and retry.")
        _fail(f"error: {place}{error.strerror or error}. {remedy}", BAD_INPUT)


def _fail(message: str, status: int) -> None:
    from blindsum.render.text.terminal import Terminal

    with suppress(OSError):
        Terminal(stderr=True).line(message, "red")
    sys.exit(status)


def _interrupted(error: BaseException | None) -> bool:
    """Ctrl-C inside an extension module comes out as an error of that module's own."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__ or error.__cause__
    return error is not None


def _drop_unwritten() -> None:
    """At exit Python would try a failed stream once more, and print a traceback."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
