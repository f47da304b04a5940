"""What a live pass needs to know of pi, and what its extension does with the result."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from lcc.plugin import Source
from lcc_transcripts._shared.records import Record, as_count, as_dict, as_str, dump_line, parse
from lcc_transcripts.pi import CLIENT
from lcc_transcripts.pi.folder import settings_files

if TYPE_CHECKING:
    from lcc.plugin import Usage
    from lcc_transcripts._shared.adapters.events import Event
    from lcc_transcripts.pi.document import SessionFile

_RESERVE_TOKENS = 16_384
_MARGIN_TOKENS = 4096
"""pi cuts a request's `max_tokens` to the window, less the input and this margin."""
_NO_SUMMARY = (
    "Nothing was summarised, and the whole conversation follows. lcc has moved old tool traffic to "
    "its stash, where the recall and search tools reach it."
)


class Pi:
    """The protocol `Agent`. Its limits are the `window`, the most `output` and the `model`."""

    name = CLIENT
    title = "pi"

    def __init__(self, event: Event) -> None:
        self._event = event

    def limit(self) -> float:
        limits = self._event.limits
        window = as_count(limits.get("window"))
        for_output = min(as_count(limits.get("output")), _RESERVE_TOKENS) + _MARGIN_TOKENS
        return max(window - max(self._reserve(), for_output), window / 2)

    def _reserve(self) -> int:
        """Return how many tokens must be free for pi not to compact."""
        general = _RESERVE_TOKENS
        for_model = 0
        for settings in settings_files(Path(self._event.cwd)):
            compaction = as_dict(settings.get("compaction"))
            overrides = as_dict(compaction.get("modelOverrides"))
            override = as_dict(overrides.get(as_str(self._event.limits.get("model"))))
            general = as_count(compaction.get("reserveTokens")) or general
            for_model = as_count(override.get("reserveTokens")) or for_model
        return for_model or general

    @cached_property
    def _data(self) -> bytes:
        return b"".join(map(dump_line, self._event.history))

    def source(self) -> Source:
        return Source(data=self._data)

    @cached_property
    def _document(self) -> SessionFile:
        from lcc_transcripts.pi.document import SessionFile

        return SessionFile(self.source())

    def usage(self) -> list[Usage]:
        return self._document.usage_since_last_change()

    def repair(self) -> Record | None:
        entries = self._document.entries_of_repair()
        return {"entries": entries} if entries else None

    def apply(self, output: bytes) -> Record:
        """Return the `entries` to append, and the `compaction` for when pi insists on one."""
        entries = [parse(line) for line in output[len(self._data) :].splitlines()]
        return {"entries": entries, "compaction": self._compaction_that_keeps_all()}

    def _compaction_that_keeps_all(self) -> Record:
        _header, *branch = self._event.history
        summary = _NO_SUMMARY
        first_kept = branch[0].get("id")
        for entry in branch:
            if entry.get("type") == "compaction":  # only the last one counts, so ours repeats it
                summary = as_str(entry.get("summary"))
                first_kept = entry.get("firstKeptEntryId")
        return {"summary": summary, "firstKeptEntryId": first_kept, "details": {"lcc": True}}
