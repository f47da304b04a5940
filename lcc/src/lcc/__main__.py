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


def main() -> None:
    # A parsed session is millions of objects with no cycles, which the collector would only walk.
    gc.set_threshold(1_000_000)
    # Nothing here multiplies matrices, and starting BLAS threads doubles numpy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows code page lacks most characters
        sys.stdout.reconfigure(errors="backslashreplace")
    exit_codes: list[int] = []
    atexit.register(_exit_at_once, exit_codes)  # registered first, so it runs after all others
    from lcc._cli import main as commands

    try:
        commands(prog_name="lcc")
    except SystemExit as end:
        if isinstance(end.code, int):
            exit_codes.append(end.code)
        raise


if __name__ == "__main__":
    if not sys.flags.safe_path:
        del sys.path[0]  # `python -m` puts the working folder there, and workers would inherit it
    main()
