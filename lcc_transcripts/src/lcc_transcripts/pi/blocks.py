"""Turn pi's messages into blocks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lcc.plugin import Block, Content, ToolKind, Usage
from lcc_transcripts._shared import media
from lcc_transcripts._shared.adapters.conversation import Conversation, Message
from lcc_transcripts._shared.adapters.facts import is_claude, iso_time
from lcc_transcripts._shared.builder import Builder
from lcc_transcripts._shared.records import Record, as_count, as_dict, as_list, as_str
from lcc_transcripts._shared.results import Element, opaque_element
from lcc_transcripts._shared.slots import JsonPath, Slot

_TOOL_KINDS: dict[str, ToolKind] = {
    "find": "search",
    "lcc_recall": "recall",
    "lcc_search": "search",
}
_RESPONSE_TYPES = ("text", "thinking", "toolCall")
_SUMMARY_ROLES = ("compactionSummary", "branchSummary")
_SAVED_FIELDS = (
    *("role", "timestamp", "customType", "toolCallId", "toolName", "isError"),
    *("api", "provider", "model", "stopReason"),
)
_SYSTEM_FIELDS = ("content", "sections", "toolsAdded")


class Context(Conversation):
    def __init__(self, messages: Sequence[Message], cwd: str) -> None:
        self._cache_seconds = 0
        super().__init__(messages, Builder(cwd, tool_kinds=_TOOL_KINDS))

    def add_blocks(self, index: int, message: Message) -> None:
        builder = self.builder
        record = message.record
        builder.time = iso_time(record.get("timestamp"))
        if message.role == "assistant":
            self._add_response(index, message)
        elif message.role == "toolResult":
            self._add_result(index, message)
        elif message.role in ("user", "custom"):
            self._add_input(index, message)
        elif message.role in _SUMMARY_ROLES:
            builder.attachment(record.get("summary"))
        elif message.role == "system":
            fields = {key: record[key] for key in _SYSTEM_FIELDS if record.get(key)}
            builder.opaque(fields, "the system prompt and the tools")
        elif message.role == "bashExecution" and not record.get("excludeFromContext"):
            start = len(builder.blocks)
            builder.attachment(f"Ran `{record.get('command')}`\n{as_str(record.get('output'))}")
            builder.amend(start, held="pi takes no edit of the user's own commands")

    def saved_form(self, message: Message, value: Record, block: Block) -> Record:
        """With the record, a copy can have a part again whose entry pi has since summarised."""
        record = {key: message.record[key] for key in _SAVED_FIELDS if key in message.record}
        return {"part": value, "record": record}

    def _add_input(self, index: int, message: Message) -> None:
        """Add a prompt, or what an extension has injected."""
        role = "user" if message.role == "user" else "system"
        for position, (_, block) in enumerate(message.parts):
            path = (index, position)
            with self.builder.cell(path):
                if block.get("type") == "text":
                    self.builder.message(role, as_str(block.get("text")), path=(*path, "text"))
                else:
                    self.builder.attach(role, _elements(path, block), "message")

    def _add_response(self, index: int, message: Message) -> None:
        builder = self.builder
        record = message.record
        builder.model = as_str(record.get("model")) or builder.model
        if record.get("stopReason") in ("error", "aborted"):
            return  # pi does not send it
        self._note_usage(message)
        is_signed = record.get("api") == "anthropic-messages" or is_claude(builder.model)
        types = [part.value.get("type") for part in message.parts]
        is_known = all(kind in _RESPONSE_TYPES for kind in types)
        for position, (_, block) in enumerate(message.parts):
            path = (index, position)
            with builder.cell(path, may_fold=is_known):
                if types[position] == "toolCall":
                    name = as_str(block.get("name"))
                    builder.call(path, block, "arguments", as_str(block.get("id")), name)
                elif types[position] == "thinking" and is_signed:
                    text = "" if block.get("redacted") else as_str(block.get("thinking"))
                    builder.thinking(path, text, remark="toolCall" in types[position + 1 :][:1])
                elif types[position] == "thinking":
                    builder.reasoning(as_str(block.get("thinking")))
                elif types[position] == "text":
                    builder.message("assistant", as_str(block.get("text")))
                else:
                    builder.opaque(block)
                    # So that no note parts it from the rest of its response.
                    builder.amend(len(builder.blocks) - 1, role="assistant")

    def _note_usage(self, message: Message) -> None:
        tokens = as_dict(message.record.get("usage"))
        if as_count(tokens.get("cacheWrite")):
            self._cache_seconds = 3600 if tokens.get("cacheWrite1h") else 300
        usage = replace(
            usage_of(tokens, self.builder.model, self.builder.time),
            position=len(self.builder.blocks),
            cache_seconds=self._cache_seconds,
        )
        if usage.input:
            self.usage[message.key] = usage

    def _add_result(self, index: int, message: Message) -> None:
        record = message.record
        holder = {"name": record.get("toolName"), "isError": bool(record.get("isError"))}
        for _, result in message.parts:
            elements: list[Element] = []
            for position, block in enumerate(as_list(result["content"])):
                elements += _elements((index, 0, "content", position), as_dict(block))
            with self.builder.cell((index, 0)):
                self.builder.output(elements, holder, as_str(record.get("toolCallId")))


def usage_of(tokens: Record, model: str, time: str) -> Usage:
    inputs = [as_count(tokens.get(key)) for key in ("input", "cacheWrite", "cacheRead")]
    uncached, written, read = inputs
    return Usage(
        0, uncached, written, read, model, output=as_count(tokens.get("output")), time=time
    )


def _rewrite_block(old: Record, content: Content) -> Record:
    if not isinstance(content, str):
        return {"type": "image", "data": media.to_base64(content), "mimeType": content.media_type}
    if old.get("type") == "text":
        return old | {"text": content}
    return {"type": "text", "text": content}


def _elements(path: JsonPath, block: Record) -> Iterator[Element]:
    """Yield the element of a text or a picture, which may each take the other's place."""
    slot = Slot(path, _rewrite_block)
    if block.get("type") == "text":
        yield Element(as_str(block.get("text")), slot=slot)
    elif block.get("type") == "image":
        image = media.decode_media(as_str(block.get("mimeType")), as_str(block.get("data")))
        if media.fits_in_a_stub(image) and _rewrite_block(block, image) == block:
            yield Element(image=image, slot=slot)
        else:
            yield Element(image=image, held="a picture that could not be put back as it is")
    else:
        yield opaque_element(block)
