"""OpenCode 1, whose messages are `{info, parts}` in the database and in the plugin's hook alike."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from lcc_transcripts._shared.adapters.conversation import Message, Part
from lcc_transcripts._shared.adapters.facts import is_claude
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str
from lcc_transcripts._shared.results import Element
from lcc_transcripts._shared.signatures import is_claudes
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

_FIXED_TEXTS = {
    "compaction": "What did we do so far?",
    "subtask": "The following tool was executed by the user",
}
_TEXT_FILE_TYPES = ("text/plain", "application/x-directory")
"""A file of these types is not sent. Its content follows as a text with one of these openings."""
_FILE_OPENINGS = ("<path>", "<file>")
_MARKS_OF_STEPS = ("step-start", "step-finish", "patch", "snapshot", "retry")


class Line1(Context):
    line = 1
    import_command = ("opencode", "import")

    @staticmethod
    def read_message(stored: Record) -> Message:
        info = as_dict(stored.get("info"))
        parts = []
        for position, part in enumerate(map(as_dict, as_list(stored.get("parts")))):
            parts.append(Part(as_str(part.get("id")) or str(position), part))
        role = "assistant" if info.get("role") == "assistant" else "user"
        return Message(as_str(info.get("id")), role, info, parts)

    @staticmethod
    def is_summary(message: Message) -> bool:
        info = message.record
        is_whole = bool(info.get("finish")) and not info.get("error")
        return message.role == "assistant" and bool(info.get("summary")) and is_whole

    @classmethod
    def without_undone(cls, messages: Sequence[Message], revert: Record) -> list[Message]:
        """This line can also undo from a part of a message on."""
        kept = super().without_undone(messages, revert)
        if revert.get("partID") and len(kept) < len(messages):
            message = messages[len(kept)]
            parts = takewhile(lambda part: part.key != revert["partID"], message.parts)
            kept.append(replace(message, parts=list(parts)))
        return kept

    @classmethod
    def live_messages(cls, history: Sequence[Message]) -> list[Message]:
        """The request for the last summary, that summary, the tail that it keeps, and the rest."""
        keys = [message.key for message in history]
        for end in reversed(range(len(history))):
            parent = history[end].record.get("parentID")
            if not (cls.is_summary(history[end]) and parent in keys[:end]):
                continue
            start = keys.index(parent)
            tail_start = start
            for _, part in history[start].parts:
                if part.get("tail_start_id") in keys[:start]:
                    tail_start = keys.index(part["tail_start_id"])
            return [*history[start : end + 1], *history[tail_start:start], *history[end + 1 :]]
        return list(history)

    def add_blocks(self, index: int, message: Message) -> None:
        self.note_time(message)
        if message.role == "assistant":
            self._add_response(index, message)
            return
        for position, (_, part) in enumerate(message.parts):
            self._add_part_of_prompt((index, position), part)

    def _add_part_of_prompt(self, path: JsonPath, part: Record) -> None:
        builder = self.builder
        kind = as_str(part.get("type"))
        text = as_str(part.get("text"))
        if kind == "text" and not part.get("ignored"):
            is_injected = bool(part.get("synthetic"))
            with builder.cell(path, is_bulk=is_injected and text.startswith(_FILE_OPENINGS)):
                builder.message("system" if is_injected else "user", text, path=(*path, "text"))
        elif kind == "file" and part.get("mime") not in _TEXT_FILE_TYPES:
            with builder.cell(path):
                builder.attach("user", [file_element(part.get("mime"), part.get("url"))], "message")
        elif kind in _FIXED_TEXTS:
            builder.attachment(_FIXED_TEXTS[kind])

    def _add_response(self, index: int, message: Message) -> None:
        self.note_response(message, message.record.get("modelID"))
        types = [part.value.get("type") for part in message.parts]
        error = as_dict(message.record.get("error"))
        has_content = "text" in types or "tool" in types
        if error and not (error.get("name") == "MessageAbortedError" and has_content):
            return  # OpenCode does not send it
        # Early versions put a whole turn in one message, in which no note could stand.
        has_steps = "tool" in types and "step-start" in types[types.index("tool") :]
        may_fold = not (has_steps or message.record.get("summary"))
        calls: list[tuple[JsonPath, Record]] = []
        for position, (_, part) in enumerate(message.parts):
            path = (index, position)
            if types[position] == "step-start":
                self._add_results(calls, may_fold)
                calls = []
            elif types[position] == "tool":
                calls.append((path, part))
                with self.builder.cell(path, may_fold=may_fold and not _is_run_by_api(part)):
                    names = as_str(part.get("callID")), as_str(part.get("tool"))
                    self.builder.call((*path, "state"), as_dict(part.get("state")), "input", *names)
            elif types[position] in ("text", "reasoning"):
                with self.builder.cell(path, may_fold=may_fold):
                    self.add_response_part(path, part, "tool" in types[position + 1 :][:1])
        self._add_results(calls, may_fold)

    def is_thinking(self, reasoning: Record) -> bool:
        signed = {"providerMetadata": reasoning.get("metadata")}
        return is_claudes(signed) or is_claude(self.builder.model)

    def _add_results(self, calls: Sequence[tuple[JsonPath, Record]], may_fold: bool) -> None:
        for path, part in calls:
            state = as_dict(part.get("state"))
            elements = _result_elements((*path, "state"), state)
            with self.builder.cell(path, may_fold=may_fold):
                self.add_result(as_str(part.get("callID")), state, elements, _is_run_by_api(part))

    @classmethod
    def write_copy(
        cls, history: Sequence[Message], revised: Sequence[Message], session_id: str
    ) -> list[Record]:
        mark = mark_of_copy(session_id)
        stored: list[Record] = []
        prompt = next((each.record for each in revised if each.role == "user"), {})
        time = 0
        for message in revised:
            if all(part.value.get("type") in _MARKS_OF_STEPS for part in message.parts):
                continue
            info = record_in_copy(message.record)
            if message.is_note:
                info = {key: prompt[key] for key in ("role", "agent", "model") if key in prompt}
                info["id"] = id_of_note(stored[-1]["info"]["id"] if stored else "", len(stored))
            # OpenCode orders messages by their times, and a kept tail is older than its summary.
            time = max(time + 1, time_of(message))
            info["time"] = as_dict(info.get("time")) | {"created": time}
            info["sessionID"] = session_id
            info["id"] = id_in_copy(info.get("id"), mark)
            if "parentID" in info:
                info["parentID"] = id_in_copy(info["parentID"], mark)
            stored.append({"info": info, "parts": list(_parts_in_copy(message, info))})
        return stored


def _parts_in_copy(message: Message, info: Record) -> Iterator[Record]:
    for position, (key, value) in enumerate(message.parts):
        part = dict(part_in_copy(value))
        part.pop("tail_start_id", None)  # the tail now follows the summary
        if not key:
            part["synthetic"] = True
        part_id = f"prt_{info['id'].removeprefix('msg_')}{position:05}"  # ordered by it
        yield part | {"id": part_id, "sessionID": info["sessionID"], "messageID": info["id"]}


def _is_run_by_api(part: Record) -> bool:
    return bool(as_dict(part.get("metadata")).get("providerExecuted"))


def _result_elements(path: JsonPath, state: Record) -> Iterator[Element]:
    status = state.get("status")
    metadata = as_dict(state.get("metadata"))
    if status == "completed" and as_dict(state.get("time")).get("compacted"):
        yield Element("[Old tool result content cleared]")
    elif status == "completed":
        yield text_element((*path, "output"), state.get("output"))
        for file in map(as_dict, as_list(state.get("attachments"))):
            yield file_element(file.get("mime"), file.get("url"))
    elif metadata.get("interrupted") and "output" in metadata:
        yield text_element((*path, "metadata", "output"), metadata["output"])
    else:
        yield text_element((*path, "error"), state.get("error"))
