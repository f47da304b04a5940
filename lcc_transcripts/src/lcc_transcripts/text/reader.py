"""Plain text, Markdown and logs: one block, divided into the runs that may leave."""

from __future__ import annotations

import re
from pathlib import Path

from lcc import InputError
from lcc.plugin import (
    Block,
    Copy,
    Edits,
    PluginInfo,
    Source,
    TextFile,
    Transcript,
    decode_file,
    digest_of,
    first_stray_byte,
    hookimpl,
    looks_binary,
)
from lcc_transcripts._shared.records import HEAD_BYTES, name_of, read_whole
from lcc_transcripts.text.segments import segments_of

_JSON_OPENING = re.compile(r'\ufeff?\s*(?:\{\s*["}]|\[\s*\{)')
_LOG_RECORD = re.compile(
    r'(?i)\ufeff?\{[^\n]*"(?:(?:log[._]?)?level(?:name)?|lvl|severity)": ?["\d]'
)
_TURN = re.compile(r'"(?:role|session_?id)":', re.IGNORECASE)
_MESSAGE = re.compile(r'"role": ?"(?:user|assistant|system)"|"id": ?"ses_')
_SESSION_RECORD = re.compile(r'"parentUuid":|"type": ?"session(?:_meta)?"')
_SPREAD_OR_GATHERED = re.compile(r"\ufeff?\s*(?:\[|\{\s*\n|\{[^\n]*\}\r\{)")


class Text:
    def __init__(self, file: TextFile, digest: str, notices: tuple[str, ...]) -> None:
        self._file = file
        segments = segments_of(file.text)
        block = Block(id=0, part=0, kind="text", role="user", text=file.text, segments=segments)
        self.transcript = Transcript((block,), session=digest[:32], notices=notices)

    def name_copy(self, output: Path | None) -> Copy:
        return Copy(output, self.transcript.session)

    def render(self, edits: Edits, copy: Copy) -> list[bytes]:
        return self._file.encode(str(edits.get(0, self._file.text)))


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="Plain text, Markdown and logs, in UTF-8 or UTF-16")


@hookimpl
def lcc_read_document(source: Source, forced: bool) -> Text | None:
    data = read_whole(source)
    try:
        file = decode_file(data)
    except UnicodeDecodeError as error:
        raise InputError(f"{name_of(source)} is damaged UTF-16 ({error.reason})") from error
    if not forced and _is_json_but_no_log(file.text[:HEAD_BYTES]):
        _refuse_if_saved_wrongly(file, name_of(source))
        return None  # more likely another agent's session, which stubs would break
    if not forced and _is_a_session_under_a_line(file.text):
        raise InputError(
            f"line 1 of {name_of(source)} is no part of the JSON below it. Leave only the JSON, "
            "or to treat it as plain text, pass --mode blocks"
        )
    return Text(file, digest_of(data), _doubts(file, name_of(source), forced))


def _is_json_but_no_log(head: str) -> bool:
    if not _JSON_OPENING.match(head):
        return False
    return not _LOG_RECORD.match(head) or _TURN.search(head) is not None


def _refuse_if_saved_wrongly(file: TextFile, name: str) -> None:
    """Raise for JSON that another reader would have taken as its client wrote it."""
    if file.encoding != "utf-8":
        raise InputError(f"{name} is JSON in UTF-16; save it as UTF-8")
    head = file.text[:HEAD_BYTES]
    if _SESSION_RECORD.search(head) and _SPREAD_OR_GATHERED.match(head):
        raise InputError(
            f"{name} seems to be a session whose records are no longer one on each line. "
            "`jq -c .` writes them so again, and for an array `jq -c '.[]'`"
        )


def _is_a_session_under_a_line(text: str) -> bool:
    """Whether a session's JSON has one line above it, such as a program's banner or a fence."""
    below = text[:HEAD_BYTES].partition("\n")[2]
    ends_as_json = text[-100:].rstrip("`\r\n ").endswith(("}", "]"))
    if not (ends_as_json and _JSON_OPENING.match(below)) or _LOG_RECORD.match(below):
        return False
    return _MESSAGE.search(below) is not None


def _doubts(file: TextFile, name: str, forced: bool) -> tuple[str, ...]:
    """Say what of a file may not be read as it was meant. Raises if it is no text at all."""
    offset = first_stray_byte(file.text)
    if offset is not None and file.encoding != "utf-8":
        raise InputError(f"{name} is damaged UTF-16 (in line {_line_at(file.text, offset)})")
    if looks_binary(file.text):
        cause = f"{name} is binary, or UTF-16 with no byte order mark, or UTF-32"
        if not forced:
            raise InputError(f"{cause}. Save it as UTF-8, or if it is that, pass --mode blocks")
        return (f"{cause}, so its words may be misread",)
    if offset is None:
        return ()
    line = _line_at(file.text, offset)
    return (
        f"bytes that are not UTF-8, from line {line} on, stay as they are and are read as "
        "Windows-1252. If that is wrong, save the file as UTF-8",
    )


def _line_at(text: str, offset: int) -> int:
    return text.count("\n" if "\n" in text else "\r", 0, offset) + 1
