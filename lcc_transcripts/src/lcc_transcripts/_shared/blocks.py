"""Collect the blocks of a transcript, each with the place to which an edit is written."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from lcc.plugin import Block, BlockKind, Call, Role, Transcript, parse_stub
from lcc_transcripts._shared import tools as _tools
from lcc_transcripts._shared.records import Record, as_str, strings_in
from lcc_transcripts._shared.results import Piece, opaque_piece
from lcc_transcripts._shared.roles import role_of
from lcc_transcripts._shared.slots import (
    JsonPath,
    Slot,
    literal_rewriter,
    rewrite_as_text,
    rewrite_string,
)

_OWN_BLOCK_CHARACTERS = 400
_JSON_STRING = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*+:)?')
_FOR_RUNNING_CODE = "it goes to running code, and not to the model"


class Blocks:
    """It knows no API's shapes; `Builder` adds those."""

    def __init__(self, cwd: str = "") -> None:
        self.cwd = cwd
        self.model = ""
        """The model that wrote the blocks that are added next."""
        self.blocks: list[Block] = []
        self.slots: dict[int, Slot] = {}
        self.calls: dict[str, Call] = {}
        self.sources: list[tuple[Record, int]] = []
        """Each document and search result, once for each block of it, with that block's id."""
        self._made_by_code: set[str] = set()
        self._tasks = _tools.RunningTasks()
        self._part = 0

    def transcript(
        self, session: str = "", left_out: int = 0, notices: Iterable[str] = ()
    ) -> Transcript:
        for number in self._tasks.results(self.blocks):
            if not self.blocks[number].held:
                self.amend(number, number + 1, held="it names a task that is still running")
        blocks = tuple(self.blocks)
        return Transcript(blocks, session, self.cwd, left_out, tuple(notices), model=self.model)

    def amend(self, start: int, stop: int | None = None, **changes: Any) -> None:
        """Change fields of the blocks from index `start` on, such as `held` or `token_limit`."""
        for block in self.blocks[start:stop]:
            self.blocks[block.id] = replace(block, **changes)

    def _add(self, kind: BlockKind, role: Role, slot: Slot | None = None, **fields: Any) -> None:
        if slot:
            self.slots[len(self.blocks)] = slot
        self.blocks.append(Block(len(self.blocks), self._part, kind, role, **fields))

    def _add_piece(self, kind: BlockKind, role: Role, piece: Piece, **fields: Any) -> None:
        if piece.source:
            self.sources.append((piece.source, len(self.blocks)))
        self._add(
            kind,
            role,
            piece.slot if kind == "output" else None,
            text=piece.text,
            image=piece.image,
            held=piece.held,
            uncounted=piece.uncounted,
            token_limit=piece.token_limit,
            **fields,
        )

    def message(self, stated_role: object, text: str, kind: BlockKind = "message") -> None:
        if text and not text.isspace():
            self._part += 1
            self._add(kind, role_of(stated_role, text), text=text)

    def attach(self, stated_role: object, pieces: Iterable[Piece], kind: BlockKind) -> None:
        """Add a picture or a file that belongs to a message, and stays with it."""
        self._part += 1
        for piece in pieces:
            self._add_piece(kind, role_of(stated_role), piece._replace(held=""))

    def opaque(self, value: object, held: str = "", uncounted: str = "") -> None:
        """Add any JSON value that is sent and stays. `held` says what it is."""
        piece = opaque_piece(value, held)
        self._add_piece("opaque", "system", piece._replace(uncounted=uncounted or piece.uncounted))

    def thinking(self, path: JsonPath, text: str, *, note: bool = False) -> None:
        self._part += 1
        slot = Slot(path, rewrite_as_text)
        hidden = "" if text else "thinking whose text is withheld"
        self._add(
            "thinking", "assistant", slot, text=text, model=self.model, note=note, uncounted=hidden
        )

    def reasoning(self, text: str = "") -> None:
        """Add the reasoning of a model other than Claude, with its text if that is readable."""
        hidden = "" if text else "encrypted reasoning"
        self._add("reasoning", "assistant", text=text, model=self.model, uncounted=hidden)

    def call(self, path: JsonPath, holder: Record, key: str, call_id: str, tool: str) -> None:
        """Add a call: one block for the short arguments together, and one for each long one."""
        given, path = holder.get(key), (*path, key)
        arguments = _parsed(given) if key == "arguments" and isinstance(given, str) else given
        strings: list[tuple[str, Slot | None]]
        if arguments is given:
            strings = [(s, Slot(at, rewrite_string)) for at, s in strings_in(given, path)]
        else:
            strings = list(_literals(path, as_str(given)))
        named = arguments if isinstance(arguments, dict) else {"input": arguments}
        call = _tools.describe_call(call_id, tool, named, self.cwd)
        self.calls[call_id] = call
        self._tasks.note_call(call_id, named)
        self._part += 1
        start = len(self.blocks)
        short = "\n".join([text for text, _ in strings if not _stands_alone(text)])
        self._add("input", "assistant", text=short, call=call, held="short arguments")
        for text, slot in strings:
            if _stands_alone(text):
                held = "" if slot else "its JSON could not be rebuilt byte for byte"
                self._add("input", "assistant", slot, text=text, call=call, held=held)
        if _has_code_as_caller(holder):
            self._made_by_code.add(call_id)
            self.amend(start, held=_FOR_RUNNING_CODE, token_limit=0)

    def output(self, pieces: Iterable[Piece], holder: Record, call_id: str, held: str = "") -> None:
        """Add the result of a call. `holder` is its block or item, which may flag an error."""
        pieces = list(pieces) or [Piece()]
        call = self.calls.get(call_id) or Call(call_id, as_str(holder.get("name")))
        flag = holder.get("is_error", holder.get("isError"))
        failed = bool(flag) or (flag is None and _tools.has_failed(pieces[0].text))
        self._part += 1
        start = len(self.blocks)
        for piece in pieces:
            why = held or piece.held or _tools.why_held(piece.text)
            body = _tools.body_of(piece.text)
            self._add_piece(
                "output", "user", piece._replace(held=why), call=call, failed=failed, body=body
            )
        if call_id in self._made_by_code or _has_code_as_caller(holder):
            self.amend(start, held=_FOR_RUNNING_CODE, token_limit=0)


def _has_code_as_caller(holder: Record) -> bool:
    caller = holder.get("caller")
    return isinstance(caller, dict) and caller.get("type") != "direct"


def _stands_alone(text: str) -> bool:
    return len(text) >= _OWN_BLOCK_CHARACTERS or parse_stub(text) is not None


def _parsed(text: str) -> object:
    """The object that a JSON text holds, or else the text."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    return value if isinstance(value, dict) else text


def _literals(path: JsonPath, text: str) -> Iterable[tuple[str, Slot | None]]:
    """The string values in a JSON text."""
    for found in _JSON_STRING.finditer(text):
        if not found[2]:
            value = json.loads(found[1])
            rewrite = _stands_alone(value) and literal_rewriter(*found.span(1), value, found[1])
            yield value, Slot(path, rewrite) if rewrite else None
