"""Collect the blocks of a transcript, each with the place to which an edit is written."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from lcc.plugin import (
    Block,
    BlockKind,
    Call,
    Edits,
    Role,
    ToolKind,
    Transcript,
    note_id,
    parse_stub,
)
from lcc_transcripts._shared.bulk import body_of_injected, is_bulk, may_be_repeated
from lcc_transcripts._shared.records import Record, as_str, strings_in
from lcc_transcripts._shared.results import SHORT_FIELDS, Element, opaque_element, result_elements
from lcc_transcripts._shared.roles import role_of
from lcc_transcripts._shared.slots import (
    JsonPath,
    Slot,
    apply_edits,
    literal_slot,
    rewrite_as_text,
    rewrite_string,
)
from lcc_transcripts._shared.tasks import RunningTasks
from lcc_transcripts._shared.tools import describe_argument, describe_call
from lcc_transcripts._shared.wrapping import (
    REMOVED_BY_CLIENT,
    USERS_ANSWER,
    body_of,
    has_failed,
    is_reference_to_earlier_read,
    why_protected,
)

_OWN_BLOCK_CHARACTERS = 400
_JSON_STRING = re.compile(r'(?P<literal>"(?:[^"\\]++|\\.)*+")(?P<colon>\s*+:)?')
_FOR_RUNNING_CODE = "it goes to running code, and not to the model"
_SHORT_ARGUMENTS = "short arguments"
_ODDLY_SPELLED = "its JSON could not be rebuilt byte for byte"
ONLY_WITH_ITS_CALL = "it can only leave with its call"
_ONLY_AGAINST_STUBS = (
    *("", _SHORT_ARGUMENTS, _ODDLY_SPELLED),
    *(SHORT_FIELDS, REMOVED_BY_CLIENT, ONLY_WITH_ITS_CALL, USERS_ANSWER),
)
"""A block that is held for one of these reasons can still fold."""


class _Cell(NamedTuple):
    path: JsonPath | None
    may_fold: bool
    is_bulk: bool
    first_block: int


class _String(NamedTuple):
    """One string in a call's arguments."""

    name: str
    text: str
    slot: Slot | None


class Blocks:
    """Has a method for each kind of block. `Builder` adds those for the APIs' messages."""

    def __init__(
        self, cwd: str, tool_kinds: Mapping[str, ToolKind] | None, thinking_display: str
    ) -> None:
        self.cwd = cwd
        self.model = ""
        """The model that wrote the blocks that are added next."""
        self.time = ""
        """When those blocks were written, in ISO 8601."""
        self.moves_picture_stubs = False
        """Whether the reader moves a stub out of a field that takes only a picture."""
        self.is_history = False
        """A replay goes on past its end, so nothing is protected for how things stand there."""
        self.folds = False
        """Whether the reader's document can fold. Only then is any block foldable, or bulk."""
        self.trims_instructions = False
        """Whether its client sends an instruction as it is stored, so that a stub in it shows."""
        self.cells: dict[int, JsonPath] = {}
        """By block id, the path of the value that leaves if the block folds."""
        self._cell: _Cell | None = None
        self.blocks: list[Block] = []
        self.slots: dict[int, Slot] = {}
        self.calls: dict[str, Call] = {}
        self.citables: dict[int, Record] = {}
        """By block id, the document or search result that the block is part of."""
        self._tool_kinds = tool_kinds
        self._thinking_display = thinking_display
        self._calls_by_code: set[str] = set()
        self._tasks = RunningTasks()
        self._part = 0

    def transcript(
        self, session: str = "", left_out: int = 0, notices: Iterable[str] = ()
    ) -> Transcript:
        if not self.is_history:
            self._protect_tasks()
        blocks = tuple(self.blocks)
        return Transcript(blocks, session, self.cwd, left_out, tuple(notices), model=self.model)

    def _protect_tasks(self) -> None:
        for block_id in self._tasks.blocks_to_protect(self.blocks):
            if not self.blocks[block_id].held:
                self.amend(block_id, block_id + 1, held="it names a task that is still running")
        # Without its end, a task whose start stays would seem to be running still.
        for block_id in self._tasks.ends_of_started_tasks:
            self.amend(block_id, block_id + 1, foldable=False)

    def apply_edits(self, records: Sequence[Any], edits: Edits) -> list[Any]:
        """A copy of `records` with the edits. Every path that was given starts in that list."""
        return apply_edits(records, self.slots, edits)

    def amend(self, start: int, stop: int | None = None, **changes: Any) -> None:
        """Change fields of the blocks from id `start` on, such as `held` or `token_limit`."""
        if changes.get("held", "") not in _ONLY_AGAINST_STUBS:
            changes["foldable"] = False
        for block in self.blocks[start:stop]:
            self.blocks[block.id] = replace(block, **changes)

    def may_be_a_remark(self, before_a_call: bool) -> bool:
        """Whether a thinking block with text may be a remark to the user."""
        if self._thinking_display in ("omitted", "titles"):
            return False
        return self._thinking_display == "updates" or before_a_call

    @contextmanager
    def cell(
        self, path: JsonPath | None, *, may_fold: bool = True, is_bulk: bool = False
    ) -> Iterator[None]:
        """Say that the blocks which are added meanwhile leave together, with the value at `path`.

        With no path they stay. Within another cell, this has no effect.
        """
        if self._cell or not self.folds:
            yield
            return
        self._cell = _Cell(path, may_fold and path is not None, is_bulk, len(self.blocks))
        try:
            yield
        finally:
            self._cell = None

    def _next_part(self) -> None:
        """Begin a part. The texts and pictures of one cell are one part."""
        if not (self._cell and self._cell.path and self._cell.first_block < len(self.blocks)):
            self._part += 1

    def message(
        self, role: object, text: str, kind: BlockKind = "message", path: JsonPath | None = None
    ) -> None:
        """Add a text under the role that it states, unless it is blank. `path` leads to it."""
        if not text or text.isspace():
            return
        self._next_part()
        if role != "assistant" and note_id(text):
            self._add("attachment", "system", text=text)
            return
        found_role = role_of(role, text)
        if found_role != "system" or not self._cell:
            self._add(kind, found_role, text=text)
            return
        bulk = self._cell.is_bulk or is_bulk(text)
        may_fold = bulk or role != "user" or may_be_repeated(text)
        slot = None
        if path and self._cell.path and (bulk or self.trims_instructions):
            slot = Slot(path, rewrite_string)
        body = body_of_injected(text) if slot else None
        self._add(kind, "system", slot, may_fold=may_fold, text=text, bulk=bulk, body=body)

    def attach(self, role: object, elements: Iterable[Element], kind: BlockKind) -> None:
        """Add a picture or a file that belongs to a message."""
        self._next_part()
        bulk = bool(self._cell) and (role == "user" or bool(self._cell and self._cell.is_bulk))
        for element in elements:
            may_fold = element.held in _ONLY_AGAINST_STUBS
            element = element._replace(slot=None, held="")
            self._add_element(kind, role_of(role), element, may_fold=may_fold, bulk=bulk)

    def opaque(self, value: object, held: str = "", uncounted: str = "") -> None:
        """Add any JSON value that is sent and stays. `held` says what it is."""
        element = opaque_element(value, held)
        if uncounted:
            element = element._replace(uncounted=uncounted)
        self._add_element("opaque", "system", element)

    def thinking(self, path: JsonPath, text: str, *, remark: bool = False) -> None:
        """Add a block of Claude's thinking, with its text if that is readable."""
        self._part += 1
        self._add(
            "thinking",
            "assistant",
            Slot(path, rewrite_as_text),
            text=text,
            model=self.model,
            remark=remark,
            uncounted="" if text else "thinking whose text is withheld",
        )

    def reasoning(self, text: str = "") -> None:
        """Add the reasoning of a model other than Claude, with its text if that is readable."""
        uncounted = "" if text else "encrypted reasoning"
        self._add("reasoning", "assistant", text=text, model=self.model, uncounted=uncounted)

    def call(self, path: JsonPath, holder: Record, key: str, call_id: str, tool: str) -> None:
        """Add a call whose arguments are `holder[key]`.

        The short arguments become one block together, and each long one a block of its own.
        """
        arguments, strings = _read_arguments((*path, key), holder.get(key))
        call = describe_call(call_id, tool, arguments, self.cwd, self._tool_kinds)
        self.calls[call_id] = call
        self._tasks.note_call(call_id, arguments)
        short = []
        long = []
        for string in strings:
            if _gets_own_block(string.text):
                long.append(string)
            else:
                short.append(string)
        self._part += 1
        start = len(self.blocks)
        self._add_input(call, short, None, _SHORT_ARGUMENTS, arguments)
        for string in long:
            self._add_input(call, [string], string.slot, "" if string.slot else _ODDLY_SPELLED)
        if _is_called_by_code(holder):
            self._calls_by_code.add(call_id)
            self.amend(start, held=_FOR_RUNNING_CODE, token_limit=0)

    def _add_input(
        self,
        call: Call,
        strings: list[_String],
        slot: Slot | None,
        held: str,
        recorded: Record | None = None,
    ) -> None:
        self._add(
            "input",
            "assistant",
            slot,
            may_fold=bool(call.id),
            text="\n".join(string.text for string in strings),
            call=call,
            held=held,
            arguments=tuple(describe_argument(each.name, each.text) for each in strings),
            recorded=recorded,
        )

    def result(
        self, path: JsonPath, holder: Record, key: str, call_id: str, held: str = ""
    ) -> None:
        """Add a result that is a string, a list of blocks or JSON data at `holder[key]`."""
        self.output(result_elements((*path, key), holder.get(key)), holder, call_id, held)

    def output(
        self, elements: Iterable[Element], holder: Record, call_id: str, held: str = ""
    ) -> None:
        """Add a result from its elements. `holder` is its block or item, which may flag errors."""
        elements = list(elements) or [Element()]
        call = self.calls.get(call_id) or Call(call_id, as_str(holder.get("name")))
        if call.kind == "read" and is_reference_to_earlier_read(elements[0].text):
            call = replace(call, kind="other")
        error_flag = holder.get("is_error", holder.get("isError"))
        failed = has_failed(elements[0].text) if error_flag is None else bool(error_flag)
        self._part += 1
        start = len(self.blocks)
        for element in elements:
            element = element._replace(held=held or element.held or why_protected(element.text))
            if element.held == USERS_ANSWER:
                call = replace(call, kind="question")  # also of a call that the user refused
            body = body_of(element.text)
            self._add_element("output", "user", element, call=call, failed=failed, body=body)
        if call_id in self._calls_by_code or _is_called_by_code(holder):
            self.amend(start, held=_FOR_RUNNING_CODE, token_limit=0)

    def _add(
        self,
        kind: BlockKind,
        role: Role,
        slot: Slot | None = None,
        *,
        may_fold: bool = True,
        **fields: Any,
    ) -> None:
        block_id = len(self.blocks)
        if slot:
            self.slots[block_id] = slot
        cell = self._cell
        if cell and cell.path:
            self.cells[block_id] = cell.path
            is_free = kind != "opaque" and fields.get("held", "") in _ONLY_AGAINST_STUBS
            fields["foldable"] = cell.may_fold and may_fold and is_free
        self.blocks.append(Block(block_id, self._part, kind, role, time=self.time, **fields))

    def _add_element(self, kind: BlockKind, role: Role, element: Element, **fields: Any) -> None:
        if element.citable:
            self.citables[len(self.blocks)] = element.citable
        self._add(
            kind,
            role,
            element.slot,
            text=element.text,
            image=element.image,
            held=element.held,
            uncounted=element.uncounted,
            token_limit=element.token_limit,
            **fields,
        )


def _is_called_by_code(holder: Record) -> bool:
    caller = holder.get("caller")
    return isinstance(caller, dict) and caller.get("type") != "direct"


def _gets_own_block(argument: str) -> bool:
    return len(argument) >= _OWN_BLOCK_CHARACTERS or parse_stub(argument) is not None


def _read_arguments(path: JsonPath, given: object) -> tuple[Record, list[_String]]:
    """A call's arguments by name, and each string in them with its slot."""
    if path[-1] == "arguments" and isinstance(given, str):
        parsed = _object_in(given)
        if parsed is not None:
            return parsed, _strings_in_json_text(path, given)
    strings = []
    for string_path, text in strings_in(given, path):
        name = next(step for step in reversed(string_path) if isinstance(step, str))
        strings.append(_String(name, text, Slot(string_path, rewrite_string)))
    if isinstance(given, dict):
        return given, strings
    return {"input": given}, strings


def _object_in(text: str) -> Record | None:
    """The object that a JSON text holds, or `None` if it is anything else."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _strings_in_json_text(path: JsonPath, text: str) -> list[_String]:
    """The string values in a JSON text. Only those that could leave have a slot."""
    strings = []
    name = ""
    for found in _JSON_STRING.finditer(text):
        value = json.loads(found["literal"])
        if found["colon"]:
            name = value
            continue
        slot = None
        if _gets_own_block(value):
            slot = literal_slot(path, value, found["literal"], found.start())
        strings.append(_String(name, value, slot))
    return strings
