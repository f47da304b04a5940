"""Run a function over many sessions, or other items, on all cores, a few at a time."""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, TypeVar

from lcc._core.errors import LccError
from lcc._plugins.host import Host

if TYPE_CHECKING:
    from lcc._core.source import Session
    from lcc._plugins.consent import Consent
    from lcc._plugins.settings import Settings

_MOST_WORKERS = 61
"""Windows refuses a larger pool."""

Item = TypeVar("Item")
T = TypeVar("T")
Tracker = Callable[[int], AbstractContextManager[Callable[[], None]]]
"""Given the number of sessions, it yields a function to call after each."""


def untracked(_total: int) -> AbstractContextManager[Callable[[], None]]:
    """Track nothing: the `Tracker` for callers that show no progress."""
    return nullcontext(lambda: None)


def _start_worker(*thresholds: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches all; only the parent answers
    sys.stdout = sys.stderr
    gc.set_threshold(*thresholds)


def _run_in_worker(
    work: Callable[[Host, Item], T], settings: Settings, consent: Consent, item: Item
) -> T:
    """Do the work with a new host, since loaded plugins cannot be sent to another process."""
    return work(Host(settings, consent), item)


def map_files(
    host: Host, work: Callable[[Host, Session], T], sessions: Sequence[Session], tracker: Tracker
) -> Iterator[T]:
    """Yield the results in the order of `sessions`. Each worker holds one session at a time."""
    with tracker(len(sessions)) as done:
        for result in map_on_all_cores(host, work, sessions):
            yield result
            done()


@contextmanager
def _safe_path() -> Iterator[None]:
    """Keep the working folder off the import path of the processes that start meanwhile.

    multiprocessing starts them with `python -c`, and offers no way to pass `-P`.
    """
    before = os.environ.get("PYTHONSAFEPATH")
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        if before is None:
            del os.environ["PYTHONSAFEPATH"]
        else:
            os.environ["PYTHONSAFEPATH"] = before


def map_on_all_cores(
    host: Host, work: Callable[[Host, Item], T], items: Sequence[Item], *, at_once: bool = False
) -> Iterator[T]:
    """Yield the results in order. With `at_once` each item has a worker, which suits a few."""
    cores = os.cpu_count() or 1
    workers = min(len(items), _MOST_WORKERS)
    if not at_once:
        workers = min(workers, cores)
    if min(workers, cores) < 2:
        for item in items:
            yield work(host, item)
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from functools import partial
    from multiprocessing import get_context

    with _safe_path():
        pool = ProcessPoolExecutor(workers, get_context("spawn"), _start_worker, gc.get_threshold())
        results = pool.map(partial(_run_in_worker, work, host.settings, host.consent), items)
    try:
        yield from results
    except BrokenExecutor as error:
        raise LccError("a worker process was killed, perhaps for lack of memory") from error
    finally:
        pool.shutdown(cancel_futures=True)
