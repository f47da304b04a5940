"""Regular expressions from users and models, which must not be able to hang lcc."""

from __future__ import annotations

import re
import time
from itertools import islice

import regex

from lcc._core.errors import InputError

SECONDS = 2.0
SECONDS_PER_CHARACTER = 1e-6
MAX_LENGTH = 2000
MAX_REPEATS = 50_000


def _counted_repeats(source: str) -> int:
    """Return an upper bound on how far compiling unrolls repeats such as `a{100}`."""
    of_groups = 1
    of_characters = 1
    for group_end, count in re.findall(r"(\)\s*)?\{\s*(\d+)", source):
        # Only groups can nest repeats, so only their counts multiply.
        if group_end:
            of_groups *= max(int(count), 1)
        else:
            of_characters += int(count)
    return of_groups * of_characters


class Pattern:
    """A pattern with one budget of time for all of its searches, growing with the text."""

    def __init__(self, source: str) -> None:
        # Compiling has no timeout, so its work is bounded beforehand.
        if len(source) > MAX_LENGTH or _counted_repeats(source) > MAX_REPEATS:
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
        return bool(self.spans_in(text, 1))

    def spans_in(self, text: str, most: int) -> list[tuple[int, int]]:
        """Return where the first matches are. Raise `InputError` once the time is used up."""
        self._seconds_left += len(text) * SECONDS_PER_CHARACTER
        started = time.monotonic()
        try:
            matches = self._compiled.finditer(text, timeout=max(self._seconds_left, 1e-6))
            return [found.span() for found in islice(matches, most)]
        except (TimeoutError, MemoryError) as error:
            raise InputError(
                f"the regular expression '{self._compiled.pattern}' takes too long; simplify it"
            ) from error
        finally:
            self._seconds_left -= time.monotonic() - started
