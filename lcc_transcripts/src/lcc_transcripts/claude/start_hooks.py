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
from typing import NamedTuple

from lcc_transcripts._shared.records import Record
from lcc_transcripts.claude.hook_events import StartOutput

_OUTPUT = re.compile(
    r"(?:<system-reminder>\s*)?(?P<text>SessionStart(?::(?P<occasion>\w+) hook success"
    r"| hook additional context): (?P<body>.*?))\s{0,9}(?:</system-reminder>)?",
    re.S,
)
_PREVIEW_CHARACTERS = 200


class _Output(NamedTuple):
    """An attachment with what a SessionStart hook printed."""

    text: str
    """All of it, but for the tags around it."""
    occasion: str | None
    """Why the hook ran, such as `startup` or `compact`. Additional context does not say."""
    body: str


class StartHooks:
    """Knows which output is out of date after a pass, since its command prints again.

    Any other output stays, and the plugin leaves out a new output that only repeats it.
    """

    def __init__(self, session_file: Path | None) -> None:
        self._parts_of_context: dict[str, list[str]] = {}
        """For a text that joins the additional context of several commands, the part of each."""
        outputs_of_command: dict[str, set[str]] = {}
        repeating_commands = set()
        for record in _hook_records(session_file):
            if record.get("type") == "hook_additional_context":
                parts = list(map(str, record.get("content") or ()))
                self._parts_of_context["\n".join(parts).strip()] = parts
                continue
            printed = _printed_in(record)
            if not printed:
                continue
            command = str(record.get("command"))
            outputs_of_command.setdefault(command, set()).add(printed)
            if record.get("hookName") == "SessionStart:compact":
                repeating_commands.add(command)
        self._repeated: set[str] = set()
        """All that was ever printed by a command that runs after compactions."""
        for command in repeating_commands:
            self._repeated.update(map(_without_numbers, outputs_of_command[command]))

    def out_of_date(self, attachments: Iterable[str]) -> list[str]:
        """The outputs among these texts that can go, once for each copy."""
        texts = []
        for output in _outputs_among(attachments):
            if self._lasting_parts(output) is not None:
                texts.append(output.text)
        return texts

    def instructions(self, before: Iterable[str], after: Iterable[str]) -> StartOutput:
        """What the plugin does next, given the attachments before and after the rebuilding.

        An output is never shortened in place, since the client loses such a one at the first
        compaction after a resume. It is dropped, and its lasting parts are added again.
        """
        kept = []
        add = []
        for output in _outputs_among(before):
            lasting = self._lasting_parts(output)
            if lasting is None:
                kept.append(output.body.strip())
            else:
                add += lasting
        add = list(dict.fromkeys(add))
        return StartOutput(drop=self.out_of_date(after), add=add, kept=kept + add)

    def _lasting_parts(self, output: _Output) -> list[str] | None:
        """The parts of an output that no new one will replace, or `None` if that is all of it."""
        if output.occasion == "compact":
            return []
        parts = [output.body]
        if not output.occasion:
            parts = self._parts_of_context.get(output.body.strip(), parts)
        lasting = [part for part in parts if not self._is_repeated(part)]
        return None if lasting == parts else lasting

    def _is_repeated(self, text: str) -> bool:
        # The client may not have logged the newest output yet, whose time or count will differ.
        text = _without_numbers(text.strip())
        if text in self._repeated:
            return True
        # A long context is sent as a preview.
        if not text.startswith("<persisted-output>"):
            return False
        return any(known[:_PREVIEW_CHARACTERS] in text for known in self._repeated)


def _hook_records(session_file: Path | None) -> Iterator[Record]:
    """The attachments that these hooks left in a session file, which alone names the commands."""
    if session_file is None:
        return
    with suppress(OSError), session_file.open("rb") as stream:
        for line in stream:
            if b'"SessionStart"' not in line:
                continue
            with suppress(ValueError, KeyError, TypeError):
                attachment = json.loads(line)["attachment"]
                if attachment["hookEvent"] == "SessionStart":
                    yield attachment


def _printed_in(record: Record) -> str:
    """What a command gave the model that time, as plain output or as additional context."""
    try:
        printed = json.loads(record["stdout"])["hookSpecificOutput"]["additionalContext"]
    except (ValueError, KeyError, TypeError):
        printed = record.get("content") or ""
    return str(printed).strip()


def _without_numbers(text: str) -> str:
    return re.sub(r"\d+", "0", text)


def _outputs_among(attachments: Iterable[str]) -> Iterator[_Output]:
    for attachment in attachments:
        found = _OUTPUT.fullmatch(attachment)
        if found:
            yield _Output(found["text"], found["occasion"], found["body"])
