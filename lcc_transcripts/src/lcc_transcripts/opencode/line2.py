"""OpenCode 2. Its plugin's hook gets messages in the form of a request, whose parts have no ids.

So a part's key is its kind and its number among the sent parts of that kind, as `keyOf` in lcc.mjs
gives it.
"""

from __future__ import annotations

import base64
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from lcc_transcripts._shared.adapters.conversation import Message, Part, text_part
from lcc_transcripts._shared.adapters.facts import is_claude
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str
from lcc_transcripts._shared.results import Element
from lcc_transcripts._shared.slots import JsonPath
from lcc_transcripts.opencode.context import (
    Context,
    file_element,
    id_in_copy,
    id_of_note,
    mark_of_copy,
    part_in_copy,
    record_in_copy,
    text_element,
    time_of,
)

_UNSENT = "unsent"
_TEXT_FILE_TYPES = ("text/plain", "application/x-directory")
_MEDIA_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf")


class _Keys:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def next(self, kind: str) -> str:
        self._counts[kind] += 1
        return f"{kind}:{self._counts[kind] - 1}"


def _parts_of_response(stored: Record) -> Iterator[Part]:
    content = list(map(as_dict, as_list(stored.get("content"))))
    drops_reasoning = "error" in stored
    for part in content:
        time = as_dict(part.get("time"))
        if part.get("type") == "reasoning" and time and "completed" not in time:
            drops_reasoning = True
    keys = _Keys()
    for part in content:
        kind = as_str(part.get("type"))
        if kind == "tool":
            kind = f"tool {as_str(part.get('id'))}"
        elif kind == "reasoning" and drops_reasoning:
            kind = _UNSENT
        elif not part.get("text"):
            kind = "blank" if kind == "reasoning" and part.get("native") else _UNSENT
        yield Part(keys.next(kind), part)


def _parts_of_prompt(stored: Record) -> Iterator[Part]:
    keys = _Keys()
    for _ in _texts_of_skills(stored):
        keys.next("text")
    if stored.get("text"):
        yield text_part(as_str(stored["text"]), keys.next("text"))
    for file in map(as_dict, as_list(stored.get("files"))):
        kind = "text" if file.get("mime") in _TEXT_FILE_TYPES else _UNSENT
        if file.get("mime") in _MEDIA_TYPES:
            kind = "media"
            if as_str(as_dict(file.get("source")).get("uri")).startswith("file:"):
                keys.next("text")  # a line with its path, which stays
        yield Part(keys.next(kind), file)


def _is_text(part_of_prompt: Record) -> bool:
    """Whether it is what the user typed or a note, and not a file."""
    return part_of_prompt == text_part(as_str(part_of_prompt.get("text"))).value


def _texts_of_skills(prompt: Record) -> list[str]:
    skills = map(as_dict, as_list(prompt.get("skills")))
    return [as_str(skill["text"]) for skill in skills if "text" in skill]


def _injected_text(stored: Record) -> str:
    """Return the one text of a message that is neither a prompt nor a response, if it is sent."""
    kind = stored.get("type")
    if kind == "shell" and not as_dict(stored.get("metadata")).get("background"):
        output = as_str(as_dict(stored.get("output")).get("output"))
        opening = "The following shell command was executed by the user:"
        return f"{opening}\n\nCommand:\n{stored.get('command')}\n\nOutput:\n{output}"
    if kind == "location-switched":
        folder = as_dict(stored.get("location")).get("directory")
        return f"The working directory has been changed to {folder}."
    return as_str(stored.get("text")) if kind in ("synthetic", "skill") else ""


def _text_of_file(file: Record) -> str:
    text = ""
    with suppress(ValueError):
        text = base64.b64decode(as_str(file.get("data"))).decode(errors="replace")
    return f"Attached file: {as_str(file.get('name'))}\n\n{text}"


class Line2(Context):
    line = 2
    import_command = ("opencode", "session", "import")

    @staticmethod
    def read_message(stored: Record) -> Message:
        role = as_str(stored.get("type"))
        record = dict(stored)
        parts = []
        if role == "assistant":
            parts = list(_parts_of_response(stored))
            record["content"] = []
        elif role == "user":
            parts = list(_parts_of_prompt(stored))
            record |= {"text": "", "files": []}
        else:
            role = "injected"
            if _injected_text(stored):
                parts = [text_part(_injected_text(stored), "text:0")]
        message = Message(as_str(stored.get("id")), role, record, parts)
        is_sent = any(not part.key.startswith(_UNSENT) for part in parts)
        has_own_id = Line2.is_summary(message) and "messages" not in as_dict(stored.get("native"))
        if not (is_sent or has_own_id):
            message.key = ""
        return message

    @staticmethod
    def is_summary(message: Message) -> bool:
        record = message.record
        return record.get("type") == "compaction" and record.get("status") == "completed"

    @classmethod
    def live_messages(cls, history: Sequence[Message]) -> list[Message]:
        for start in reversed(range(len(history))):
            if cls.is_summary(history[start]):
                return list(history[start:])
        return list(history)

    def add_blocks(self, index: int, message: Message) -> None:
        self.note_time(message)
        if message.role == "assistant":
            self._add_response(index, message)
        elif message.role == "user":
            self._add_prompt(index, message)
        elif self.is_summary(message):
            self._add_summary(message.record)
        elif message.record.get("type") == "system":
            self.builder.attachment(message.record.get("text"))
        else:
            source = as_dict(message.record.get("metadata")).get("source")
            is_bulk = message.record.get("type") == "shell" or source in ("subagent", "shell")
            for position, (_, part) in enumerate(message.parts):
                with self.builder.cell((index, position), is_bulk=is_bulk):
                    self.builder.message("system", as_str(part.get("text")))

    def _add_summary(self, record: Record) -> None:
        metadata = as_dict(record.get("metadata"))
        self.builder.attachment(record.get("summary"))
        self.builder.attachment(metadata.get("recent"))
        if "messages" in as_dict(record.get("native")):
            self.builder.opaque(record["native"]["messages"], "the API's own summary")
        elif metadata.get("keepID") and not metadata.get("recent"):
            self.builder.opaque("", uncounted="OpenCode's digest of the turns before its summary")

    def _add_prompt(self, index: int, message: Message) -> None:
        builder = self.builder
        for text in _texts_of_skills(message.record):
            builder.attachment(text)
        types = [part.value.get("mime") for part in message.parts]
        pictures = [part.value.get("data") for part in message.parts if "data" in part.value]
        # OpenCode sends a repeated picture once, which shifts the keys of the others.
        has_repeats = len(set(map(as_str, pictures))) < len(pictures)
        for position, (_, part) in enumerate(message.parts):
            path = (index, position)
            if types[position] in _TEXT_FILE_TYPES:
                # A stored prompt has no place for a note between its files.
                is_last = not any(each in _MEDIA_TYPES for each in types[position:])
                with builder.cell(path, may_fold=is_last and "data" in part, is_bulk=True):
                    builder.message("system", _text_of_file(part))
            elif types[position] in _MEDIA_TYPES:
                url = part.get("uri") or f"data:{part['mime']};base64,{as_str(part.get('data'))}"
                with builder.cell(path, may_fold=not has_repeats):
                    builder.attach("user", [file_element(part["mime"], url)], "message")
            elif _is_text(part):
                with builder.cell(path):
                    builder.message("user", as_str(part.get("text")))

    def _add_response(self, index: int, message: Message) -> None:
        self.note_response(message, as_dict(message.record.get("model")).get("id"))
        types = [part.value.get("type") for part in message.parts]
        calls = []
        for position, (key, part) in enumerate(message.parts):
            path = (index, position)
            if types[position] == "tool":
                calls.append((path, part))
                with self.builder.cell(path, may_fold=not part.get("executed")):
                    names = as_str(part.get("id")), as_str(part.get("name"))
                    self.builder.call((*path, "state"), as_dict(part.get("state")), "input", *names)
            elif not key.startswith(_UNSENT):
                with self.builder.cell(path):
                    self.add_response_part(path, part, "tool" in types[position + 1 :][:1])
        for path, part in calls:
            state = as_dict(part.get("state"))
            elements = _result_elements((*path, "state"), state)
            with self.builder.cell(path):
                self.add_result(as_str(part.get("id")), state, elements, bool(part.get("executed")))

    def is_thinking(self, reasoning: Record) -> bool:
        return "signature" in as_dict(reasoning.get("native")) or is_claude(self.builder.model)

    @classmethod
    def write_copy(
        cls, history: Sequence[Message], revised: Sequence[Message], session_id: str
    ) -> list[Record]:
        mark = mark_of_copy(session_id)
        # OpenCode makes a part of its summary from the turns before it, each time.
        first_id = as_dict(revised[0].record.get("metadata")).get("keepID")
        ids = [message.record.get("id") for message in history]
        earlier: Sequence[Message] = []
        if first_id and first_id in ids:
            earlier = history[ids.index(first_id) : ids.index(revised[0].record.get("id"))]
        stored: list[Record] = []
        time = 0
        for message in [*earlier, *revised]:
            record = _as_stored(message)
            if record is None:
                continue
            time = time_of(message) or time
            if message.is_note:
                record["id"] = id_of_note(stored[-1]["id"] if stored else "", len(stored))
                record["time"] = {"created": time}
            record["id"] = id_in_copy(record.get("id"), mark)
            metadata = as_dict(record.get("metadata"))
            if metadata.get("keepID"):
                record["metadata"] = metadata | {"keepID": id_in_copy(metadata["keepID"], mark)}
            stored.append(record)
        return stored


def _as_stored(message: Message) -> Record | None:
    """Return a message in the database's form, or `None` if nothing is left of it."""
    record = record_in_copy(message.record)
    values = [part.value for part in message.parts]
    if message.is_note:
        return {"type": "synthetic", "text": values[0]["text"]}
    if message.role == "assistant":
        return record | {"content": list(map(part_in_copy, values))} if values else None
    if message.role == "user":
        text = "".join(value["text"] for value in values if _is_text(value))
        files = [value for value in values if not _is_text(value)]
        return record | {"text": text, "files": files} if values or record.get("skills") else None
    return record if values or not _injected_text(record) else None


def _result_elements(path: JsonPath, state: Record) -> Iterator[Element]:
    if isinstance(state.get("error"), dict):
        yield text_element((*path, "error", "message"), state["error"].get("message"))
    for position, block in enumerate(map(as_dict, as_list(state.get("content")))):
        if block.get("type") == "text":
            yield text_element((*path, "content", position, "text"), block.get("text"))
        else:
            yield file_element(block.get("mime"), block.get("uri"))
