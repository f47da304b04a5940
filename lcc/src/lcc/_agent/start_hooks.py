"""Keep one copy of what Claude Code's SessionStart hooks print.

The client runs these hooks again after a compaction, on the assumption that their old output
went into a summary. After a pass it is still there.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

_OUTPUT = re.compile(
    r"(?:<system-reminder>\s*)?(?P<text>SessionStart(?::(?P<source>\w+) hook success"
    r"| hook additional context): (?P<body>.*?))\s{0,9}(?:</system-reminder>)?",
    re.S,
)
_PREVIEW_CHARACTERS = 200


def _records(path: Path | None) -> Iterator[dict[str, Any]]:
    """The attachments that these hooks left in a session file, which alone names the commands."""
    if path is None:
        return
    with suppress(OSError), path.open("rb") as stream:
        for line in stream:
            if b'"SessionStart"' not in line:
                continue
            with suppress(ValueError, KeyError, TypeError):
                attachment = json.loads(line)["attachment"]
                if attachment["hookEvent"] == "SessionStart":
                    yield attachment


def _printed(record: dict[str, Any]) -> str:
    """What one run of a command gave the model, as plain output or as additional context."""
    with suppress(ValueError, KeyError, TypeError):
        return str(json.loads(record["stdout"])["hookSpecificOutput"]["additionalContext"]).strip()
    return str(record.get("content") or "").strip()


class StartHooks:
    """Which output is out of date after a pass, since its command is known to print again.

    Any other output stays, and the plugin leaves out a new output that only repeats it.
    """

    def __init__(self, path: Path | None) -> None:
        self._contexts: dict[str, list[str]] = {}
        """The part of each command in a text that joins the additional context of several."""
        outputs: dict[str, set[str]] = {}
        repeating = set()
        for record in _records(path):
            if record.get("type") == "hook_additional_context":
                parts = list(map(str, record.get("content") or ()))
                self._contexts["\n".join(parts).strip()] = parts
                continue
            command, printed = str(record.get("command")), _printed(record)
            if printed:
                outputs.setdefault(command, set()).add(printed)
                if record.get("hookName") == "SessionStart:compact":
                    repeating.add(command)
        self._repeated: set[str] = set()
        for command in repeating:
            self._repeated.update(map(_without_numbers, outputs[command]))

    def _is_repeated(self, output: str) -> bool:
        # The client may not have written the newest run yet, whose time or count will differ.
        output = _without_numbers(output.strip())
        if output in self._repeated:
            return True
        # A long context is sent as a preview.
        is_preview = output.startswith("<persisted-output>")
        return is_preview and any(known[:_PREVIEW_CHARACTERS] in output for known in self._repeated)

    def _lasting_parts(self, output: re.Match[str]) -> list[str] | None:
        """The parts of an output that no new one will replace, or `None` if that is all of it."""
        if output["source"] == "compact":
            return []
        parts = [output["body"]]
        if not output["source"]:
            parts = self._contexts.get(output["body"].strip(), parts)
        lasting = [part for part in parts if not self._is_repeated(part)]
        return None if lasting == parts else lasting

    def out_of_date(self, injected: Iterable[str]) -> list[str]:
        """The outputs among these texts that can go, once for each copy."""
        outputs = _find_outputs(injected)
        return [output["text"] for output in outputs if self._lasting_parts(output) is not None]

    def instructions(self, before: Iterable[str], after: Iterable[str]) -> dict[str, list[str]]:
        """What the plugin does next, given the injected texts before and after the rebuilding.

        It takes out each text in `drop`, adds those in `add` to the new additional context, and
        leaves out new outputs that are in `kept`. An output is never cut down in place, since
        the client loses such a one at the first compaction after a resume.
        """
        add, kept = [], []
        for output in _find_outputs(before):
            lasting = self._lasting_parts(output)
            if lasting is None:
                kept.append(output["body"].strip())
            else:
                add += lasting
        add = list(dict.fromkeys(add))
        return {"drop": self.out_of_date(after), "add": add, "kept": kept + add}


def _without_numbers(text: str) -> str:
    return re.sub(r"\d+", "0", text)


def _find_outputs(injected: Iterable[str]) -> list[re.Match[str]]:
    """Those of the injected texts that a SessionStart hook printed."""
    return list(filter(None, map(_OUTPUT.fullmatch, injected)))
