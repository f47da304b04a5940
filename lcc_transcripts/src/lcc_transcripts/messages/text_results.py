"""Results that stand as user text after the call, as Cline and its forks write them.

Each opens with `[read_file for 'a.py'] Result:`. Its body is the rest of that text, or else the
blocks that follow.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from lcc.plugin import Content, digest_of, encode, parse_stub
from lcc_transcripts._shared.builder import Builder
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str
from lcc_transcripts._shared.results import SHORT_FIELDS, Element, block_elements
from lcc_transcripts._shared.slots import JsonPath, Slot
from lcc_transcripts._shared.tools import describe_call
from lcc_transcripts._shared.wrapping import USERS_ANSWER

_HEADING = re.compile(
    r"\[(?P<tool>[A-Za-z_][\w.-]{0,99})(?P<subject>(?: .{0,8000}?)?)\] Result:(?:\r?\n)?", re.S
)
_USERS_WORDS = re.compile(r"<(?:answer|feedback|user_message|task)>")
_NO_BODY = ("<environment_details>", "[TASK RESUMPTION]")


class _Opening(NamedTuple):
    """The text with which a result opens, taken apart."""

    heading: str
    tool: str
    subject: str
    body: str


class TextResults:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._unanswered: dict[str, list[str]] = {}
        """By tool, the ids of the last response's native calls that have no result yet."""
        self._response_texts: list[str] = []
        """The texts of the last response, in which calls may be written as XML."""
        self._response = range(0)

    def note_response(self, start: int) -> None:
        """Remember the calls of the response whose blocks begin at id `start`."""
        self._unanswered = {}
        self._response_texts = []
        self._response = range(start, len(self._builder.blocks))
        for block in self._builder.blocks[start:]:
            if block.kind == "message":
                self._response_texts.append(block.text)
            elif block.call:
                call_ids = self._unanswered.setdefault(block.call.tool, [])
                if block.call.id not in call_ids:
                    call_ids.append(block.call.id)

    def add(self, path: JsonPath, content: object) -> bool:
        """Add a user message's content if it holds such results, and say whether it did."""
        if isinstance(content, str):
            opening = self._opening_of(content)
            if opening:
                self._add_result(opening, [_body_element(path, opening)])
            return opening is not None
        blocks = as_list(content)
        openings = []
        for block in map(as_dict, blocks):
            if not as_str(block.get("type")):
                return False
            openings.append(self._opening_of(as_str(block.get("text"))))
        if not any(openings):
            return False
        self._add_blocks(path, blocks, openings)
        return True

    def _add_blocks(
        self, path: JsonPath, blocks: list[Record], openings: list[_Opening | None]
    ) -> None:
        index = 0
        while index < len(blocks):
            opening = openings[index]
            end = index + 1
            if opening:
                if not opening.body and end < len(blocks) and not openings[end]:
                    end = _end_of_text(blocks, end)
                end = _end_of_pictures(blocks, end)
                elements = [_body_element((*path, index, "text"), opening)]
                for place in range(index + 1, end):
                    elements += block_elements((*path, place), blocks[place])
                self._add_result(opening, elements)
            else:
                self._builder.block((*path, index), "user", blocks[index], {})
            index = end

    def _opening_of(self, text: str) -> _Opening | None:
        """Parse a text that opens a result. It must follow a call, since a user may paste one."""
        found = _HEADING.match(text)
        if not found:
            return None
        tool = found["tool"]
        if not (self._unanswered.get(tool) or self._text_that_calls(tool)):
            return None
        subject = found["subject"].strip().removeprefix("for ").strip("'")
        return _Opening(found[0], tool, subject, body=text[found.end() :])

    def _text_that_calls(self, tool: str) -> str:
        """The last response's text that calls this tool in XML, or an empty string."""
        for text in reversed(self._response_texts):
            if f"<{tool}>" in text:
                return text
        return ""

    def _add_result(self, opening: _Opening, elements: list[Element]) -> None:
        # Only the call before it tells that this text is a result.
        self._builder.amend(self._response.start, self._response.stop, foldable=False)
        held = ""
        if any(_USERS_WORDS.search(element.text) for element in elements):
            held = USERS_ANSWER
        heading = Element(opening.heading, held=SHORT_FIELDS)
        self._builder.output([heading, *elements], {}, self._call_id(opening), held)

    def _call_id(self, opening: _Opening) -> str:
        """The id of the native call, or one that is made up for a call that was written as XML.

        The ledger knows a stub by this id. So it comes from texts that no pass changes, and not
        from the call's position, which changes when Cline drops old messages.
        """
        native_ids = self._unanswered.get(opening.tool)
        if native_ids:
            return native_ids.pop(0)
        identity = "\n".join([opening.tool, opening.subject, self._text_that_calls(opening.tool)])
        call_id = f"text-result-{digest_of(encode(identity))[:12]}"
        arguments = {"path": opening.subject, "command": opening.subject}
        self._builder.calls[call_id] = describe_call(call_id, opening.tool, arguments)
        return call_id


def _body_element(path: JsonPath, opening: _Opening) -> Element:
    """An element for what follows the heading in the same text."""

    def rewrite(_old: object, content: Content) -> str:
        return opening.heading + str(content)

    return Element(opening.body, slot=Slot(path, rewrite))


def _end_of_text(blocks: list[Record], index: int) -> int:
    """The index after the block at `index` if that is a result's text, and otherwise `index`."""
    block = blocks[index]
    if block["type"] == "text" and not as_str(block.get("text")).startswith(_NO_BODY):
        return index + 1
    return index


def _end_of_pictures(blocks: list[Record], index: int) -> int:
    """The index of the first block from `index` on that is no picture."""
    while index < len(blocks) and _is_picture(blocks[index]):
        index += 1
    return index


def _is_picture(block: Record) -> bool:
    """Whether it is an image, or the stub of one."""
    stub = parse_stub(as_str(block.get("text")))
    return block["type"] == "image" or bool(stub and stub.media_type)
