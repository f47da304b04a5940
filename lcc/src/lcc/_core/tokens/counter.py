"""Count tokens exactly if the vocabulary is at hand, and otherwise say why not."""

from __future__ import annotations

import marshal
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from lcc._core.errors import ExactCountError
from lcc._core.tokens import vocabulary
from lcc._core.tokens.estimate import estimate_tokens

if TYPE_CHECKING:
    from lcc._core.model import Content

_BATCH_TEXTS = 2000


class _Helper:
    """A second process. Loading the vocabulary holds the GIL for as long as a whole pass takes."""

    def __init__(self, path: Path) -> None:
        from subprocess import DEVNULL, PIPE, Popen

        command = [sys.executable, "-P", "-m", "lcc._core.tokens.exact", str(path)]
        self._process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
        self._failure = "the process that counts tokens ended early"

    def count(self, texts: list[str]) -> list[int]:
        requests, replies = self._process.stdin, self._process.stdout
        answer: list[int] | str = self._failure
        with suppress(OSError, ValueError):
            if requests:
                data = marshal.dumps(texts)
                requests.writelines((len(data).to_bytes(8), data))
                requests.flush()
        with suppress(OSError, ValueError, EOFError):
            answer = marshal.load(replies) if replies else answer
        if isinstance(answer, str):
            self._failure = answer
            raise ExactCountError(answer)
        return answer

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:
            pass


class TokenCounter:
    """With `beside`, a helper process counts; use it as a context manager then."""

    def __init__(
        self, *, required: bool = False, beside: bool = False, approximate_because: str = ""
    ) -> None:
        self.approximate_because, self._required = approximate_because, required
        self._known: dict[str, int] = {}
        self._helper: _Helper | None = None
        self._ahead: threading.Thread | None = None
        if not approximate_because:
            try:
                self._vocabulary = vocabulary.cached_file()
                self._helper = _Helper(self._vocabulary) if beside else None
            except ExactCountError as error:
                self._give_up(error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._helper:
            self._helper.close()

    def _give_up(self, error: ExactCountError) -> None:
        if self._required:
            raise error
        self.approximate_because, self._known = str(error), {}

    def _learn(self, contents: Iterable[Content]) -> None:
        new = list(
            dict.fromkeys(c for c in contents if isinstance(c, str) and c not in self._known)
        )
        for texts in (new[n : n + _BATCH_TEXTS] for n in range(0, len(new), _BATCH_TEXTS)):
            if self.approximate_because:
                counts = list(map(estimate_tokens, texts))
            elif self._helper:
                counts = self._helper.count(texts)
            else:
                from lcc._core.tokens.exact import count_exactly

                counts = count_exactly(self._vocabulary, texts)
            self._known.update(zip(texts, counts, strict=True))

    def count_ahead(self, contents: Iterable[Content]) -> None:
        """Start on these while the caller does other work."""

        earlier = self._ahead

        def learn() -> None:
            if earlier:
                earlier.join()
            with suppress(ExactCountError):  # `count` meets it again
                self._learn(contents)

        if self._helper:
            self._ahead = threading.Thread(target=learn, daemon=True)
            self._ahead.start()

    def count(self, contents: Iterable[Content]) -> list[int]:
        contents = list(contents)
        if self._ahead:
            self._ahead.join()
        try:
            self._learn(contents)
        except ExactCountError as error:
            self._give_up(error)
            self._learn(contents)
        return [self._known[c] if isinstance(c, str) else c.tokens for c in contents]
