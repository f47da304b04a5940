"""Find the mistakes that folding might cause in a model's next step."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from lcc._core.jsontext import to_json
from lcc._core.stubs import NOTE_START, find_stubs

if TYPE_CHECKING:
    from lcc._core.clients import ToolDefinition

_CALL_MARKUP = (
    r"<(?:\w+:)?(?:tool_call|tool_use|function_calls?|invoke)\b|<function=|to=functions\."
)


def holds_a_stub(arguments: object) -> bool:
    """Whether a call's arguments hold a stub or a note, copied or imitated."""
    text = to_json(arguments)
    return NOTE_START in text or bool(find_stubs(text, anywhere=True))


def is_call_as_text(text: str, tools: Sequence[ToolDefinition]) -> bool:
    """Whether a reply spells out a call: in markup, as JSON or code, or as a note does."""
    names = "|".join(re.escape(tool.name) for tool in tools)
    forms = (
        _CALL_MARKUP,
        rf'"(?:name|tool)"\s*:\s*"(?:\w+__)?(?:{names})"',
        rf"^\W*(?:{names})\(",
        rf"^- (?:{names}) `",
        re.escape(NOTE_START),
    )
    return bool(re.search("|".join(forms), text, re.MULTILINE))


def has_wrong_names(name: str, arguments: object, tools: Sequence[ToolDefinition]) -> bool:
    """Whether a call names a tool or an argument that was not offered, or is no object at all."""
    for tool in tools:
        if tool.name == name and isinstance(arguments, Mapping):
            return not arguments.keys() <= tool.schema["properties"].keys()
    return True
