"""Plain text, Markdown and logs: one block, divided into the runs that may leave."""

from __future__ import annotations

import re
from pathlib import Path

from lcc import InputError
from lcc.plugin import Block, Copy, Edits, PluginInfo, Source, Transcript, digest_of, hookimpl
from lcc_transcripts._shared.records import BOM, HEAD_BYTES, name_of, read_whole
from lcc_transcripts.text.segments import segments_of

_JSON_OPENING = re.compile(rb'\s*(?:\{\s*["}]|\[\s*\{)')


class Text:
    def __init__(self, text: str) -> None:
        self._text = text
        block = Block(id=0, part=0, kind="text", role="user", text=text, segments=segments_of(text))
        self.transcript = Transcript((block,), session=digest_of(text.encode())[:32])

    def name_copy(self, output: Path | None) -> Copy:
        return Copy(output, self.transcript.session)

    def render(self, edits: Edits, copy: Copy) -> list[bytes]:
        return [str(edits.get(0, self._text)).encode()]


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="Plain text, Markdown and logs, in UTF-8")


@hookimpl
def lcc_read_document(source: Source, forced: bool) -> Text | None:
    # JSON that no reader knows is more likely another agent's session, which stubs would break.
    if not forced and _JSON_OPENING.match(source.read(HEAD_BYTES).removeprefix(BOM)):
        return None
    try:
        text = read_whole(source).decode()
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name_of(source)} is not UTF-8 (at byte {error.start}); save it as UTF-8"
        ) from error
    if not forced and "\0" in text[:HEAD_BYTES]:
        raise InputError(
            f"{name_of(source)} holds NUL bytes; if it is UTF-8 text, pass --mode blocks"
        )
    return Text(text)
