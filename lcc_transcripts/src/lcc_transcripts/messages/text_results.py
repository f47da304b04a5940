"""Results that stand as user text after the call, as Cline and its forks write them.

Each opens with `[read_file for 'a.py'] Result:`. Its body is the rest of that text, or else the
blocks that follow.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from lcc.plugin import parse_stub
from lcc_transcripts._shared import tools as _tools
from lcc_transcripts._shared.builder import Builder
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str
from lcc_transcripts._shared.results import Piece, block_pieces
from lcc_transcripts._shared.slots import JsonPath, Slot

_HEADING = re.compile(r"\[([A-Za-z_][\w.-]{0,99})((?: .{0,8000}?)?)\] Result:(?:\r?\n)?", re.S)
_USERS_WORDS = re.compile(r"<(?:answer|feedback|user_message|task)>")
_NO_BODY = ("<environment_details>", "[TASK RESUMPTION]")


@dataclass
class TextResults:
    builder: Builder
    _waiting: list[tuple[str, str]] = field(default_factory=list)
    """The tool and id of each native call of the last response that has no result yet."""
    _said: str = ""
    _count: int = 0

    def note_response(self, start: int) -> None:
        """Remember the calls of the response whose blocks begin at index `start`."""
        blocks = self.builder.blocks[start:]
        self._waiting = list({(b.call.tool, b.call.id): None for b in blocks if b.call})
        self._said = "\n".join(block.text for block in blocks if block.kind == "message")

    def add(self, path: JsonPath, content: object) -> bool:
        """Add a user message's content if it holds such results, and say whether it did."""
        if isinstance(content, str):
            heading = self._heading(content)
            if heading:
                self._add_result(heading, [_body_after(heading, path)])
            return bool(heading)
        blocks = as_list(content)
        headings = [self._heading(as_str(as_dict(block).get("text"))) for block in blocks]
        if not any(headings) or not all(as_str(as_dict(block).get("type")) for block in blocks):
            return False
        index = 0
        while index < len(blocks):
            heading = headings[index]
            if heading:
                end = _end_of_body(blocks, headings, index)
                pieces = [_body_after(heading, (*path, index, "text"))]
                for place in range(index + 1, end):
                    pieces += block_pieces((*path, place), blocks[place])
                self._add_result(heading, pieces)
                index = end
            else:
                self.builder.block((*path, index), "user", blocks[index], {})
                index += 1
        return True

    def _heading(self, text: str) -> re.Match[str] | None:
        """A heading counts only after a call of its tool, since a user may paste one."""
        heading = _HEADING.match(text)
        if not heading:
            return None
        called = f"<{heading[1]}>" in self._said or heading[1] in dict(self._waiting)
        return heading if called else None

    def _add_result(self, heading: re.Match[str], pieces: list[Piece]) -> None:
        held = ""
        if any(_USERS_WORDS.search(piece.text) for piece in pieces):
            held = "the user's answer to a question"
        label = Piece(heading[0], held="titles and other short fields stay")
        self.builder.output([label, *pieces], {}, self._call_id(heading), held)

    def _call_id(self, heading: re.Match[str]) -> str:
        """The id of the native call, or one that is made up for a call that was written as XML."""
        tool = heading[1]
        for waiting in self._waiting:
            if waiting[0] == tool:
                self._waiting.remove(waiting)
                return waiting[1]
        self._count += 1
        call_id = f"text-result-{self._count}"
        subject = heading[2].strip().removeprefix("for ").strip("'")
        arguments = {"path": subject, "command": subject}
        self.builder.calls[call_id] = _tools.describe_call(call_id, tool, arguments, "")
        return call_id


def _body_after(heading: re.Match[str], path: JsonPath) -> Piece:
    body = heading.string[heading.end() :]
    return Piece(body, slot=Slot(path, lambda _old, content: heading[0] + str(content)))


def _end_of_body(blocks: list[Record], headings: list[re.Match[str] | None], index: int) -> int:
    """The index after a result: its heading, a text if the heading has none, and any images."""
    heading = headings[index]
    end = index + 1
    has_own_body = bool(heading and heading.end() < len(heading.string))
    if not has_own_body and end < len(blocks) and not headings[end]:
        is_text = blocks[end]["type"] == "text"
        if is_text and not as_str(blocks[end].get("text")).startswith(_NO_BODY):
            end += 1
    while end < len(blocks) and _is_picture(blocks[end]):
        end += 1
    return end


def _is_picture(block: Record) -> bool:
    """Whether it is an image, or the stub of one."""
    stub = parse_stub(as_str(block.get("text")))
    return block["type"] == "image" or bool(stub and stub.media_type)
