"""What Claude Code sends for an attachment: a record of something that it adds to the context."""

from __future__ import annotations

import re

from lcc_transcripts._shared.records import Record, as_count, as_dict, as_list, as_str, strings_in

_REMINDER_START = "<system-reminder>\n"
_REMINDER_END = "\n</system-reminder>"
_LONGEST_SELECTION = 2000
_HOOKS_WHOSE_OUTPUT_IS_SENT = ("SessionStart", "UserPromptSubmit", "UserPromptExpansion")
_NOT_SENT = (
    "already_read_file",
    "command_permissions",
    "companion_intro",
    "dynamic_skill",
    "edited_image_file",
    "prompt_snapshot",
    "structured_output",
    "thinking_stripped",
)
_SENT_FIELDS = {
    "agent_listing_delta": ("addedLines", "removedTypes"),
    "deferred_tools_delta": ("addedLines", "removedNames"),
    "hook_additional_context": ("hookName", "content"),
    "hook_blocking_error": ("hookName", "blockingError"),
    "hook_stopped_continuation": ("hookName", "message"),
    "mcp_instructions_delta": ("addedBlocks", "removedNames"),
    "skill_listing": ("content",),
}
_BULK = (
    "diagnostics",
    "directory",
    "edited_text_file",
    "file",
    "mcp_resource",
    "selected_lines_in_ide",
)
_SUPERSEDED = ("task_reminder", "todo_reminder", "total_tokens_reminder")
"""Each of these says how things stand, so only the newest counts."""
_FILE_OF_INSTRUCTIONS = re.compile(r"(?:^|[/\\])(?:CLAUDE(?:\.local)?|AGENTS|SKILL)\.md$")


def is_bulk(attachment: Record, *, is_newest: bool) -> bool:
    """Whether an attachment may leave. `is_newest` says that no other of its kind follows."""
    kind = attachment.get("type")
    if kind in _SUPERSEDED:
        return not is_newest
    return kind in _BULK and not _FILE_OF_INSTRUCTIONS.search(as_str(attachment.get("filename")))


def _text(*values: object) -> list[Record]:
    """One text block with all the strings in `values`, or no block if there are none."""
    texts = []
    for _path, text in strings_in(list(values)):
        if text:
            texts.append(text)
    if not texts:
        return []
    return [{"type": "text", "text": "\n".join(texts)}]


def _image(media_type: object, data: object) -> list[Record]:
    """One image block, or no block if there is no data."""
    if not as_str(data):
        return []
    source = {"type": "base64", "media_type": as_str(media_type), "data": data}
    return [{"type": "image", "source": source}]


def rendered_content(record: Record) -> list[Record]:
    """The blocks that the client recorded as sent. It records none that come with an image."""
    blocks: list[Record] = []
    for message in as_list(record.get("rendered")):
        content = as_dict(message).get("content")
        if not isinstance(content, str):
            blocks += map(as_dict, as_list(content))
        elif record.get("renderedRole") == "system":
            blocks += _text(content.removeprefix(_REMINDER_START).removesuffix(_REMINDER_END))
        else:
            blocks += _text(content)
    return blocks


def _notebook_content(notebook: Record) -> list[Record]:
    blocks = []
    for cell in map(as_dict, as_list(notebook.get("cells"))):
        blocks += _text(cell.get("source"))
        for output in map(as_dict, as_list(cell.get("outputs"))):
            blocks += _text(output.get("text"))
            image = as_dict(output.get("image"))
            blocks += _image(image.get("media_type"), image.get("image_data"))
    return blocks


def _numbered_lines(file: Record) -> list[str]:
    lines = as_str(file.get("content")).split("\n")
    first = as_count(file.get("startLine"))
    return [f"{number}\t{line}" for number, line in enumerate(lines, first)]


def _file_content(attachment: Record) -> list[Record]:
    """A file that was named with `@`, as the Read tool shows it. A PDF is only named."""
    content = as_dict(attachment.get("content"))
    kind = content.get("type")
    file = as_dict(content.get("file"))
    blocks = _text(attachment.get("filename"))
    if kind == "image":
        blocks += _image(file.get("type"), file.get("base64"))
    elif kind == "notebook":
        blocks += _notebook_content(file)
    elif kind == "text":
        blocks += _text(_numbered_lines(file))
    elif kind != "pdf":
        blocks += _text(attachment.get("content"))
    return blocks


def _hook_content(kind: str, attachment: Record) -> list[Record]:
    """What the model is sent of a hook's output. Most of it is only for the terminal."""
    if kind == "async_hook_response":
        response = as_dict(attachment.get("response"))
        context = as_dict(response.get("hookSpecificOutput")).get("additionalContext")
        return _text(response.get("systemMessage"), context)
    if kind == "hook_success" and attachment.get("hookEvent") in _HOOKS_WHOSE_OUTPUT_IS_SENT:
        return _text(attachment.get("content"))
    return []


def derived_content(attachment: Record) -> list[Record]:
    """The blocks that the client makes from an attachment, without its own fixed sentences."""
    kind = as_str(attachment.get("type"))
    if kind in _NOT_SENT:
        return []
    if kind in _SENT_FIELDS:
        return _text([attachment.get(field) for field in _SENT_FIELDS[kind]])
    if kind.startswith(("hook_", "async_hook_")):
        return _hook_content(kind, attachment)
    if kind == "file":
        return _file_content(attachment)
    if kind == "nested_memory":
        return _text(attachment.get("path"), as_dict(attachment.get("content")).get("content"))
    if kind == "selected_lines_in_ide":
        selection = as_str(attachment.get("content"))[:_LONGEST_SELECTION]
        return _text(attachment.get("filename"), selection)
    # An unknown kind is taken to send all its strings.
    values = []
    for key, value in attachment.items():
        if key not in ("type", "displayPath"):
            values.append(value)
    return _text(values)
