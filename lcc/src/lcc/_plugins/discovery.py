"""Find plugins through stevedore, and import only the one that is asked for."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import Distribution, EntryPoint, distributions

from stevedore._cache import Cache
from stevedore.named import NamedExtensionManager

_BROKEN_METADATA = (TypeError, ValueError, OSError)


class Index:
    """The installed entry points, as stevedore finds them, scanned once for each run."""

    def __init__(self) -> None:
        # stevedore's shared cache misses a plugin that was installed in the last two minutes,
        # and is written even in a dry run. No file can be made under this path.
        self._cache = Cache(os.path.join(os.devnull, "no cache"))
        self._scan_fails = False

    def entry_points(self, group: str) -> list[EntryPoint]:
        if not self._scan_fails:
            try:
                # The path only names the cache file, and hashing all of `sys.path` is slow.
                return self._cache.get_group_all(group, path=())
            except _BROKEN_METADATA:
                self._scan_fails = True
        # One broken `entry_points.txt`, of any package, fails stevedore's scan of them all.
        found = {}
        for _, entry in _readable_entry_points():
            if entry.group == group:
                found[entry.name, entry.value] = entry
        return list(found.values())


def _readable_entry_points() -> Iterator[tuple[Distribution, EntryPoint]]:
    for distribution in distributions():
        with suppress(*_BROKEN_METADATA):
            for entry in distribution.entry_points:
                yield distribution, entry


def unreadable_distributions() -> list[str]:
    """The names of the distributions whose entry points cannot be read."""
    names = []
    for distribution in distributions():
        try:
            list(distribution.entry_points)
        except _BROKEN_METADATA:
            names.append(str(distribution.name))
    return names


def distribution_of(entry: EntryPoint) -> str:
    """The name and version of what installed a plugin, for messages."""
    for distribution, other in _readable_entry_points():
        if (other.group, other.name, other.value) == (entry.group, entry.name, entry.value):
            return f"{distribution.name} {distribution.version}"
    return entry.value


class ImportFailure(Exception):
    """A plugin could not be imported. The message says why."""


class _Manager(NamedExtensionManager[object]):
    """stevedore's loader of plugins by name, on this run's index."""

    def __init__(self, index: Index, group: str, name: str) -> None:
        self._index = index
        super().__init__(group, [name], on_load_failure_callback=_raise_failure)

    def list_entry_points(self) -> list[EntryPoint]:
        return self._index.entry_points(self.namespace)


def _raise_failure(_manager: object, _entry: object, error: BaseException) -> None:
    raise ImportFailure(f"{type(error).__name__}: {error}") from error


class _TookTooLong(BaseException):
    """Not an `Exception`, so that a plugin's own `except` clause does not swallow it."""


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Interrupt the block after so many seconds, where the program's alarm is free to use.

    A second thread could do this anywhere, but a plugin may only set a signal handler in the first.
    """
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    if signal.getsignal(signal.SIGALRM) is not signal.SIG_DFL:
        yield
        return

    def interrupt(_signal: int, _frame: object) -> None:
        raise _TookTooLong

    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, min(seconds, 86_400))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        if signal.getsignal(signal.SIGALRM) is interrupt:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)


def import_plugin(index: Index, group: str, name: str, seconds: float) -> object:
    """Import the module or object of one entry point."""
    try:
        with _time_limit(seconds):
            return _Manager(index, group, name)[name].plugin
    except _TookTooLong:
        raise ImportFailure(f"its import took over {seconds:g} s (plugin_timeout)") from None
    except (AssertionError, SystemExit) as error:  # stevedore lets these two through
        raise ImportFailure(f"{type(error).__name__}: {error}") from error
