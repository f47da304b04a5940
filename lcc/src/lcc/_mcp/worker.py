"""The server's side of the worker: a process for long calls, which can be killed at any moment.

anyio's `to_process` would not do. Its workers import from the working folder, outlive a server
that is killed, and leave their own children running when they are cancelled.
"""

from __future__ import annotations

import asyncio
import gc
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from subprocess import TimeoutExpired
from typing import TYPE_CHECKING, Any, TypeVar

from lcc._core.errors import LccError
from lcc._mcp import worker_program
from lcc._mcp.process_tree import ProcessTree

if TYPE_CHECKING:
    from lcc._plugins.host import Host

T = TypeVar("T")

_SECONDS_TO_EXIT = 1
_DIED = "the worker process ended during this call, perhaps for lack of memory; try again"


class _Process:
    """One run of the worker's program. Its methods block, so call them in a thread."""

    def __init__(self) -> None:
        self.tree = ProcessTree([sys.executable, "-P", "-m", worker_program.__name__])
        assert self.tree.root.stdin and self.tree.root.stdout
        self._requests = self.tree.root.stdin
        self._replies = self.tree.root.stdout

    def read_pid(self) -> int:
        """Wait for the greeting. Whatever Python's own start-up printed comes before it."""
        for line in self._replies:
            if line.startswith(worker_program.GREETING):
                return int(line.removeprefix(worker_program.GREETING))
        raise LccError("the worker process did not start; the server's stderr says why")

    def send(self, message: object) -> None:
        try:
            self._requests.write(pickle.dumps(message))
            self._requests.flush()
        except OSError as error:
            raise LccError(_DIED) from error

    def ask(self, request: object) -> Any:
        self.send(request)
        try:
            return pickle.load(self._replies)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise LccError(_DIED) from error

    def let_exit(self) -> None:
        """Give an idle process a moment to end by itself, so that plugins' exit handlers run."""
        with suppress(OSError, TimeoutExpired):
            self._requests.close()
            self.tree.root.wait(_SECONDS_TO_EXIT)


class Worker:
    """Runs work in a second process, one piece at a time.

    The process starts with the first piece and then stays, with its plugins loaded.
    """

    def __init__(self, host: Host) -> None:
        self._host = host
        self._process: _Process | None = None
        self._turn = asyncio.Lock()

    async def run(self, work: Callable[[Host], T]) -> T:
        """Return `work(host)`, which must be picklable. Cancelling this kills the process."""
        async with self._turn:
            try:
                process = await self._running_process()
                # The report of a pass is where the user hears of the server's notices.
                request = (work, self._host.take_notices())
                reply: tuple[T, str | None] = await asyncio.to_thread(process.ask, request)
            except BaseException:
                self._kill()
                raise
        result, failure = reply
        if failure is not None:
            raise LccError(failure)
        return result

    def close(self) -> None:
        """End the process, once no call is running."""
        if self._process:
            self._process.let_exit()
        self._kill()

    async def _running_process(self) -> _Process:
        if self._process and self._process.tree.root.poll() is None:
            return self._process
        self._kill()
        process = self._process = _Process()
        process.tree.include(await asyncio.to_thread(process.read_pid))
        # Settings and consent are handed over, so that nothing changed since the start counts.
        host = self._host
        start = (host.settings, host.consent, host.forgiving, gc.get_threshold())
        await asyncio.to_thread(process.send, start)
        return process

    def _kill(self) -> None:
        if self._process:
            self._process.tree.kill()
            self._process = None
