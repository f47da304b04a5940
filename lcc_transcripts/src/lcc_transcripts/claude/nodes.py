"""A small stand-in for each record of a session file, so that dead history takes little memory."""

from __future__ import annotations

import sys
from dataclasses import dataclass

from lcc_transcripts._shared.records import Line, Record, as_dict, as_list, as_str
from lcc_transcripts.claude.state import task_started_by

MESSAGE_TYPES = ("user", "assistant")
SYNTHETIC = "<synthetic>"
"""The model of an assistant message that the client wrote itself."""

_FIELDS_FOR_BLOCKS = (
    "timestamp",
    "isMeta",
    "isCompactSummary",
    "isVirtual",
    "isApiErrorMessage",
    "rowSource",
    "attachment",
    "rendered",
    "renderedRole",
    "version",
    "thinkingDisplay",
    "subtype",
    "content",
)


@dataclass(slots=True, eq=False)
class Node:
    """Where a record is in the file, and how it is linked to others."""

    line: int
    offset: int
    size: int
    type: str
    uuid: str
    parent: str
    sidechain: bool
    response: str
    """The id that all records of one response of the model share. Empty for other records."""
    calls: tuple[str, ...]
    """The ids of the calls in it."""
    answers: tuple[str, ...]
    """The ids of the calls whose results are in it."""
    copied: bool
    cwd: str
    session: str
    record: Record | None
    """Its `fields_for_blocks`, unless they were let go to save memory."""


def node_of(line: Line) -> Node:
    record = line.record
    kind = as_str(record.get("type"))
    message = as_dict(record.get("message"))
    calls = []
    answers = []
    for block in map(as_dict, as_list(message.get("content"))):
        if block.get("type") == "tool_use":
            calls.append(as_str(block.get("id")))
        elif block.get("type") == "tool_result":
            answers.append(as_str(block.get("tool_use_id")))
    return Node(
        line=line.number,
        offset=line.offset,
        size=line.size,
        type=sys.intern(kind),
        uuid=as_str(record.get("uuid")),
        parent=as_str(record.get("parentUuid")),
        sidechain=bool(record.get("isSidechain")),
        response=as_str(message.get("id")) if kind == "assistant" else "",
        calls=tuple(calls),
        answers=tuple(answers),
        copied="copyOf" in record,
        cwd=sys.intern(as_str(record.get("cwd"))),
        session=sys.intern(as_str(record.get("sessionId"))),
        record=None if kind == "progress" else fields_for_blocks(record),
    )


def fields_for_blocks(record: Record) -> Record:
    """The part of a record from which blocks are made.

    The rest is most of a file, and is read again when the record is written.
    """
    kept = {key: record[key] for key in _FIELDS_FOR_BLOCKS if key in record}
    message = as_dict(record.get("message"))
    kept["message"] = {"content": message.get("content"), "model": message.get("model")}
    result = as_dict(record.get("toolUseResult"))
    if result:
        kept["resultFields"] = tuple(map(sys.intern, result))
        kept["startedTask"] = task_started_by(result)
    return kept


def made_up_uuid(line: int) -> str:
    """A uuid for a message that has none, by its line in the file."""
    return f"line-{line}"


def model_of(record: Record) -> str:
    """The model that wrote an assistant record; empty if none did."""
    model = as_str(as_dict(record.get("message")).get("model"))
    return "" if model == SYNTHETIC else model
