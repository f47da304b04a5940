"""The size of a window's request: the API's last count, and an estimate of what came after it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from lcc._core.source import Source
from lcc._pass.arrays import as_json, byte_size
from lcc._pass.gauge import Gauge
from lcc._pass.pace import MARGIN_OF_NEW
from lcc._pass.turns import FEW_MESSAGES
from lcc._plugins.readers import read

if TYPE_CHECKING:
    from lcc._core.model import Block, Transcript
    from lcc._plugins.host import Host
    from lcc._plugins.readers import Reading

_MOST_TOKENS_FOR_A_BYTE = 1.0
_LEAST_TOKENS_FOR_A_MESSAGE = 200
_BYTES_OF_CACHE_MARKS = 400


class Count(NamedTuple):
    """The size of a request that had the first so many messages."""

    messages: int
    tokens: float

    def plus(self, tokens: float) -> Count:
        return Count(self.messages, self.tokens + tokens)


def read_messages(host: Host, messages: Sequence[Any]) -> Reading:
    return read(host, Source(data=as_json(messages)), "tool-calls")


def blocks_of(host: Host, messages: Sequence[Any]) -> tuple[Block, ...]:
    """Return the blocks of some messages, and that of a prompt after them."""
    if not messages:
        return ()
    # A few messages on their own may have nothing by which a reader knows them.
    return read_messages(host, [*messages, {"role": "user", "content": "."}]).transcript.blocks


def upper_bound(messages: list[Any], known: Count) -> float:
    """Return a size that the request cannot exceed. It is far quicker to find than the estimate."""
    new = messages[known.messages :]
    most = _MOST_TOKENS_FOR_A_BYTE * byte_size(new) + _LEAST_TOKENS_FOR_A_MESSAGE * len(new)
    return known.tokens + most


class Meter:
    def __init__(self, host: Host) -> None:
        self._host = host
        self.gauge = Gauge.of_model(host.settings.model)
        self.known = Count(0, 0)
        """The last count by the API, with the estimate of some of the messages after it."""
        self._first_count: Count | None = None
        """The first count by the API since the messages last changed."""
        self._last_count: Count | None = None
        self._last_used: int | None = None
        self._bytes_at_end = 0
        """The size of the last few messages that were sent."""

    @property
    def has_a_count(self) -> bool:
        return self._last_count is not None

    def restart(self, known: Count) -> None:
        """Forget the API's counts, since the messages have changed."""
        self._first_count = self._last_count = None
        self.known = known

    def take_count(self, length: int, used: int) -> None:
        self._last_used = used
        self.known = self._last_count = Count(length, used)
        self._first_count = self._first_count or self._last_count

    def is_of_an_earlier_request(self, used: int, *, follows_a_pass: bool) -> bool:
        """Whether a count is the last one again, as after a failure, or is from before the pass."""
        if self._last_used is None:
            return False
        is_too_large = used > MARGIN_OF_NEW * self.known.tokens
        return used == self._last_used or (follows_a_pass and is_too_large)

    def note_sent(self, messages: list[Any]) -> None:
        self._bytes_at_end = byte_size(messages[-FEW_MESSAGES:])

    def share_added_at_end(self, messages: list[Any], sent: int) -> float:
        """Return the share of the last few of the `sent` messages that the caller has added."""
        size = byte_size(messages[max(sent - FEW_MESSAGES, 0) : sent])
        growth = size - self._bytes_at_end
        return growth / size if growth > _BYTES_OF_CACHE_MARKS else 0

    def note_growth_at_end(self, messages: list[Any], sent: int) -> None:
        """Count what the caller has added to the last messages that were sent, as in a retry."""
        start = max(sent - FEW_MESSAGES, 0)
        share = self.share_added_at_end(messages, sent)
        if not share or self.known.messages <= start:
            return
        tokens = MARGIN_OF_NEW * self.gauge.ratio * self._estimate(messages[start:sent]) * share
        self.known = self.known.plus(tokens)
        if self._last_count and self._last_count.messages > start:
            self._last_count = self._last_count.plus(tokens)

    def size(self, messages: list[Any]) -> float:
        """Return the size of the request, erring on the high side."""
        done, tokens = self.known
        new_tokens = self.gauge.ratio * self._estimate(messages[done:])
        if self._last_count:
            new_tokens *= MARGIN_OF_NEW
        self.known = Count(len(messages), tokens + new_tokens)
        return tokens + new_tokens

    def calibrate(self, messages: list[Any], transcript: Transcript) -> None:
        """Make the gauge agree with the API's counts since the last pass."""
        first, last = self._first_count, self._last_count
        if not (first and last):
            return
        growth = self._estimate(messages[first.messages : last.messages])
        uncounted = self._estimate(messages[last.messages :])
        counted = self.gauge.estimate(transcript.blocks) - uncounted
        self.gauge = self.gauge.with_growth(growth, last.tokens - first.tokens)
        self.gauge = self.gauge.with_count(counted, last.tokens)

    def _estimate(self, messages: Sequence[Any]) -> int:
        return self.gauge.estimate(blocks_of(self._host, messages))
