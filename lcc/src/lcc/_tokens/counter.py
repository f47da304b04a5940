"""Count tokens exactly if the vocabulary is at hand, and otherwise say why not."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from lcc._errors import ExactCountError
from lcc._tokens import vocabulary
from lcc._tokens.estimate import IMAGE_TOKENS, estimate_tokens

if TYPE_CHECKING:
    from lcc._model import Content

_PIECE_CHARACTERS = 20_000
_THREADED_FROM_CHARACTERS = 1_000_000
_THREADS = 4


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


class TokenCounter:
    def __init__(self, *, required: bool = False, approximate_because: str = "") -> None:
        self.approximate_because = approximate_because
        self._encoding = None
        self._known: dict[str, int] = {}
        if not approximate_because:
            try:
                self._encoding = vocabulary.load_encoding(vocabulary.cached_file())
            except ExactCountError as error:
                if required:
                    raise
                self.approximate_because = str(error)

    def _count(self, texts: list[str]) -> dict[str, int]:
        if not (encoding := self._encoding):
            return {text: estimate_tokens(text) for text in texts}
        return {t: sum(len(encoding.encode_ordinary(p)) for p in _pieces(t)) for t in texts}

    def count(self, contents: Iterable[Content]) -> list[int]:
        contents = list(contents)
        new = list({c for c in contents if isinstance(c, str) and c not in self._known})
        if self._encoding and sum(map(len, new)) > _THREADED_FROM_CHARACTERS:
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(_THREADS) as pool:
                for counts in pool.map(self._count, (new[n::_THREADS] for n in range(_THREADS))):
                    self._known |= counts
        else:
            self._known |= self._count(new)
        return [self._known[c] if isinstance(c, str) else IMAGE_TOKENS for c in contents]
