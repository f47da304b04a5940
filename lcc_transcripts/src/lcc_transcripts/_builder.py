"""Turn Anthropic's and OpenAI's message shapes into blocks."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from lcc.plugin import (
    Block,
    BlockKind,
    Call,
    Image,
    Role,
    Transcript,
    digest_of,
    encode,
    parse_stub,
)
from lcc_transcripts import _tools
from lcc_transcripts._records import Record, as_dict, as_list, as_str, first_str, strings_in
from lcc_transcripts._slots import (
    IMAGE_TYPES,
    TEXT_TYPES,
    JsonPath,
    Slot,
    literal_rewriter,
    read_image,
    rewrite_block,
    rewrite_string,
)

THINKING_TYPES = ("thinking", "redacted_thinking")
CALL_ITEMS = ("function_call", "custom_tool_call", "local_shell_call")
OUTPUT_ITEMS = ("function_call_output", "custom_tool_call_output", "local_shell_call_output")

_OWN_BLOCK_CHARACTERS = 400
_JSON_STRING = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*+:)?')
_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md instructions|<(?:system-reminder|local-command-|task-notification"
    r"|environment_context|user_instructions|turn_aborted|skill>|subagent_notification"
    r"|user_shell_command|recommended_plugins|ide_|bash-std))"
)


def role_of(stated: object, text: str = "") -> Role:
    if stated == "assistant":
        return "assistant"
    bare_command = text.startswith("<command-") and not re.search("<command-args>[^<]", text)
    return "user" if stated == "user" and not (bare_command or _INJECTED.match(text)) else "system"


class Builder:
    def __init__(self, cwd: str = "") -> None:
        self.cwd = cwd
        self.blocks: list[Block] = []
        self.slots: dict[int, Slot] = {}
        self._calls: dict[str, Call] = {}
        self._part = 0

    def transcript(
        self, session: str = "", left_out: int = 0, notices: Iterable[str] = ()
    ) -> Transcript:
        """Without a session id, one is made from the opening, which no pass changes."""
        if not session:
            opening = takewhile(lambda block: not block.call, self.blocks)
            texts = [block.text for block in opening if block.kind == "message"]
            session = digest_of(encode("\n".join([*texts, next(iter(self._calls), "")])))[:32]
        return Transcript(tuple(self.blocks), session, self.cwd, left_out, tuple(notices))

    def _add(self, kind: BlockKind, role: Role, slot: Slot | None = None, **fields: Any) -> None:
        if slot:
            self.slots[len(self.blocks)] = slot
        self.blocks.append(Block(len(self.blocks), self._part, kind, role, **fields))

    def message(self, stated_role: object, text: str, kind: BlockKind = "message") -> None:
        if text and not text.isspace():
            self._part += 1
            self._add(kind, role_of(stated_role, text), text=text)

    def thinking(self, path: JsonPath, text: str) -> None:
        self._part += 1
        self._add("thinking", "assistant", Slot(path, rewrite_string), text=text)

    def content(self, path: JsonPath, role: object, content: object) -> None:
        """A message's content: a string, or a list of blocks of either API."""
        self.message(role, as_str(content))
        for index, block in enumerate(map(as_dict, as_list(content))):
            kind, at = block.get("type"), (*path, index)
            if kind in TEXT_TYPES:
                self.message(role, as_str(block.get("text")))
            elif kind in IMAGE_TYPES:
                self._part += 1
                self._add("message", role_of(role), image=read_image(block)[0])
            elif kind in THINKING_TYPES:
                self.thinking(at, as_str(block.get("thinking")))
            elif kind == "tool_use":
                self.call(at, block, "input", as_str(block.get("id")), as_str(block.get("name")))
            elif kind == "tool_result":
                self.result(at, block, "content", as_str(block.get("tool_use_id")))

    def item(self, path: JsonPath, item: Record) -> None:
        """An item of OpenAI's Responses API. Reasoning passes through: edits do not void it."""
        kind, call_id = item.get("type"), first_str(item, "call_id", "id")
        if kind in ("message", "agent_message"):
            self.content((*path, "content"), item.get("role"), item.get("content"))
        elif kind in CALL_ITEMS:
            key = next((key for key in ("arguments", "input") if key in item), "action")
            name = as_str(item.get("name")) or "local_shell"
            if (namespace := as_str(item.get("namespace"))).startswith("mcp"):
                name = f"{namespace}__{name}"
            self.call(path, item, key, call_id, name)
        elif kind in OUTPUT_ITEMS:
            self.result(path, item, "output", call_id)

    def call(self, path: JsonPath, holder: Record, key: str, call_id: str, tool: str) -> None:
        """One block for the short arguments together, and one for each long one."""
        given, path = holder.get(key), (*path, key)
        arguments = _parsed(given) if key == "arguments" and isinstance(given, str) else given
        strings: list[tuple[str, Slot | None]]
        if arguments is given:
            strings = [(s, Slot(at, rewrite_string)) for at, s in strings_in(given, path)]
        else:
            strings = [*_literals(path, as_str(given))]
        named = arguments if isinstance(arguments, dict) else {"input": arguments}
        self._calls[call_id] = call = _tools.describe_call(call_id, tool, named, self.cwd)
        self._part += 1
        short = "\n".join([text for text, _ in strings if not _stands_alone(text)])
        self._add("input", "assistant", text=short, call=call, held="short arguments")
        for text, slot in strings:
            if _stands_alone(text):
                held = "" if slot else "its JSON could not be rebuilt byte for byte"
                self._add("input", "assistant", slot, text=text, call=call, held=held)

    def result(
        self, path: JsonPath, holder: Record, key: str, call_id: str, held: str = ""
    ) -> None:
        content, path = holder.get(key), (*path, key)
        if isinstance(as_dict(content).get("content"), str):  # as early Codex versions wrap it
            content, path = as_dict(content)["content"], (*path, "content")
        pieces: list[tuple[str, Image | None, str, Slot | None]] = []
        if isinstance(content, str):
            pieces.append((content, None, "", Slot(path, rewrite_string)))
        for index, block in enumerate(map(as_dict, as_list(content))):
            slot = Slot((*path, index), rewrite_block)
            if block.get("type") in TEXT_TYPES:
                pieces.append((as_str(block.get("text")), None, "", slot))
            elif block.get("type") in IMAGE_TYPES:
                image, exact = read_image(block)
                why = "" if exact else "an image that could not be rebuilt byte for byte"
                pieces.append(("", image, why, slot))
        pieces = pieces or [("", None, "", None)]
        call = self._calls.get(call_id) or Call(call_id, as_str(holder.get("name")))
        flag = holder.get("is_error", holder.get("isError"))
        failed = bool(flag) or (flag is None and _tools.has_failed(pieces[0][0]))
        self._part += 1
        for text, picture, why, place in pieces:
            self._add(
                "output",
                "user",
                place,
                text=text,
                image=picture,
                call=call,
                failed=failed,
                held=held or why or _tools.why_held(text),
                body=_tools.body_of(text),
            )

    def row(self, path: JsonPath, row: Record) -> None:
        """The `text` and tool calls of a Chat message, or of the shape that hooks use."""
        self.message(row.get("role"), as_str(row.get("text")))
        for key in ("toolUses", "tool_calls"):
            for index, use in enumerate(map(as_dict, as_list(row.get(key)))):
                at, call_id = (*path, key, index), call_id_of(use)
                inner = next((k for k in ("function", "custom") if as_dict(use.get(k))), None)
                at, use = ((*at, inner), use[inner]) if inner else (at, use)
                given = "arguments" if "arguments" in use else "input"
                self.call(at, use, given, call_id, first_str(use, "tool", "name"))


def call_id_of(record: Record) -> str:
    return first_str(record, "tool_use_id", "tool_call_id", "id")


def _stands_alone(text: str) -> bool:
    return len(text) >= _OWN_BLOCK_CHARACTERS or parse_stub(text) is not None


def _parsed(text: str) -> object:
    try:
        return value if isinstance(value := json.loads(text), dict) else text
    except (ValueError, RecursionError):
        return text


def _literals(path: JsonPath, text: str) -> Iterable[tuple[str, Slot | None]]:
    """The string values in a JSON text."""
    for found in _JSON_STRING.finditer(text):
        if not found[2]:
            value = json.loads(found[1])
            rewrite = _stands_alone(value) and literal_rewriter(*found.span(1), value, found[1])
            yield value, Slot(path, rewrite) if rewrite else None
