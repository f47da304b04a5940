"""Keep a window's pass, and find it again from the messages alone.

A pass is kept under the digest of the very messages that it was made on. So it is only found by a
conversation that holds all of them itself, and tells that conversation nothing of another.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from lcc._core.errors import InputError
from lcc._core.jsontext import dump_json
from lcc._core.text import encode
from lcc._pass.arrays import Replacement, as_json, field_of, identity_of
from lcc._pass.gauge import Gauge
from lcc._stash.past_reports import parse_report
from lcc._stash.past_windows import PastWindows

if TYPE_CHECKING:
    from lcc._core.reports.passes import PassReport
    from lcc._stash.store import Store

_FORM = 1
"""Raise it whenever `_Stored` or the keys change, so that older files are not found."""
_BLOBS_CHECKED = 8


class PastPass(NamedTuple):
    replacement: Replacement
    messages: int
    """How many messages it left."""
    size: float
    """What it left, in the model's tokens."""
    gauge: Gauge
    thinking: list[str]
    """The digests of the thinking that has left so far, which no stub names."""
    report: PassReport


class _Stored(msgspec.Struct):
    """Places count from the end of the system prompt, which callers may write anew."""

    start: int
    stop: int
    new: list[int | dict[str, Any]]
    """Each is a message, or the place of one that did not change."""
    size: float
    gauge: Gauge
    thinking: list[str]
    blobs: list[str]
    """A few that the pass stashed. If they are gone, so is the stash that it was made for."""
    report: dict[str, Any]


class PastPasses:
    """The passes of the windows that have this size, these settings and this session's name."""

    def __init__(self, store: Store, tokens: int, session: str) -> None:
        self._store = store
        self._files = PastWindows(store.host)
        # A conversation may change its model, and still have the passes that it had.
        self._seed = encode(repr((_FORM, tokens, session, replace(store.host.settings, model=""))))

    def _keys(self, messages: Sequence[Any]) -> list[str]:
        """The key of the first message, that of the first two, and so on."""
        digest = hashlib.sha256(self._seed)
        keys = []
        for message in messages:
            digest.update(identity_of(message))
            keys.append(digest.hexdigest())
        return keys

    def save(self, given: Sequence[Any], made: PastPass, blobs: Sequence[str]) -> None:
        first = _end_of_system_prompt(given)
        start, old, new = made.replacement
        if start < first or first == len(given):
            return
        places = {id(message): start - first + place for place, message in enumerate(old)}
        stored = _Stored(
            start=start - first,
            stop=start - first + len(old),
            new=[places.get(id(message), message) for message in new],
            size=made.size,
            gauge=made.gauge,
            thinking=made.thinking,
            blobs=list(blobs[:_BLOBS_CHECKED]),
            # The decisions would be most of the file, and they quote the conversation's commands.
            report=json.loads(dump_json(made.report)) | {"decisions": []},
        )
        try:
            self._files.save(self._keys(given[first:])[-1], as_json(msgspec.structs.asdict(stored)))
        except OSError as error:
            self._store.host.notify(f"a later window will not be able to repeat this pass: {error}")

    def last_in(self, messages: list[Any]) -> PastPass | None:
        """Return the last pass that was made on the way to these messages."""
        if self._files.is_empty:
            return None
        first = _end_of_system_prompt(messages)
        keys = self._keys(messages[first:])
        for count in range(len(keys), 0, -1):
            data = self._files.load(keys[count - 1])
            if data:
                return self._parse(data, messages[: first + count], first)
        return None

    def _parse(self, data: bytes, given: list[Any], first: int) -> PastPass | None:
        """Return a stored pass, or `None` if its file is damaged or its blobs are gone."""
        try:
            stored = msgspec.convert(json.loads(data), _Stored)
            report = parse_report(stored.report, "a past pass")
            new = [given[first + each] if isinstance(each, int) else each for each in stored.new]
        except (ValueError, IndexError, msgspec.ValidationError, InputError):
            return None
        if set(stored.blobs) - self._store.stash.match(stored.blobs):
            return None
        old = given[first + stored.start : first + stored.stop]
        replacement = Replacement(first + stored.start, old, new)
        left = len(given) - len(old) + len(new)
        return PastPass(replacement, left, stored.size, stored.gauge, stored.thinking, report)


def _end_of_system_prompt(messages: Sequence[Any]) -> int:
    for place, message in enumerate(messages):
        if field_of(message, "role") not in ("system", "developer"):
            return place
    return len(messages)
