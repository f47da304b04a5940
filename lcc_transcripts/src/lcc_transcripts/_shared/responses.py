"""Add the items of OpenAI's Responses API, other than messages."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lcc.plugin import Content, Image, parse_stub
from lcc_transcripts._shared import media
from lcc_transcripts._shared.blocks import Blocks
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str, first_str
from lcc_transcripts._shared.results import LINKED, Element, content_elements, field_elements
from lcc_transcripts._shared.slots import JsonPath, Slot

_INPUT_KEY_OF = {
    "function_call": "arguments",
    "custom_tool_call": "input",
    "local_shell_call": "action",
    "shell_call": "action",
    "apply_patch_call": "operation",
    "computer_call": "action",
    "multi_agent_call": "arguments",
    "program": "code",
    "clock_call": "",
    "video_metadata_call": "video_id",
    "video_read_call": "video_id",
}
CALL_ITEMS = tuple(_INPUT_KEY_OF)
OUTPUT_ITEMS = tuple(f"{kind}_output" for kind in CALL_ITEMS)
_TOOL_LISTS = ("additional_tools", "mcp_list_tools", "tool_search_output")


class _Keys(NamedTuple):
    call: str
    result: str


_KEYS_OF_HOSTED_CALL = {
    "mcp_call": _Keys("arguments", "output"),
    "code_interpreter_call": _Keys("code", "outputs"),
    "file_search_call": _Keys("queries", "results"),
    "web_search_call": _Keys("action", "results"),
    "image_generation_call": _Keys("revised_prompt", "result"),
}
"""The tools that OpenAI runs. Each of their items holds a call and its result together."""


def add_item(blocks: Blocks, path: JsonPath, item: Record) -> None:
    kind = as_str(item.get("type"))
    call_id = first_str(item, "call_id", "id")
    if kind in CALL_ITEMS:
        blocks.call(path, item, _input_key(item), call_id, _tool_of(item))
    elif kind in OUTPUT_ITEMS:
        _add_output(blocks, path, item, call_id)
    elif kind in _KEYS_OF_HOSTED_CALL:
        blocks.call(path, item, _KEYS_OF_HOSTED_CALL[kind].call, call_id, _tool_of(item))
        failed = bool(item.get("error")) or item.get("status") == "failed"
        blocks.output(_hosted_elements(blocks, path, item), {"is_error": failed}, call_id)
    elif kind == "reasoning":
        blocks.reasoning(joined_texts(item.get("content")))
    elif kind in _TOOL_LISTS:
        blocks.opaque(item, "tool definitions")
    elif kind == "item_reference":
        blocks.opaque(item, uncounted="an item that the API holds")
    else:
        blocks.opaque(item)


def joined_texts(parts: object) -> str:
    """The texts of a list of parts, each on a line of its own."""
    texts = []
    for part in as_list(parts):
        texts.append(as_str(as_dict(part).get("text")))
    return "\n".join(texts)


def _input_key(item: Record) -> str:
    """The key of a call's arguments, or an empty string if it has none."""
    for key in (_INPUT_KEY_OF[item["type"]], "arguments", "input", "actions"):
        if item.get(key) is not None:
            return key
    return ""


def _tool_of(item: Record) -> str:
    name = as_str(item.get("name")) or as_str(item.get("type")).removesuffix("_call")
    namespace = as_str(item.get("namespace"))
    if namespace.startswith("mcp"):
        return f"{namespace}__{name}"
    return name


def _add_output(blocks: Blocks, path: JsonPath, item: Record, call_id: str) -> None:
    kind = item["type"]
    output = item.get("output")
    if kind == "shell_call_output" and isinstance(output, list):
        failed = any(map(_has_failed, output))
        elements = field_elements((*path, "output"), output)
        blocks.output(elements, item | {"is_error": failed}, call_id)
    elif kind == "computer_call_output":
        url = as_str(as_dict(output).get("image_url"))
        picture = _picture_element(blocks, (*path, "output", "image_url"), url)
        blocks.output([picture], item, call_id)
    elif kind == "program_output":
        blocks.result(path, item, "result", call_id)
    else:
        blocks.result(path, item, "output", call_id)


def _has_failed(shell_output: object) -> bool:
    outcome = as_dict(as_dict(shell_output).get("outcome"))
    return outcome.get("exit_code") != 0


def _hosted_elements(blocks: Blocks, path: JsonPath, item: Record) -> Iterator[Element]:
    """The elements of a hosted call's result, and of its error."""
    key = _KEYS_OF_HOSTED_CALL[item["type"]].result
    result = item.get(key)
    if item["type"] == "image_generation_call" and result:
        image_format = as_str(item.get("output_format")) or "png"
        yield _picture_element(blocks, (*path, key), as_str(result), f"image/{image_format}")
    elif isinstance(result, list):
        yield from field_elements((*path, key), result)
    else:
        yield from content_elements((*path, key), result)
    error = item.get("error")
    if isinstance(error, dict):
        yield from field_elements((*path, "error"), error)
    else:
        yield from content_elements((*path, "error"), error)


def _picture_element(blocks: Blocks, path: JsonPath, encoded: str, media_type: str = "") -> Element:
    """A field that takes only a picture: a data URL, or with a `media_type`, bare base64.

    Its stub is written into the field, so it may only leave if the reader then moves that stub.
    """

    def rewrite(_old: object, content: Content) -> str:
        if isinstance(content, str):
            return content
        if media_type:
            return media.to_base64(content)
        return media.to_data_url(content)

    if parse_stub(encoded):
        element = Element(encoded)
    else:
        image = media.decode_media(media_type, encoded)
        if not (media.fits_in_a_stub(image) and rewrite(encoded, image) == encoded):
            return Element(image=Image("", image.data), held=LINKED, uncounted=LINKED)
        element = Element(image=image)
    if blocks.moves_picture_stubs:
        return element._replace(slot=Slot(path, rewrite))
    return element._replace(held="a picture that has no place for a stub")
