"""How long to wait before a request is sent again, as the model APIs' own clients reckon it."""

from __future__ import annotations

import math
import random
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

_FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 8.0


def seconds_before_retry(attempt: int, headers: Mapping[str, str]) -> float:
    """Return the wait that a response's headers ask for, or else one that doubles each attempt.

    Attempts count from 0. The doubling wait varies, so that threads do not collide.
    """
    asked = _retry_after(headers)
    if asked is not None:
        return asked
    longest = min(_FIRST_WAIT_SECONDS * 2.0**attempt, _LONGEST_WAIT_SECONDS)
    return longest * random.uniform(0.75, 1)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """Return how many seconds the headers ask to wait, or `None` if they give no usable time."""
    for name, units_per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            seconds = float(headers[name]) / units_per_second
            if 0 <= seconds < math.inf:
                return seconds
    with suppress(KeyError, ValueError):
        date = parsedate_to_datetime(headers["retry-after"])
        seconds = date.timestamp() - time.time()
        if seconds >= 0:
            return seconds
    return None
