"""The records that lcc writes itself into a session file, and the fields that it sets in others."""

from __future__ import annotations

import uuid

from lcc_transcripts._shared.records import Record, as_dict, as_str

FIRST_RESPONSE_ID = "lccFirstMessageId"
"""A field of a record whose response has a new id. By it, folded records find their response."""
BLOB_TYPE = "lcc-blob"
"""The type of a record that holds a second copy of a blob. The client ignores it."""

_SHARED_FIELDS = (
    "timestamp",
    "userType",
    "entrypoint",
    "cwd",
    "sessionId",
    "agentId",
    "version",
    "gitBranch",
    "slug",
)


def shared_fields(record: Record) -> Record:
    """Return the fields that every record has, which a new one takes from a neighbour."""
    return {key: record[key] for key in _SHARED_FIELDS if key in record}


def derived_uuid(seed: str, name: str) -> str:
    """Return a uuid that depends only on the seed and the name, and looks like a random one."""
    digest = uuid.uuid5(uuid.NAMESPACE_OID, ascii((seed, name)))
    return str(uuid.UUID(bytes=digest.bytes, version=4))


def first_response_id(record: Record) -> str:
    """Return the id that an assistant record's response had before any checkpoint."""
    return as_str(record.get(FIRST_RESPONSE_ID)) or as_str(as_dict(record.get("message")).get("id"))


def set_response_id(record: Record, response_id: str) -> None:
    first_id = first_response_id(record)
    record["message"] = record["message"] | {"id": response_id}
    if first_id and first_id != response_id:
        record[FIRST_RESPONSE_ID] = first_id
    else:
        record.pop(FIRST_RESPONSE_ID, None)


def user_record(content: object, *, is_injected: bool) -> Record:
    """Return a record in the user's role. The client sends an injected one, but as no prompt."""
    record: Record = {"type": "user", "message": {"role": "user", "content": content}}
    if is_injected:
        record["isMeta"] = True
    return record


def note_record(content: object) -> Record:
    """Return a note as a record that the client sends, but does not offer to rewind to.

    With `isMeta` it would be no row for the plugin, which could then not rewrite or restore it.
    """
    marks = {"isVisibleInTranscriptOnly": True, "origin": {"kind": "plugin", "name": "lcc"}}
    return user_record(content, is_injected=False) | marks


def assistant_record(content: object, model: str) -> Record:
    """Return a record of a response, as yet without the response's id."""
    message = {
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "usage": {"input_tokens": 0, "output_tokens": 0},
    }
    return {"type": "assistant", "message": message}


def _holder_of_content(record: Record) -> tuple[str, str]:
    """The two keys that lead to a record's content. A prompt typed mid-turn is an attachment."""
    if "attachment" in record:
        return "attachment", "prompt"
    return "message", "content"


def content_of(record: Record) -> object:
    outer, inner = _holder_of_content(record)
    return as_dict(record.get(outer)).get(inner)


def with_content(record: Record, content: object) -> Record:
    outer, inner = _holder_of_content(record)
    return record | {outer: as_dict(record.get(outer)) | {inner: content}}
