"""Turn the messages of Anthropic's, OpenAI's and the AI SDK's APIs into blocks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from lcc.plugin import ToolKind, Transcript
from lcc_transcripts._shared import ai_sdk, responses
from lcc_transcripts._shared.blocks import Blocks
from lcc_transcripts._shared.media import is_media
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str, first_str
from lcc_transcripts._shared.results import (
    TOOL_STATE,
    Element,
    block_elements,
    field_elements,
    is_citable,
    opaque_element,
)
from lcc_transcripts._shared.signatures import THINKING_TYPES as THINKING_TYPES
from lcc_transcripts._shared.slots import JsonPath, is_text_block

API_SUMMARY = "the API's own summary"

_CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use")
_CITED_TYPE_OF = {"document_index": "document", "search_result_index": "search_result"}


class Builder(Blocks):
    """Builds a transcript from API messages. `docs/writing-readers.md` lists what is public."""

    def __init__(
        self,
        cwd: str = "",
        *,
        tool_kinds: Mapping[str, ToolKind] | None = None,
        thinking_display: str = "",
    ) -> None:
        """`thinking_display` is that of Anthropic's request, which tells notes from reasoning."""
        super().__init__(cwd, tool_kinds, thinking_display)
        self._citations: set[tuple[str, int]] = set()
        """The type of each cited block, and its number among the blocks of that type."""

    def transcript(
        self, session: str = "", left_out: int = 0, notices: Iterable[str] = ()
    ) -> Transcript:
        self._protect_cited_blocks()
        return super().transcript(session, left_out, notices)

    def content(
        self, path: JsonPath, role: object, content: object, *, calls_follow: bool = False
    ) -> None:
        """Add a message's content: a string, or a list of blocks of any of the APIs.

        `calls_follow` says that the message has tool calls beside its content, as in Chat.
        """
        if content is None:
            return
        if not isinstance(content, list):
            with self.cell(path, may_fold=isinstance(content, str)):
                if as_dict(content).get("type") in THINKING_TYPES:
                    self.opaque(content)  # only from a list could it be taken out
                else:
                    self._add_element_of_content(path, role, content, {}, path)
            return
        for index, block in enumerate(content):
            following = as_dict(content[index + 1]) if index + 1 < len(content) else {}
            kind = as_dict(block).get("type")
            if calls_follow and kind in THINKING_TYPES:
                following = {"type": "tool_use"}
            with self.cell((*path, index), may_fold=_can_leave_its_message(role, block)):
                self._add_element_of_content((*path, index), role, block, following, None)

    def _add_element_of_content(
        self, path: JsonPath, role: object, block: Any, following: Record, of_text: JsonPath | None
    ) -> None:
        if isinstance(block, str):
            self.message(role, block, path=of_text)
        elif isinstance(as_dict(block).get("type"), str):
            self.block(path, role, block, following)
        else:
            self.opaque(block)

    def block(self, path: JsonPath, role: object, block: Record, following: Record) -> None:
        """Add one block that has a `type`. `following` is the next one, or is empty."""
        kind = block["type"]
        if is_text_block(block):
            self.message(role, block["text"], path=(*path, "text"))
            self._note_citations(block)
        elif kind in _CALL_BLOCKS:
            self.call(path, block, "input", as_str(block.get("id")), as_str(block.get("name")))
        elif kind in ("tool_result", "mcp_tool_result"):
            self.result(path, block, "content", as_str(block.get("tool_use_id")))
        elif kind in THINKING_TYPES:
            self._add_thinking(path, block, following.get("type") in _CALL_BLOCKS)
        elif is_media(block):
            self.attach(role, block_elements(path, block), "message")
        elif is_citable(block):
            self.attach(role, block_elements(path, block), "attachment")
        elif kind.endswith("_tool_result"):
            self._add_server_result(path, block)
        elif kind == "refusal":
            self.message(role, as_str(block.get("refusal")))
        elif kind == "compaction":
            self.opaque(block.get("content") or "", API_SUMMARY)
        else:
            ai_sdk.add_part(self, path, block, following)

    def attachment(self, content: object) -> None:
        """Add a string or a list of blocks that the client injects."""
        self.message("system", as_str(content), "attachment")
        for block in as_list(content):
            if is_text_block(block):
                self.message("system", block["text"], "attachment")
            else:
                self.attach("system", block_elements((), block), "attachment")

    def item(self, path: JsonPath, item: Record) -> None:
        """Add an item of OpenAI's Responses API."""
        if item.get("type") in ("message", "agent_message"):
            self.content((*path, "content"), item.get("role"), item.get("content"))
            return
        with self.cell(path):
            responses.add_item(self, path, item)

    def chat_message(self, path: JsonPath, message: Record) -> None:
        """Add a message of OpenAI's Chat API: its content and its calls, or a tool's result."""
        role = message.get("role")
        if is_tool_message(message):
            self._add_tool_message(path, message)
            return
        content = message.get("content")
        self.content((*path, "content"), role, content, calls_follow=has_chat_calls(message))
        self.message(role, as_str(message.get("refusal")))
        self.row(path, message)
        call = message.get("function_call")
        if isinstance(call, dict):
            self.call((*path, "function_call"), call, "arguments", "", as_str(call.get("name")))

    def row(self, path: JsonPath, row: Record) -> None:
        """Add the `text` and tool calls of a Chat message, or of the shape that hooks use."""
        self.message(row.get("role"), as_str(row.get("text")))
        for key in ("toolUses", "tool_calls"):
            for index, call in enumerate(as_list(row.get(key))):
                with self.cell((*path, key, index) if key == "tool_calls" else None):
                    self._add_listed_call((*path, key, index), as_dict(call))

    def _add_listed_call(self, path: JsonPath, call: Record) -> None:
        call_id = call_id_of(call)
        holder = call
        for key in ("function", "custom"):  # Chat has the name and the arguments one level down
            if as_dict(call.get(key)):
                path = (*path, key)
                holder = call[key]
                break
        self.call(path, holder, _arguments_key(holder), call_id, first_str(holder, "tool", "name"))

    def _add_tool_message(self, path: JsonPath, message: Record) -> None:
        """Add a tool's message. In Chat it is one result, and in the AI SDK a list of them."""
        parts = as_list(message["content"])
        if not any(map(_is_ai_sdk_tool_part, parts)):
            with self.cell(path):
                self.result(path, message, "content", call_id_of(message))
            return
        for index, part in enumerate(parts):
            part_path = (*path, "content", index)
            with self.cell(part_path, may_fold=_is_ai_sdk_tool_part(part)):
                if _is_ai_sdk_tool_part(part):
                    ai_sdk.add_part(self, part_path, part, {})
                else:
                    self.output(block_elements(part_path, part), message, call_id_of(message))

    def _add_thinking(self, path: JsonPath, block: Record, before_a_call: bool) -> None:
        self.thinking(
            path, as_str(block.get("thinking")), remark=self.may_be_a_remark(before_a_call)
        )

    def _add_server_result(self, path: JsonPath, block: Record) -> None:
        """Add the result of a tool that Anthropic runs, each of which has a schema of its own."""
        content = block.get("content")
        elements: Iterable[Element]
        if block["type"] == "tool_search_tool_result":
            elements = [opaque_element(content, TOOL_STATE)]
        else:
            elements = field_elements((*path, "content"), content)
        failed = as_str(as_dict(content).get("type")).endswith("_error")
        self.output(elements, block | {"is_error": failed}, as_str(block.get("tool_use_id")))

    def _note_citations(self, block: Record) -> None:
        for citation in map(as_dict, as_list(block.get("citations"))):
            for key, cited_type in _CITED_TYPE_OF.items():
                if isinstance(citation.get(key), int):
                    self._citations.add((cited_type, citation[key]))

    def _protect_cited_blocks(self) -> None:
        """Protect each document that is cited, since a citation points into it by position."""
        numbers_by_type: dict[str, dict[int, int]] = {"document": {}, "search_result": {}}
        for block_id, citable in self.citables.items():
            numbers = numbers_by_type[citable["type"]]
            number = numbers.setdefault(id(citable), len(numbers))
            if (citable["type"], number) in self._citations:
                self.amend(block_id, block_id + 1, held="a later message cites it")
            elif self._citations:
                self.amend(block_id, block_id + 1, foldable=False)  # or the others would move up


def _can_leave_its_message(role: object, block: object) -> bool:
    """Whether a block of content can fold. No note can stand for a result inside a response."""
    kind = as_str(as_dict(block).get("type"))
    if role != "assistant":
        return bool(kind)
    return is_text_block(block) or kind in ("tool_use", "tool-call", "reasoning", *THINKING_TYPES)


def call_id_of(record: Record) -> str:
    return first_str(record, "tool_use_id", "tool_call_id", "id")


def is_tool_message(message: Record) -> bool:
    return message.get("role") in ("tool", "function") and "content" in message


def has_chat_calls(message: Record) -> bool:
    return bool(message.get("tool_calls") or message.get("function_call"))


def _is_ai_sdk_tool_part(part: object) -> bool:
    return as_str(as_dict(part).get("type")).startswith("tool-")


def _arguments_key(call: Record) -> str:
    for key in ("arguments", "input", "args"):
        if key in call:
            return key
    return "input"
