"""`recall` and `search` as a model calls them, the same through MCP and the plugin."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from lcc._core.errors import InputError
from lcc._stash.recall import as_text, image_type_of, recall, text_of_pdf

if TYPE_CHECKING:
    from lcc._plugins.host import Host

Arguments = Mapping[str, Any]

PAGE_BYTES = 36_000
"""Claude Code turns about 50,000 characters into a file, and Codex cuts near 40,000."""
_MAX_HITS = 100
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


class Reply(NamedTuple):
    texts: tuple[str, ...]
    image: tuple[str, str] | None = None
    """Its media type and its bytes in base64."""


class Tool(NamedTuple):
    name: str
    description: str
    parameters: Mapping[str, Mapping[str, Any]]
    required: tuple[str, ...] = ()
    read_only: bool = True

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "object", "properties": self.parameters, "required": list(self.required)}

    def checked(self, arguments: Arguments) -> dict[str, Any]:
        """The arguments that it has, each of the right type."""
        given = {k: v for k, v in arguments.items() if k in self.parameters and v is not None}
        if missing := [name for name in self.required if name not in given]:
            raise InputError(f"{self.name} needs the argument {' and '.join(missing)}")
        for name, value in given.items():
            if type(value) not in _TYPES[kind := self.parameters[name]["type"]]:
                raise InputError(f"the argument {name} must be of type {kind}")
        return given


def parameter(kind: str, description: str = "", **more: Any) -> dict[str, Any]:
    return {"type": kind} | ({"description": description} if description else {}) | more


RECALL = Tool(
    "recall",
    "Get back the exact text or image behind a stub such as `[removed: 120 lines, 4.3 KB · lcc "
    "recall a4685c71f6e6]`. When you need anything that a stub stands for, call this; do not "
    "guess it, and do not run the command again.",
    {
        "id": parameter("string", "The hex id in the stub"),
        "lines": parameter("string", "Only these lines, such as 40-120"),
        "grep": parameter("string", "Only lines that match this regular expression"),
        "page": parameter("integer", "A later page of a long result"),
    },
    ("id",),
)
SEARCH = Tool(
    "search",
    "Search all that compaction has taken out of this session, by exact string or by words. Use "
    "it, rather than guess, when you need an earlier error, path or value and do not know which "
    "stub holds it. Gives `id:line: text`; recall the id for more.",
    {
        "query": parameter("string"),
        "limit": parameter("integer", "How many lines (20)"),
    },
    ("query",),
)


def _page_ends(data: bytes) -> list[int]:
    """At the end of a line where there is one, and never inside a character."""
    ends = [0]
    while len(data) - ends[-1] > PAGE_BYTES:
        limit = ends[-1] + PAGE_BYTES
        end = data.rfind(b"\n", ends[-1] + PAGE_BYTES // 2, limit) + 1 or limit
        while data[end] & 0xC0 == 0x80:
            end -= 1
        ends.append(end)
    return [*ends, len(data)]


def paged(text: str, page: int = 1) -> Reply:
    """A single page comes bare, so that a later pass gives a whole recall its old id."""
    data = text.encode(errors="backslashreplace")
    ends = _page_ends(data)
    if not 1 <= page < len(ends):
        raise InputError(f"there is no page {page}; the last is {len(ends) - 1}")
    shown = data[ends[page - 1] : ends[page]].decode()
    if len(ends) > 2:
        more = f"; call again with page={page + 1} for more" * (page + 1 < len(ends))
        shown += f"\n[page {page} of {len(ends) - 1}{more}]"
    return Reply((shown,))


def call_recall(host: Host, arguments: Arguments) -> Reply:
    given = RECALL.checked(arguments)
    data = recall(host.store, given["id"], given.get("lines", ""), given.get("grep", ""))
    text = as_text(data)
    if text is None and image_type_of(data):
        return Reply((), (image_type_of(data), base64.b64encode(data).decode()))
    if text is None or data.startswith(b"%PDF-"):
        # Clients pass only text and pictures from a tool to the model.
        text = f"This is a binary file. `lcc recall {given['id']} > FILE` writes it out."
        readable = text_of_pdf(data) if data.startswith(b"%PDF-") else ""
        if readable.strip():
            text += f" It is a PDF with this text:\n{readable}"
    return paged(text or "No line matches.", given.get("page", 1))


def call_search(host: Host, arguments: Arguments, scope: Callable[[], Iterable[str]]) -> Reply:
    """The caller sets the scope. No argument of the model's can widen it."""
    from lcc._stash.search import caveat, format_hits, search

    given, ids = SEARCH.checked(arguments), list(dict.fromkeys(scope()))
    if not ids:
        return Reply(("Nothing is known to have left this session. Recall a stub by its id.",))
    limit = min(max(given.get("limit", 20), 1), _MAX_HITS)
    hits, unsearched = search(host.store, given["query"], ids, limit)
    lines = caveat(hits) + format_hits(hits)
    if unsearched:
        lines = f"Incomplete: {unsearched}.\n{lines or 'The others hold no match.'}"
    if not lines:
        return Reply((f"No match in the {len(ids)} blocks that left this session.",))
    data = lines.encode(errors="backslashreplace")
    return Reply((data[: _page_ends(data)[1]].decode(),))  # search has no later pages
