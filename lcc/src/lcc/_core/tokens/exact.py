"""Exact counts. Run as a program, it loads the vocabulary while its parent does the pass."""

from __future__ import annotations

import marshal
import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from lcc._core.errors import ExactCountError
from lcc._core.tokens.vocabulary import load_encoding

LENGTH_BYTES = 8
"""A request to the program starts with its length, in so many bytes."""

_CHUNK_CHARACTERS = 20_000
_END_OF_A_TOKEN = r"[A-Za-z0-9](?=[ \n\",])"


def _chunks(text: str) -> Iterator[str]:
    """Divide a long text, where a token ends anyway if there is such a place.

    tiktoken panics on a very long sequence of similar characters.
    """
    start = 0
    while len(text) - start > 2 * _CHUNK_CHARACTERS:
        earliest = start + _CHUNK_CHARACTERS
        latest = earliest + _CHUNK_CHARACTERS
        found = re.compile(_END_OF_A_TOKEN).search(text, earliest, latest)
        end = found.end() if found else latest
        yield text[start:end]
        start = end
    yield text[start:]


def count_exactly(vocabulary: Path, texts: Sequence[str]) -> list[int]:
    """Return the number of tokens in each text."""
    encoding = load_encoding(vocabulary)
    counts = []
    for text in texts:
        count = 0
        for chunk in _chunks(text):
            count += len(encoding.encode_ordinary(chunk))
        counts.append(count)
    return counts


def _requests() -> Iterator[list[str]]:
    """Yield each list of texts from stdin, until it closes."""
    while True:
        length = int.from_bytes(sys.stdin.buffer.read(LENGTH_BYTES))
        if not length:
            return
        yield marshal.loads(sys.stdin.buffer.read(length))


def _reply(answer: list[int] | str) -> None:
    marshal.dump(answer, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _serve(vocabulary: Path) -> None:
    """Answer each list of texts with their counts, or with why there are none."""
    import gc
    import signal

    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends when its parent's pipe closes
    try:
        load_encoding(vocabulary)
        for texts in _requests():
            _reply(count_exactly(vocabulary, texts))
    except ExactCountError as error:
        _reply(str(error))
    os._exit(0)  # a normal exit would spend time on freeing the vocabulary


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
