"""Overlap work that lets go of the interpreter's lock."""

from __future__ import annotations

from collections.abc import Callable
from threading import Thread
from typing import Any


def side_by_side(*calls: Callable[[], Any]) -> list[Any]:
    """Return the calls' results, or once all have ended, raise the error of one.

    The first runs in this thread. An executor would refuse all work after the main thread's end.
    """
    results: list[Any] = [None] * len(calls)
    errors: list[Exception] = []

    def run(place: int) -> None:
        try:
            results[place] = calls[place]()
        except Exception as error:
            errors.append(error)

    threads = [Thread(target=run, args=(place,)) for place in range(1, len(calls))]
    for thread in threads:
        thread.start()
    try:
        run(0)
    finally:
        for thread in threads:
            thread.join()
    if errors:
        raise errors[0]
    return results
