"""What the two lines of OpenCode have in common: a call and its result are one part."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import ClassVar

from lcc.plugin import Block, ToolKind, Usage, dump_json
from lcc_transcripts._shared import media
from lcc_transcripts._shared.adapters.conversation import Conversation, Message
from lcc_transcripts._shared.adapters.facts import iso_time
from lcc_transcripts._shared.blocks import ONLY_WITH_ITS_CALL
from lcc_transcripts._shared.builder import Builder
from lcc_transcripts._shared.records import Record, as_count, as_dict, as_str
from lcc_transcripts._shared.results import LINKED, LONGEST_LABEL, Element
from lcc_transcripts._shared.slots import JsonPath, Slot, rewrite_string
from lcc_transcripts.opencode import NO_TOKENS

_TOOL_KINDS: dict[str, ToolKind] = {"question": "question", "patch": "edit", "list": "search"}
_RESULT_FIELDS = ("output", "error", "content", "attachments", "metadata")
_COPY_MARK = re.compile(r"Lcc[0-9a-f]{8}$")


def id_in_copy(name: object, mark: str) -> str:
    """Return an id with a copy's mark. OpenCode imports nothing under an id that it has."""
    return _COPY_MARK.sub("", as_str(name)) + mark


def id_of_note(previous_id: object, place: int) -> str:
    """Return the id of a note in a copy, which sorts right after that of the message before it."""
    return f"{id_in_copy(previous_id, '') or 'msg_'}n{place}"


def mark_of_copy(session_id: str) -> str:
    found = _COPY_MARK.search(session_id)
    return found[0] if found else ""


class Context(Conversation):
    """The blocks of a session's messages. A subclass knows one line's shapes."""

    line: ClassVar[int]
    import_command: ClassVar[tuple[str, ...]]

    def __init__(self, messages: Sequence[Message], cwd: str) -> None:
        super().__init__(messages, Builder(cwd, tool_kinds=_TOOL_KINDS))

    @staticmethod
    def read_message(stored: Record) -> Message:
        raise NotImplementedError

    @staticmethod
    def is_summary(message: Message) -> bool:
        """Whether it ends one of OpenCode's compactions."""
        raise NotImplementedError

    @classmethod
    def without_undone(cls, messages: Sequence[Message], revert: Record) -> list[Message]:
        """Return the messages that stay after `/undo`. OpenCode deletes the rest at a prompt."""
        for index, message in enumerate(messages):
            if revert and message.record.get("id") == revert.get("messageID"):
                return list(messages[:index])
        return list(messages)

    @classmethod
    def live_messages(cls, history: Sequence[Message]) -> list[Message]:
        """Return the messages that OpenCode makes a request of."""
        raise NotImplementedError

    @classmethod
    def write_copy(
        cls, history: Sequence[Message], revised: Sequence[Message], session_id: str
    ) -> list[Record]:
        """Return the stored messages of a separate session with this id."""
        raise NotImplementedError

    def add_response_part(self, path: JsonPath, part: Record, before_a_call: bool) -> None:
        """Add a text or reasoning. Its keys are the same in both lines, but for its signature."""
        text = as_str(part.get("text"))
        if part.get("type") == "text":
            self.builder.message("assistant", text)
        elif self.is_thinking(part):
            self.builder.thinking(path, text, remark=before_a_call)
        else:
            self.builder.reasoning(text)

    def is_thinking(self, reasoning: Record) -> bool:
        raise NotImplementedError

    def note_response(self, message: Message, model: object) -> None:
        self.builder.model = as_str(model) or self.builder.model
        tokens = as_dict(message.record.get("tokens"))
        cache = as_dict(tokens.get("cache"))
        usage = Usage(
            len(self.builder.blocks),
            as_count(tokens.get("input")),
            as_count(cache.get("write")),
            as_count(cache.get("read")),
            self.builder.model,
            output=as_count(tokens.get("output")) + as_count(tokens.get("reasoning")),
            time=self.builder.time,
        )
        if usage.input:
            self.usage[message.key] = usage

    def note_time(self, message: Message) -> None:
        self.builder.time = iso_time(time_of(message))

    def add_result(
        self, call_id: str, state: Record, elements: Iterable[Element], is_run_by_api: bool
    ) -> None:
        """Add the result of a call, unless that is still running."""
        if state.get("status") not in ("completed", "error"):
            return
        exit_code = as_dict(state.get("metadata")).get("exit")
        holder = {"is_error": state["status"] == "error" or bool(exit_code)}
        held = "the API has run this tool" if is_run_by_api else ""
        self.builder.output(elements, holder, call_id, held)

    def saved_key(self, message: Message) -> str:
        return id_in_copy(message.key, "")

    def saved_form(self, message: Message, value: Record, block: Block) -> Record:
        """A call and its result are saved apart, each beside its own blobs."""
        if value.get("type") != "tool":
            return {"part": value, "record": message.record}
        state = as_dict(without_long_metadata(value).get("state"))
        result = {key: state[key] for key in _RESULT_FIELDS if key in state}
        if block.kind == "output":
            return {"patch": {"state": result}}
        call = {key: field for key, field in state.items() if key not in result}
        return {"part": value | {"state": call}, "record": message.record}


def time_of(message: Message) -> int:
    return as_count(as_dict(message.record.get("time")).get("created"))


def text_element(path: JsonPath, text: object) -> Element:
    return Element(as_str(text), slot=Slot(path, rewrite_string))


def file_element(media_type: object, url: object) -> Element:
    """Return the element of a picture or a PDF. A result has no place for its stub."""
    if as_str(url).startswith("data:"):
        image = media.decode_media(as_str(media_type), as_str(url))
        return Element(image=image, held=ONLY_WITH_ITS_CALL)
    return Element(image=media.linked_media({"url": url}), held=LINKED, uncounted=LINKED)


def without_long_metadata(part: Record) -> Record:
    """Return a call without what its metadata repeats for the screen, such as its output."""
    state = as_dict(part.get("state"))
    metadata = as_dict(state.get("metadata"))
    if not metadata or metadata.get("interrupted"):  # whose output is sent
        return part
    short = {
        key: value for key, value in metadata.items() if len(dump_json(value)) <= LONGEST_LABEL
    }
    return part | {"state": state | {"metadata": short}}


def part_in_copy(part: Record) -> Record:
    """Return a part without the second copy of an output that has left."""
    if b"lcc recall " in dump_json(part.get("state")):
        return without_long_metadata(part)
    return part


def record_in_copy(record: Record) -> Record:
    """Return a message without the API's counts, by which OpenCode would take the copy for full."""
    return record | {"tokens": NO_TOKENS} if "tokens" in record else dict(record)
