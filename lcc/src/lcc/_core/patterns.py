"""Regular expressions from users and models, which must not be able to hang lcc."""

from __future__ import annotations

import math
import re
import time

import regex

from lcc._core.errors import InputError

SECONDS = 2.0
SECONDS_PER_CHARACTER = 1e-6
MAX_LENGTH = 2000
MAX_REPEATS = 50_000


class Pattern:
    """A pattern with one budget of time for all of its searches, growing with the text."""

    def __init__(self, source: str) -> None:
        # Compiling unrolls counted repeats, and has no timeout. Only groups can nest them.
        counts = re.findall(r"(\)\s*)?\{\s*(\d+)", source[: MAX_LENGTH + 1])
        nested = math.prod(max(int(count), 1) for group, count in counts if group)
        flat = sum(int(count) for group, count in counts if not group) + 1
        if len(source) > MAX_LENGTH or nested * flat > MAX_REPEATS:
            raise InputError(
                f"the regular expression is too large (limits: {MAX_LENGTH:,} characters, "
                f"{MAX_REPEATS:,} counted repeats)"
            )
        if re.search(r"\(\?[A-Za-z0-9]*x", source):  # spaces and comments would hide the counts
            raise InputError("a regular expression cannot use the verbose flag (?x)")
        try:
            self._compiled = regex.compile(source, regex.MULTILINE)
        except (regex.error, RecursionError, ValueError, MemoryError) as error:
            raise InputError(f"'{source}' is not a regular expression: {error}") from error
        self._seconds_left = SECONDS

    def found_in(self, text: str) -> bool:
        self._seconds_left += len(text) * SECONDS_PER_CHARACTER
        started = time.monotonic()
        try:
            return bool(self._compiled.search(text, timeout=max(self._seconds_left, 1e-6)))
        except (TimeoutError, MemoryError) as error:
            raise InputError(
                f"the regular expression '{self._compiled.pattern}' takes too long; simplify it"
            ) from error
        finally:
            self._seconds_left -= time.monotonic() - started
