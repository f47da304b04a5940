"""The `lcc` process."""

import atexit
import gc
import io
import os
import sys
from contextlib import suppress


def _exit_at_once(exit_codes: list[int]) -> None:
    """End the process without freeing its objects, which takes a tenth of a small command."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    if exit_codes:
        os._exit(exit_codes[0])


def _prepare_streams() -> None:
    """Let any character be printed. On Windows a pipe gets UTF-8, which the clients expect."""
    encoding = "utf-8" if sys.platform == "win32" else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def _arguments() -> list[str]:
    """On Windows, click would expand wildcards and variables even in a quoted pattern or query."""
    arguments = []
    for argument in sys.argv[1:]:
        if sys.platform == "win32" and argument.startswith(("~/", "~\\")):
            argument = os.path.expanduser(argument)
        arguments.append(argument)
    return arguments


def main() -> None:
    # A parsed session is millions of objects with no cycles, which the collector would only walk.
    gc.set_threshold(1_000_000)
    if sys.argv[1:2] in (["compact"], ["restore"]):  # or it would catch up just before they end
        gc.disable()
    # Nothing here multiplies matrices, and starting BLAS threads doubles numpy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _prepare_streams()
    exit_codes: list[int] = []
    atexit.register(_exit_at_once, exit_codes)  # registered first, so it runs after all others
    from lcc._cli import main as commands

    try:
        commands(_arguments(), prog_name="lcc")
    except SystemExit as end:
        if isinstance(end.code, int):
            exit_codes.append(end.code)
        raise


if __name__ == "__main__":
    if not sys.flags.safe_path:
        del sys.path[0]  # `python -m` puts the working folder there, and workers would inherit it
    main()
