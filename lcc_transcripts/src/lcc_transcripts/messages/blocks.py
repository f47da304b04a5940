"""Turn a message array, and the request around it, into blocks."""

from __future__ import annotations

from typing import Any

from lcc.plugin import dump_json, note_id
from lcc_transcripts._shared import ai_sdk
from lcc_transcripts._shared.builder import API_SUMMARY, Builder, call_id_of, is_tool_message
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str
from lcc_transcripts._shared.responses import CALL_ITEMS, OUTPUT_ITEMS
from lcc_transcripts._shared.results import LONGEST_LABEL
from lcc_transcripts._shared.splicing import Splicer
from lcc_transcripts.messages import side_thinking
from lcc_transcripts.messages.text_results import TextResults

ITEM_TYPES = (*CALL_ITEMS, *OUTPUT_ITEMS, "message", "reasoning")

_CALL_KEYS = ("function_call", "tool_calls", "toolUses", "toolInvocations")
_RESULT_KEYS = ("toolResults", "tool_results")
CONTENT_KEYS = (
    *("content", "parts", "text", "refusal"),
    *_CALL_KEYS,
    *_RESULT_KEYS,
    *side_thinking.KEYS,
)
"""The fields of a message that become blocks of their own kinds."""
_UNSENT_KEYS = ("providerOptions", "metadata", "response_metadata", "usage", "annotations")
_DEFINITION_KEYS = ("tools", "functions", "mcp_servers")
_FORMAT_KEYS = ("response_format", "output_format", "output_config", "text")
_EARLIER_TURN_KEYS = ("previous_response_id", "conversation")


class Context:
    """The blocks of an array of messages. `body` is the request that holds it, or is empty."""

    def __init__(self, messages: list[Any], body: Record) -> None:
        self._messages = messages
        display = as_str(as_dict(body.get("thinking")).get("display"))
        self.builder = Builder(thinking_display=display)
        self.builder.model = as_str(body.get("model"))
        self.builder.moves_picture_stubs = True
        self.builder.folds = True
        self.builder.trims_instructions = True
        self._text_results = TextResults(self.builder)

        self._add_request(body)
        first_block = len(self.builder.blocks)
        self._block_ids: list[range] = []
        """For each message, the ids of its blocks."""
        for index in range(len(messages)):
            start = len(self.builder.blocks)
            self._add(index)
            self._block_ids.append(range(start, len(self.builder.blocks)))

        self._first_block = first_block
        self._protect_last_step()
        if any(map(body.get, _EARLIER_TURN_KEYS)):
            held = "new in this request, so the model has not seen it"
            self.builder.amend(first_block, held=held)
        self._mark_summarised(first_block)
        self._mark_cleared()
        self.is_empty = all(block.kind == "opaque" for block in self.builder.blocks[first_block:])

    def splicer(self, messages: list[Any]) -> Splicer:
        """Return a splicer for these messages, which differ from ours only inside their cells."""
        message_of = [-1] * self._first_block
        for index, block_ids in enumerate(self._block_ids):
            message_of += [index] * len(block_ids)
        return Splicer(messages, message_of, self.builder.cells, self._blanks_after())

    def _blanks_after(self) -> dict[int, list[int]]:
        """By a message's index, those of the messages with no block that follow it."""
        blanks: dict[int, list[int]] = {}
        owner = None
        for index, block_ids in enumerate(self._block_ids):
            if block_ids:
                # A note is not saved when it leaves, so it can take nothing along.
                owner = None if note_id(self.builder.blocks[block_ids[-1]].text) else index
            elif owner is not None:
                blanks.setdefault(owner, []).append(index)
        return blanks

    def _add_request(self, body: Record) -> None:
        """Add what a request body sends beside its messages."""
        builder = self.builder
        for key in _DEFINITION_KEYS:
            if body.get(key):
                builder.opaque(body[key], "tool definitions")
        for key in _FORMAT_KEYS:
            if as_dict(body.get(key)).keys() & {"format", "json_schema", "schema"}:
                builder.opaque(body[key], "the output's schema")
        start = len(builder.blocks)
        for key in ("system", "instructions"):
            builder.attachment(body.get(key))
        builder.amend(start, held="the system prompt")
        for key in (*_EARLIER_TURN_KEYS, "prompt"):
            if body.get(key):
                builder.opaque("", uncounted="earlier turns or a prompt that the API holds")

    def _add(self, index: int) -> None:
        message = self._messages[index]
        if not isinstance(message, dict):
            self.builder.opaque(message)
        elif side_thinking.is_thinking_item(message):
            before_a_call = self._is_call_item(index + 1)
            with self.builder.cell((index,)):
                side_thinking.add_thinking_item(self.builder, (index,), message, before_a_call)
        elif _is_item(message):
            self.builder.item((index,), message)
            if message["type"] in ITEM_TYPES:
                self._add_listed_results(index, message)
        else:
            self._add_message(index, message)

    def _is_call_item(self, index: int) -> bool:
        if index >= len(self._messages):
            return False
        return as_dict(self._messages[index]).get("type") in CALL_ITEMS

    def _add_message(self, index: int, message: Record) -> None:
        builder = self.builder
        start = len(builder.blocks)
        role = message.get("role")
        key = side_thinking.content_key(message)
        if is_tool_message(message):
            builder.chat_message((index,), message)
        elif role == "user" and self._text_results.add((index, key), message.get(key)):
            builder.row((index,), message)
        else:
            side_thinking.add_reasoning(builder, (index,), message)
            self._add_content(index, message)
        self._add_listed_results(index, message)
        self._add_unknown_fields(message)
        self._settle_cells(index, message, start)
        if role == "assistant":
            self._text_results.note_response(start)

    def _settle_cells(self, index: int, message: Record, start: int) -> None:
        """Let a message fold only if all of it is in cells, but for the reasoning beside them."""
        builder = self.builder
        block_ids = range(start, len(builder.blocks))
        outside = [builder.blocks[each] for each in block_ids if each not in builder.cells]
        is_system_prompt = index == 0 and message.get("role") in ("system", "developer")
        can_fold = all(block.kind in ("thinking", "reasoning") for block in outside)
        if can_fold and not (is_system_prompt or message.get("parts")):
            for block in outside:
                builder.amend(block.id, block.id + 1, foldable=len(outside) < len(block_ids))
            return
        builder.amend(start, foldable=False)
        for block_id in block_ids:
            builder.cells.pop(block_id, None)

    def _add_content(self, index: int, message: Record) -> None:
        builder = self.builder
        if not message.get("parts"):
            builder.chat_message((index,), message)
            for place, invocation in enumerate(as_list(message.get("toolInvocations"))):
                path = (index, "toolInvocations", place)
                ai_sdk.add_invocation(builder, path, as_dict(invocation))
            return
        # Beside `parts`, the AI SDK's `toolInvocations` and a `content` string are unsent copies.
        builder.content((index, "parts"), message.get("role"), message["parts"])
        if isinstance(message.get("content"), str):
            message = message | {"content": None}
        builder.chat_message((index,), message)

    def _add_listed_results(self, index: int, message: Record) -> None:
        """Add the results that local-context-compiler's format lists beside a message."""
        for key in _RESULT_KEYS:
            for place, result in enumerate(map(as_dict, as_list(message.get(key)))):
                text_key = "text" if "text" in result else "content"
                self.builder.result((index, key, place), result, text_key, call_id_of(result))

    def _add_unknown_fields(self, message: Record) -> None:
        for key, value in message.items():
            if key in CONTENT_KEYS or key in _UNSENT_KEYS:
                continue
            if len(dump_json(value)) > LONGEST_LABEL:
                self.builder.opaque(value, f"a message's field '{key[:60]}'")

    def _protect_last_step(self) -> None:
        """Protect the results that the model has not seen in the last of the AI SDK's UI messages.

        There each result follows its own call, so the host would take all but the last for seen.
        """
        for index in reversed(range(len(self._messages))):
            message = as_dict(self._messages[index])
            if message.get("role") != "assistant":
                continue
            if message.get("parts") or message.get("toolInvocations"):
                for block_id in self._last_step(self._block_ids[index]):
                    block = self.builder.blocks[block_id]
                    if block.kind == "output" and not block.held:
                        held = "a result that the model has not seen yet"
                        self.builder.amend(block_id, block_id + 1, held=held)
            return

    def _last_step(self, block_ids: range) -> range:
        """The blocks of a message from its last `step-start` on, or else from its last text."""
        blocks = self.builder.blocks
        for block_id in reversed(block_ids):
            if blocks[block_id].held == ai_sdk.STEP_START:
                return range(block_id, block_ids.stop)
        for block_id in reversed(block_ids):
            if blocks[block_id].kind == "message":
                return range(block_id, block_ids.stop)
        return block_ids

    def _mark_summarised(self, first_block: int) -> None:
        """Mark as unsent what comes before the API's own last summary."""
        for block in reversed(self.builder.blocks):
            if block.held == API_SUMMARY and block.text:
                held = "the API ignores what comes before its own summary"
                self.builder.amend(first_block, block.id, held=held, token_limit=0)
                return

    def _mark_cleared(self) -> None:
        """Mark as unsent the messages that the API clears once the user has said more."""
        user_follows = False
        for index in reversed(range(len(self._messages))):
            message = as_dict(self._messages[index])
            if user_follows and message.get("clear_at") == "next_user_message":
                block_ids = self._block_ids[index]
                self.builder.amend(block_ids.start, block_ids.stop, token_limit=0)
            if message.get("role") == "user":
                user_follows = True


def _is_item(message: Record) -> bool:
    """Whether it is an item of the Responses API, and not a message of another API."""
    if message.get("type") in (*ITEM_TYPES, "additional_tools"):
        return True
    return "type" in message and "role" not in message and not _has_calls_or_results(message)


def _has_calls_or_results(message: Record) -> bool:
    if any(map(message.get, _CALL_KEYS + _RESULT_KEYS)):
        return True
    for block in as_list(message.get("content")):
        if as_dict(block).get("type") in ("tool_use", "tool_result"):
            return True
    return False
