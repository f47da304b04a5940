"""Count tokens exactly if the vocabulary is at hand, and otherwise say why not."""

from __future__ import annotations

import marshal
import math
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from lcc._core.errors import ExactCountError
from lcc._core.tokens import vocabulary
from lcc._core.tokens.estimate import SAMPLED_ABOVE, estimate_tokens, sample_of
from lcc._core.tokens.exact import LENGTH_BYTES, count_exactly

if TYPE_CHECKING:
    from lcc._core.model import Content

_BATCH_TEXTS = 2000
_MOST_CHARACTERS_OF_A_TOKEN = 10


class _CountingProcess:
    """A second process that counts tokens.

    A thread would not do: loading the vocabulary holds the GIL for as long as a whole pass takes.
    """

    def __init__(self, vocabulary_file: Path) -> None:
        from subprocess import DEVNULL, PIPE, Popen

        command = [sys.executable, "-P", "-m", "lcc._core.tokens.exact", str(vocabulary_file)]
        self._process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
        self._failure = "the process that counts tokens ended early"

    def count(self, texts: list[str]) -> list[int]:
        """Return the tokens of each text, or raise `ExactCountError` with the process's reason."""
        requests = self._process.stdin
        replies = self._process.stdout
        assert requests and replies
        # If the process has ended, its last reply may still say why.
        with suppress(OSError, ValueError):
            data = marshal.dumps(texts)
            requests.write(len(data).to_bytes(LENGTH_BYTES))
            requests.write(data)
            requests.flush()
        try:
            answer: list[int] | str = marshal.load(replies)
        except (OSError, ValueError, EOFError):
            answer = self._failure
        if isinstance(answer, str):
            self._failure = answer
            raise ExactCountError(answer)
        return answer

    def close(self) -> None:
        """End the process, without waiting for the system to take back its memory."""
        self._process.kill()
        threading.Thread(target=self._wait, daemon=True).start()

    def _wait(self) -> None:
        # Leaving a `Popen` as a context closes its pipes and waits for it.
        with suppress(OSError), self._process:
            pass


class TokenCounter:
    """Counts exactly while it can, and then estimates, unless exact counts are `required`.

    With `beside`, a second process counts. Use the counter as a context manager then.
    """

    def __init__(
        self, *, required: bool = False, beside: bool = False, approximate_because: str = ""
    ) -> None:
        self.approximate_because = approximate_because
        self._required = required
        self._sampled_above = math.inf
        self._has_sampled = False
        self._known: dict[str, int] = {}
        self._process: _CountingProcess | None = None
        self._last_thread: threading.Thread | None = None
        if approximate_because:
            return
        try:
            self._vocabulary_file = vocabulary.cached_file()
        except ExactCountError as error:
            self._fall_back_to_estimates(error)
            return
        if beside:
            self._process = _CountingProcess(self._vocabulary_file)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.close()

    @property
    def why_approximate(self) -> str:
        """Why not all counts so far are exact, or an empty string."""
        if self._has_sampled and not self.approximate_because:
            return "a very long text is counted by a sample; --require-exact-tokens counts it all"
        return self.approximate_because

    def allow_samples(self, ceiling: int) -> None:
        """Count a very long text by a sample, unless it might be under this many tokens."""
        if not self._required:
            self._sampled_above = max(SAMPLED_ABOVE, _MOST_CHARACTERS_OF_A_TOKEN * ceiling)

    def count(self, contents: Iterable[Content]) -> list[int]:
        """Return the tokens of each text or image."""
        contents = list(contents)
        if self._last_thread:
            self._last_thread.join()
        try:
            self._count_new_texts(contents)
        except ExactCountError as error:
            self._fall_back_to_estimates(error)
            self._count_new_texts(contents)
        counts = []
        for content in contents:
            if isinstance(content, str):
                counts.append(self._known[content])
            else:
                counts.append(content.tokens)
        return counts

    def count_ahead(self, contents: Iterable[Content]) -> None:
        """Start to count in the second process, if there is one, while the caller goes on."""
        if not self._process:
            return
        earlier_thread = self._last_thread

        def count_in_turn() -> None:
            if earlier_thread:
                earlier_thread.join()
            with suppress(ExactCountError):  # `count` meets it again
                self._count_new_texts(contents)

        self._last_thread = threading.Thread(target=count_in_turn, daemon=True)
        self._last_thread.start()

    def _fall_back_to_estimates(self, error: ExactCountError) -> None:
        if self._required:
            raise error
        self.approximate_because = str(error)
        self._known = {}  # so that no report mixes the two kinds of count

    def _count_new_texts(self, contents: Iterable[Content]) -> None:
        unknown = []
        for content in contents:
            if isinstance(content, str) and content not in self._known:
                unknown.append(content)
        texts = list(dict.fromkeys(unknown))
        for start in range(0, len(texts), _BATCH_TEXTS):
            batch = texts[start : start + _BATCH_TEXTS]
            self._known.update(zip(batch, self._count_batch(batch), strict=True))

    def _count_batch(self, texts: list[str]) -> list[int]:
        if self.approximate_because:
            return [estimate_tokens(text) for text in texts]
        samples = []
        for text in texts:
            samples.append(sample_of(text) if len(text) > self._sampled_above else text)
        if self._process:
            counts = self._process.count(samples)
        else:
            counts = count_exactly(self._vocabulary_file, samples)
        for index, text in enumerate(texts):
            if len(samples[index]) < len(text):
                counts[index] = counts[index] * len(text) // len(samples[index])
                self._has_sampled = True
        return counts
