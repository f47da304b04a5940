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

_PIECE_CHARACTERS = 20_000


def _pieces(text: str) -> Iterator[str]:
    """tiktoken panics on very long runs. Cut where a token ends anyway, if there is a place."""
    start = 0
    while len(text) - start > 2 * _PIECE_CHARACTERS:
        earliest, latest = start + _PIECE_CHARACTERS, start + 2 * _PIECE_CHARACTERS
        found = re.compile(r"[A-Za-z0-9](?=[ \n\",])").search(text, earliest, latest)
        end = found.end() if found else latest
        yield text[start:end]
        start = end
    yield text[start:]


def count_exactly(vocabulary: Path, texts: Sequence[str]) -> list[int]:
    encode = load_encoding(vocabulary).encode_ordinary
    return [sum(len(encode(piece)) for piece in _pieces(text)) for text in texts]


def _serve(vocabulary: Path) -> None:
    """Answer each list of texts with their counts, or with why there are none."""
    import gc
    import signal

    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends when its parent's pipe closes
    try:
        load_encoding(vocabulary)
        while size := int.from_bytes(sys.stdin.buffer.read(8)):
            answer = count_exactly(vocabulary, marshal.loads(sys.stdin.buffer.read(size)))
            marshal.dump(answer, sys.stdout.buffer)
            sys.stdout.buffer.flush()
    except ExactCountError as error:
        marshal.dump(str(error), sys.stdout.buffer)
        sys.stdout.buffer.flush()
    os._exit(0)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
