"""What a live pass needs to know of OpenCode, and how it takes effect."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from lcc.plugin import Source, dump_json
from lcc_transcripts._shared.records import Record, as_count, as_dict, as_str, parse
from lcc_transcripts.opencode import CLIENT
from lcc_transcripts.opencode.folders import config_folder

if TYPE_CHECKING:
    from lcc.plugin import Usage
    from lcc_transcripts._shared.adapters.events import Event

_MOST_OUTPUT = 32_000
_RESERVED_OF_INPUT = 20_000
_BUFFER_SHARE = 0.15
_LEAST_BUFFER = 16_000
_STEP_TOKENS = 20_000
"""What one response and its results may add, if the window can spare as much."""
_CONFIG_NAMES = ("opencode.json", "opencode.jsonc")
_STRING = r'("(?:[^"\\]|\\.)*")'


class OpenCode:
    """The protocol `Agent`.

    Its limits are the `line`, the model's `context`, `input` and `output`, and in line 1, the
    setting `reserved`.
    """

    name = CLIENT
    title = "OpenCode"

    def __init__(self, event: Event) -> None:
        self._event = event

    def limit(self) -> float:
        """OpenCode checks its threshold before the plugin runs, so the next step must fit too."""
        limits = self._event.limits
        context = as_count(limits.get("context"))
        most_input = as_count(limits.get("input"))
        if limits.get("line") == 1:
            # It counts the last request and its response, without that response's results.
            output = min(as_count(limits.get("output")) or _most_output(), _most_output())
            threshold = max(context - output, 0)
            if context and most_input:
                reserved = as_count(limits.get("reserved")) or min(_RESERVED_OF_INPUT, output)
                threshold = max(most_input - reserved, 0)
            return threshold - min(output, threshold / 10)
        window = min(most_input or context, context or most_input)
        threshold = window - self._buffer(window)
        return threshold - min(_STEP_TOKENS, threshold / 4)

    def _buffer(self, window: int) -> int:
        """Return how many tokens OpenCode 2 keeps free. A plugin cannot ask it for that setting."""
        buffer = max(
            int(_BUFFER_SHARE * window), _LEAST_BUFFER if window >= 2 * _LEAST_BUFFER else 0
        )
        project = Path(self._event.cwd)
        for folder in (config_folder(), *reversed(project.parents), project, project / ".opencode"):
            for name in _CONFIG_NAMES:
                chosen = _buffer_in(as_dict(_read_config(folder / name).get("compaction")), window)
                if 0 < chosen < window:
                    buffer = chosen
        return buffer

    @cached_property
    def _root(self) -> Record:
        from lcc_transcripts.opencode.kept import read_passes

        info = {"id": self._event.session, "directory": self._event.cwd}
        return {"info": info, "messages": self._event.history, "lcc": read_passes(info["id"])}

    def source(self) -> Source:
        return Source(data=dump_json(self._root))

    def usage(self) -> list[Usage]:
        from lcc_transcripts.opencode.document import Export, SessionExport

        return SessionExport(Export(self._root), Source()).usage_since_last_change()

    def apply(self, output: bytes) -> None:
        from lcc_transcripts.opencode.kept import add_pass

        add_pass(self._event.session, parse(output)["lcc"][-1])

    def repair(self) -> None:
        """A pass is written all at once, so none is ever torn."""


def _most_output() -> int:
    """Return the limit that OpenCode 1 puts on the output of any model."""
    chosen = os.environ.get("OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX", "")
    return (int(chosen) if chosen.isdecimal() else 0) or _MOST_OUTPUT


def _buffer_in(compaction: Record, window: int) -> int:
    chosen = compaction.get("buffer", compaction.get("reserved"))
    if re.fullmatch(r"\d{1,2}(\.\d+)?%", as_str(chosen)):
        return round(window * float(as_str(chosen)[:-1]) / 100)
    return as_count(chosen)


def _read_config(path: Path) -> Record:
    """Return a JSON file that may have comments and trailing commas, or else nothing."""
    with suppress(OSError, ValueError, RecursionError):
        text = re.sub(_STRING + r"|//[^\n]*|/\*[\s\S]*?\*/", r"\1", path.read_text("utf-8-sig"))
        return as_dict(parse(re.sub(_STRING + r"|,(?=\s*[}\]])", r"\1", text).encode()))
    return {}
