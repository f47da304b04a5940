"""`recall` and `search` as a model calls them, the same through MCP and a client's hook."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from lcc._core.clients import ToolDefinition, ToolReply
from lcc._core.errors import InputError
from lcc._core.media import image_type_of, is_pdf, text_of_pdf
from lcc._core.stubs import ID_DIGITS, find_stubs, note_id
from lcc._stash.lookup import FindScopes, look_up
from lcc._stash.recall import Excerpt, readable_text

if TYPE_CHECKING:
    from lcc._stash.store import Store

Arguments = Mapping[str, Any]

PAGE_BYTES = 36_000
"""Clients cut a tool's result, or move it to a file, from about 40,000 characters on."""
_USUAL_CONTEXT = 2
_MOST_HITS = 100
_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


class Tool(NamedTuple):
    name: str
    description: str
    parameters: Mapping[str, Mapping[str, Any]]
    required: tuple[str, ...] = ()
    read_only: bool = True

    @property
    def definition(self) -> ToolDefinition:
        schema = {"type": "object", "properties": self.parameters, "required": list(self.required)}
        return ToolDefinition(self.name, self.description, schema)

    def check_arguments(self, arguments: Arguments) -> dict[str, Any]:
        """Return the arguments that this tool has. One missing or of a wrong type is an error."""
        given = {}
        for name, value in arguments.items():
            if name not in self.parameters or value is None:
                continue
            kind = self.parameters[name]["type"]
            if type(value) not in _PYTHON_TYPES[kind]:
                raise InputError(f"the argument {name} must be of type {kind}")
            given[name] = value
        missing = [name for name in self.required if name not in given]
        if missing:
            raise InputError(f"{self.name} needs the argument {' and '.join(missing)}")
        return given


def parameter(kind: str, description: str = "", **more: Any) -> dict[str, Any]:
    """The JSON Schema of one argument."""
    schema = {"type": kind}
    if description:
        schema["description"] = description
    return schema | more


RECALL = Tool(
    "recall",
    "Get back the exact text or image behind a stub such as `[removed: 120 lines, 4.3 KB · lcc "
    "recall a4685c71f6e6]`, or the earlier calls behind an `[lcc stashed …]` note. When you need "
    "any of it, call this; do not guess it, and do not run the command again.",
    {
        "id": parameter(
            "string",
            "The hex id after `lcc recall`, or a path, for the last version that you saw or wrote",
        ),
        "lines": parameter("string", "Only these lines, such as 40-120"),
        "grep": parameter("string", "Only lines that match this regular expression"),
        "context": parameter("integer", f"Lines around each match ({_USUAL_CONTEXT})"),
        "page": parameter("integer", "A later page of a long result"),
    },
    ("id",),
)
SEARCH = Tool(
    "search",
    "Search this session's whole history, also what compaction took out, by exact string, "
    "command, file name or plain words. Use it, rather than guess, when you need an earlier "
    "error, path or value. Gives `id:line: text` under each call; recall the id for more.",
    {
        "query": parameter("string"),
        "tool": parameter("string", "Only calls of this tool"),
        "path": parameter("string", "Only calls on a file whose path has this"),
        "failed": parameter("boolean", "Only calls that failed"),
        "limit": parameter("integer", "How many lines, if you want more than the best few"),
    },
    ("query",),
)


def _pages(text: str) -> list[bytes]:
    """Divide a text at the end of a line where there is one, and never inside a character."""
    data = text.encode(errors="backslashreplace")
    pages = []
    start = 0
    while len(data) - start > PAGE_BYTES:
        end = start + PAGE_BYTES
        line_feed = data.rfind(b"\n", start + PAGE_BYTES // 2, end)
        if line_feed >= 0:
            end = line_feed + 1
        while data[end] & 0xC0 == 0x80:  # a continuation byte of UTF-8
            end -= 1
        pages.append(data[start:end])
        start = end
    return [*pages, data[start:]]


def page_of_text(text: str, number: int = 1) -> ToolReply:
    """One page of a text. A single page comes bare, so that a later pass gives it its old id."""
    pages = _pages(text)
    if not 1 <= number <= len(pages):
        raise InputError(f"there is no page {number}; the last is {len(pages)}")
    shown = pages[number - 1].decode()
    if number < len(pages):
        shown += f"\n[page {number} of {len(pages)}; call again with page={number + 1} for more]"
    elif len(pages) > 1:
        shown += f"\n[page {number} of {len(pages)}]"
    return ToolReply((shown,))


def call_recall(store: Store, arguments: Arguments, find_scopes: FindScopes) -> ToolReply:
    given = RECALL.check_arguments({"id": arguments.get("path")} | dict(arguments))
    context = given.get("context", _USUAL_CONTEXT)
    wanted = Excerpt(given.get("lines", ""), given.get("grep", ""), context)
    data, source = look_up(store, given["id"], wanted, find_scopes)
    text = readable_text(data)
    if text is None and image_type_of(data):
        return ToolReply((), (image_type_of(data), base64.b64encode(data).decode()))
    if text is None or is_pdf(data):
        # Clients pass only text and pictures from a tool to the model.
        text = f"This is a binary file. `lcc recall {given['id']} > FILE` writes it out."
        readable = text_of_pdf(data) if is_pdf(data) else ""
        if readable.strip():
            text += f" It is a PDF with this text:\n{readable}"
    text = text or ("No line matches." if wanted.grep else "It is empty.")
    return page_of_text(f"[{source}]\n{text}" if source else text, given.get("page", 1))


def call_search(store: Store, arguments: Arguments, find_scopes: FindScopes) -> ToolReply:
    """Answer a search. The caller sets the scopes, which no argument of the model's can widen."""
    from lcc._stash.search.find import INEXACT, search
    from lcc._stash.search.hits import format_hits
    from lcc._stash.search.index import Filters

    given = SEARCH.check_arguments(arguments)
    filters = Filters(given.get("tool", ""), given.get("path", ""), given.get("failed", False))
    limit = min(max(given["limit"], 1), _MOST_HITS) if "limit" in given else 0
    findings = search(store, given["query"], find_scopes(), filters, limit)
    text = format_hits(findings.hits)
    if findings.are_inexact:
        text = f"{INEXACT}\n{text}"
    if findings.has_more:
        text += "More match: narrow the search, or raise the limit."
    if findings.unsearched:
        text = f"Incomplete: {findings.unsearched}.\n{text or 'The others hold no match.'}"
    if not (text or findings.searched):
        text = "Nothing is known to have left this session. Recall a stub by its id."
    text = text or "No match in this session's history."
    return ToolReply((_pages(text)[0].decode(),))  # search has no later pages


def find_copied_note(store: Store, arguments: object, session_id: str) -> str:
    """The id of a note that opens one of a call's strings, or an empty string.

    A model that has seen notes may write one, real or imitated, where the content should be.
    """
    values = [arguments]
    while values:
        value = values.pop()
        if isinstance(value, dict):
            values.extend(value.values())
        elif isinstance(value, list):
            values.extend(value)
        elif isinstance(value, str) and note_id(value.lstrip()):
            copied = note_id(value.lstrip())
            uses = store.ledger.uses_of({copied}) + store.ledger.uses_in_session(session_id)
            if any(claim.kind == "note" for claim, _ in uses):
                return copied
    return ""


def find_copied_stub(store: Store, text: str, session_id: str, *, inputs_leave: bool) -> str:
    """The id of a stub that a call's text holds in place of content, or an empty string.

    Once inputs have left a context, models imitate their stubs, and would write one into a file.
    """
    stubs = find_stubs(text, anywhere=True)
    uses = store.ledger.uses_of({stub.id for stub in stubs})
    uses += store.ledger.uses_in_session(session_id)
    inputs = set()
    others = set()
    for claim, _ in uses:
        if claim.kind == "input":
            inputs.add(claim.digest[:ID_DIGITS])
        else:
            others.add(claim.digest[:ID_DIGITS])
    # With no record at all, the ledger may have been lost after inputs had left.
    if not (inputs or (inputs_leave and not uses)):
        return ""
    for stub in stubs:
        # Quoting the stub of an output is harmless. An id that names nothing is an imitation.
        if stub.id[:ID_DIGITS] not in others - inputs:
            return stub.id
    return ""
