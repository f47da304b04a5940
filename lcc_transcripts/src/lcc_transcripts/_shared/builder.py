"""Turn the content blocks and items of Anthropic's, OpenAI's and the AI SDK's APIs into blocks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lcc.plugin import Transcript
from lcc_transcripts._shared.blocks import Blocks
from lcc_transcripts._shared.media import MEDIA_TYPES
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str, first_str
from lcc_transcripts._shared.results import (
    LINKED,
    Piece,
    ai_sdk_pieces,
    block_pieces,
    content_pieces,
    field_pieces,
    opaque_piece,
    picture_piece,
)
from lcc_transcripts._shared.slots import TEXT_TYPES, JsonPath

__all__ = [
    "API_SUMMARY",
    "CALL_ITEMS",
    "OUTPUT_ITEMS",
    "THINKING_TYPES",
    "Builder",
    "call_id_of",
]

API_SUMMARY = "the API's own summary"
THINKING_TYPES = ("thinking", "redacted_thinking")
_CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use")
_CITED_TYPE_OF = {"document_index": "document", "search_result_index": "search_result"}

_INPUT_KEY_OF = {
    "function_call": "arguments",
    "custom_tool_call": "input",
    "local_shell_call": "action",
    "shell_call": "action",
    "apply_patch_call": "operation",
    "computer_call": "action",
    "multi_agent_call": "arguments",
    "program": "code",
    "clock_call": "",
    "video_metadata_call": "video_id",
    "video_read_call": "video_id",
}
CALL_ITEMS = tuple(_INPUT_KEY_OF)
OUTPUT_ITEMS = tuple(f"{kind}_output" for kind in CALL_ITEMS)
_KEYS_OF_HOSTED_CALL = {
    "mcp_call": ("arguments", "output"),
    "code_interpreter_call": ("code", "outputs"),
    "file_search_call": ("queries", "results"),
    "web_search_call": ("action", "results"),
    "image_generation_call": ("revised_prompt", "result"),
}
"""Items that hold a call and its result together, with the key of each."""
_TOOL_LISTS = ("additional_tools", "mcp_list_tools", "tool_search_output")


class Builder(Blocks):
    def __init__(self, cwd: str = "", thinking_display: str = "") -> None:
        """`thinking_display` is that of Anthropic's request, which tells notes from reasoning."""
        super().__init__(cwd)
        self.moves_picture_stubs = False
        """Whether the reader runs its items through `_picture_items`."""
        self._thinking_display = thinking_display
        self._cited: set[tuple[str, object]] = set()

    def transcript(
        self, session: str = "", left_out: int = 0, notices: Iterable[str] = ()
    ) -> Transcript:
        self._hold_cited_sources()
        return super().transcript(session, left_out, notices)

    def _hold_cited_sources(self) -> None:
        """A citation points into a document by position, so that document cannot change."""
        numbers: dict[str, dict[int, int]] = {"document": {}, "search_result": {}}
        for source, block in self.sources:
            seen = numbers[source["type"]]
            number = seen.setdefault(id(source), len(seen))
            if (source["type"], number) in self._cited:
                self.amend(block, block + 1, held="a later message cites it")

    def is_note(self, before_a_call: bool) -> bool:
        """Whether a thinking block with text may be a note to the user."""
        if self._thinking_display in ("omitted", "titles"):
            return False
        return self._thinking_display == "updates" or before_a_call

    def content(self, path: JsonPath, role: object, content: object) -> None:
        """Add a message's content: a string, or a list of blocks of any of the APIs."""
        if not isinstance(content, list):
            content = [] if content is None else [content]
        for index, block in enumerate(content):
            if isinstance(block, str):
                self.message(role, block)
            elif isinstance(block, dict) and isinstance(block.get("type"), str):
                following = as_dict(content[index + 1]) if index + 1 < len(content) else {}
                self.block((*path, index), role, block, following)
            else:
                self.opaque(block)

    def block(self, path: JsonPath, role: object, block: Record, following: Record) -> None:
        kind = block["type"]
        if kind in TEXT_TYPES:
            self.message(role, as_str(block.get("text")))
            self._note_citations(block)
        elif kind in _CALL_BLOCKS:
            self.call(path, block, "input", as_str(block.get("id")), as_str(block.get("name")))
        elif kind in ("tool_result", "mcp_tool_result"):
            self.result(path, block, "content", as_str(block.get("tool_use_id")))
        elif kind in THINKING_TYPES:
            note = self.is_note(following.get("type") in _CALL_BLOCKS)
            self.thinking(path, as_str(block.get("thinking")), note=note)
        elif kind in MEDIA_TYPES:
            self.attach(role, block_pieces(path, block), "message")
        elif kind in ("document", "search_result"):
            self.attach(role, block_pieces(path, block), "attachment")
        elif kind.endswith("_tool_result"):
            self._server_result(path, block)
        elif kind == "refusal":
            self.message(role, as_str(block.get("refusal")))
        elif kind == "compaction":
            self.opaque(block.get("content") or "", API_SUMMARY)
        else:
            self._ai_sdk_part(path, block, following)

    def attachment(self, content: object) -> None:
        """Add a string or a list of blocks that the client injects."""
        self.message("system", as_str(content), "attachment")
        for block in map(as_dict, as_list(content)):
            if block.get("type") in TEXT_TYPES:
                self.message("system", as_str(block.get("text")), "attachment")
            else:
                self.attach("system", block_pieces((), block), "attachment")

    def result(
        self, path: JsonPath, holder: Record, key: str, call_id: str, held: str = ""
    ) -> None:
        """Add a result that is a string, a list of blocks or JSON data at `holder[key]`."""
        content, path = holder.get(key), (*path, key)
        if isinstance(as_dict(content).get("content"), str):  # as early Codex versions wrap it
            content, path = as_dict(content)["content"], (*path, "content")
        self.output(content_pieces(path, content), holder, call_id, held)

    def _note_citations(self, block: Record) -> None:
        for citation in map(as_dict, as_list(block.get("citations"))):
            for key, cited_type in _CITED_TYPE_OF.items():
                if isinstance(citation.get(key), int):
                    self._cited.add((cited_type, citation[key]))

    def _server_result(self, path: JsonPath, block: Record) -> None:
        """Add the result of a tool that Anthropic runs, each of which has a schema of its own."""
        content = block.get("content")
        pieces: Iterable[Piece]
        if block["type"] == "tool_search_tool_result":
            pieces = [opaque_piece(content, "loaded tools and browser state stay")]
        else:
            pieces = field_pieces((*path, "content"), content)
        failed = as_str(as_dict(content).get("type")).endswith("_error")
        self.output(pieces, block | {"is_error": failed}, as_str(block.get("tool_use_id")))

    def _ai_sdk_part(self, path: JsonPath, part: Record, following: Record) -> None:
        kind, call_id = part["type"], as_str(part.get("toolCallId"))
        tool = as_str(part.get("toolName")) or kind.removeprefix("tool-")
        if kind == "reasoning":
            self._ai_sdk_reasoning(path, part, following)
        elif kind == "redacted-reasoning":
            self.thinking(path, "")
        elif kind == "tool-call":
            self.call(path, part, "input" if "input" in part else "args", call_id, tool)
        elif kind == "tool-result" and "output" in part:
            failed = as_str(as_dict(part["output"]).get("type")).startswith("error")
            pieces = ai_sdk_pieces((*path, "output"), part["output"])
            self.output(pieces, {"name": tool, "is_error": failed}, call_id)
        elif kind == "tool-result":
            self.output(content_pieces((*path, "result"), part.get("result")), part, call_id)
        elif call_id and "state" in part:  # a UI message holds a call and its result together
            self.call(path, part, "input", call_id, tool)
            key = "errorText" if part.get("errorText") else "output"
            if key in part:
                pieces = content_pieces((*path, key), part[key])
                self.output(pieces, {"is_error": key == "errorText"}, call_id)
        else:
            self.opaque(part)

    def _ai_sdk_reasoning(self, path: JsonPath, part: Record, following: Record) -> None:
        providers = as_dict(part.get("providerOptions") or part.get("providerMetadata"))
        if "signature" in part or "anthropic" in providers or "bedrock" in providers:
            note = self.is_note("toolCallId" in following)
            self.thinking(path, as_str(part.get("text")), note=note)
        else:
            self.reasoning(as_str(part.get("text")))

    def item(self, path: JsonPath, item: Record) -> None:
        """Add an item of OpenAI's Responses API."""
        kind, call_id = as_str(item.get("type")), first_str(item, "call_id", "id")
        if kind in ("message", "agent_message"):
            self.content((*path, "content"), item.get("role"), item.get("content"))
        elif kind in CALL_ITEMS:
            keys = (_INPUT_KEY_OF[kind], "arguments", "input", "actions")
            key = next((key for key in keys if item.get(key) is not None), "")
            self.call(path, item, key, call_id, _tool_of(item))
        elif kind in OUTPUT_ITEMS:
            self._output_item(path, item, call_id)
        elif kind in _KEYS_OF_HOSTED_CALL:
            self.call(path, item, _KEYS_OF_HOSTED_CALL[kind][0], call_id, _tool_of(item))
            failed = bool(item.get("error")) or item.get("status") == "failed"
            self.output(self._hosted_pieces(path, item), {"is_error": failed}, call_id)
        elif kind == "reasoning":
            texts = [as_str(as_dict(part).get("text")) for part in as_list(item.get("content"))]
            self.reasoning("\n".join(texts))
        elif kind in _TOOL_LISTS:
            self.opaque(item, "tool definitions")
        elif kind == "item_reference":
            self.opaque(item, uncounted="an item that the API holds")
        else:
            self.opaque(item)

    def _output_item(self, path: JsonPath, item: Record, call_id: str) -> None:
        kind, output = item["type"], item.get("output")
        if kind == "shell_call_output" and isinstance(output, list):
            outcomes = [as_dict(as_dict(command).get("outcome")) for command in output]
            failed = any(outcome.get("exit_code") != 0 for outcome in outcomes)
            pieces = field_pieces((*path, "output"), output)
            self.output(pieces, item | {"is_error": failed}, call_id)
        elif kind == "computer_call_output":
            url = as_str(as_dict(output).get("image_url"))
            self.output([self._picture((*path, "output", "image_url"), url)], item, call_id)
        else:
            self.result(path, item, "result" if kind == "program_output" else "output", call_id)

    def _hosted_pieces(self, path: JsonPath, item: Record) -> Iterator[Piece]:
        key = _KEYS_OF_HOSTED_CALL[item["type"]][1]
        result = item.get(key)
        if item["type"] == "image_generation_call" and result:
            media_type = f"image/{as_str(item.get('output_format')) or 'png'}"
            yield self._picture((*path, key), as_str(result), media_type)
        elif isinstance(result, list):
            yield from field_pieces((*path, key), result)
        else:
            yield from content_pieces((*path, key), result)
        if isinstance(item.get("error"), dict):
            yield from field_pieces((*path, "error"), item["error"])
        else:
            yield from content_pieces((*path, "error"), item.get("error"))

    def _picture(self, path: JsonPath, encoded: str, media_type: str = "") -> Piece:
        piece = picture_piece(path, encoded, media_type)
        if self.moves_picture_stubs or piece.held == LINKED:
            return piece
        return piece._replace(slot=None, held="a picture that has no place for a stub")

    def row(self, path: JsonPath, row: Record) -> None:
        """Add the `text` and tool calls of a Chat message, or of the shape that hooks use."""
        self.message(row.get("role"), as_str(row.get("text")))
        for key in ("toolUses", "tool_calls"):
            for index, use in enumerate(map(as_dict, as_list(row.get(key)))):
                at, call_id = (*path, key, index), call_id_of(use)
                inner = next((k for k in ("function", "custom") if as_dict(use.get(k))), None)
                if inner:
                    at, use = (*at, inner), use[inner]
                given = next((k for k in ("arguments", "args") if k in use), "input")
                self.call(at, use, given, call_id, first_str(use, "tool", "name"))


def _tool_of(item: Record) -> str:
    name = as_str(item.get("name")) or as_str(item.get("type")).removesuffix("_call")
    namespace = as_str(item.get("namespace"))
    return f"{namespace}__{name}" if namespace.startswith("mcp") else name


def call_id_of(record: Record) -> str:
    return first_str(record, "tool_use_id", "tool_call_id", "id")
