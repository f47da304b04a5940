"""Tie a process and all that it starts to this one, so that none of them outlives it.

Both forms rest on a handle that the system closes when this process ends, however it ends. So
they need no help from a process that is stuck, even in native code.
"""

from __future__ import annotations

import sys
import threading
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen


def _close_and_reap(process: Popen[bytes]) -> None:
    """Close the pipes of a process that is about to end, and wait for it in another thread."""

    def reap() -> None:
        # Leaving a `Popen` as a context does both.
        with suppress(OSError), process:
            pass

    threading.Thread(target=reap, daemon=True).start()


def _stderr() -> int | None:
    """Return what a child gets as its stderr: ours, unless that is closed."""
    return None if sys.stderr else DEVNULL


if sys.platform == "win32":
    from subprocess import CREATE_NO_WINDOW

    import win32api  # pywin32 comes with the MCP SDK
    import win32con
    import win32job

    class ProcessTree:
        """A job object, whose processes Windows kills when its last handle closes."""

        def __init__(self, command: list[str]) -> None:
            self._job = win32job.CreateJobObject(None, "")
            kind = win32job.JobObjectExtendedLimitInformation
            limits = win32job.QueryInformationJobObject(self._job, kind)
            basic_limits = limits["BasicLimitInformation"]
            basic_limits["LimitFlags"] |= win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            win32job.SetInformationJobObject(self._job, kind, limits)
            self.root = Popen(
                command, stdin=PIPE, stdout=PIPE, stderr=_stderr(), creationflags=CREATE_NO_WINDOW
            )

        def include(self, pid: int) -> None:
            """Add the process that does the work, before it starts any other.

            In a virtual environment that is not `root`, which is only a launcher.
            """
            access = win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE
            handle = win32api.OpenProcess(access, False, pid)
            try:
                win32job.AssignProcessToJobObject(self._job, handle)
            finally:
                handle.Close()

        def kill(self) -> None:
            self._job.Close()
            self.root.kill()
            _close_and_reap(self.root)

else:
    # The watcher waits inside the group, so that no other group can get its number. SIGTERM comes
    # first, as multiprocessing's tracker survives it and frees a pool's semaphores.
    _WATCH = """
import os, signal, time
group = os.getpgrp()
os.read(0, 1)
os.setpgid(0, 0)
os.killpg(group, signal.SIGTERM)
for _ in range(100):
    time.sleep(0.01)
    os.killpg(group, 0)  # raises once the group is empty
os.killpg(group, signal.SIGKILL)
"""

    class ProcessTree:
        """A process group, and a small watcher that kills the group when its own stdin closes."""

        def __init__(self, command: list[str]) -> None:
            self.root = Popen(command, stdin=PIPE, stdout=PIPE, stderr=_stderr(), process_group=0)
            watch = [sys.executable, "-I", "-S", "-c", _WATCH]
            try:
                self._watcher = Popen(
                    watch, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, process_group=self.root.pid
                )
            except OSError:
                _close_and_reap(self.root)
                raise

        def include(self, pid: int) -> None:
            """Do nothing: all that `root` starts is in its group already."""

        def kill(self) -> None:
            self.root.kill()
            _close_and_reap(self.root)
            _close_and_reap(self._watcher)
