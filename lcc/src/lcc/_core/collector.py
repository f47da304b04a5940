"""Spare a pass the work of Python's cycle collector."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause it meanwhile, if it is on. This also serves as a decorator.

    A parsed session is millions of objects with no cycles. The collector would walk them again and
    again, so that a pass grew faster than its input.
    """
    if not gc.isenabled():  # as during a pass in another thread, which will turn it on again
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
