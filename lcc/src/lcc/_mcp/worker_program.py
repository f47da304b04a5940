"""The program of the worker process: it does one piece of work after another, on its main thread.

It greets with a line that holds its process id. All else on its stdin and stdout is pickled: first
the host's settings, and then each request with its reply.
"""

from __future__ import annotations

import gc
import os
import pickle
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from lcc._core.errors import LccError
from lcc._plugins.host import Host

GREETING = b"lcc worker "


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Return stdin and stdout as private files, which no plugin or child can read or print to."""
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, replies


def _attempt(work: Callable[[Host], object], host: Host) -> tuple[object, str | None]:
    """Return the result of the work, or the message of its error."""
    try:
        return work(host), None
    except (LccError, OSError) as error:
        return None, str(error)
    except Exception as error:  # a fault of lcc's own, which need not cost the warm process
        traceback.print_exc()
        return None, f"{type(error).__name__}: {error}"


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    replies.write(b"\n%s%d\n" % (GREETING, os.getpid()))
    replies.flush()
    settings, consent, forgiving, gc_thresholds = pickle.load(requests)
    gc.set_threshold(*gc_thresholds)
    host = Host(settings, consent, forgiving=forgiving)
    while True:
        work, notices = pickle.load(requests)
        for notice in notices:
            host.notify(notice)
        pickle.dump(_attempt(work, host), replies)
        replies.flush()


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError):  # the server has ended
        _serve(*_take_pipes())
