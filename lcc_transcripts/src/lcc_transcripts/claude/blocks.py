"""Turn the live records of a Claude Code session into the blocks that the client sends."""

from __future__ import annotations

from functools import partial

from lcc.plugin import Content
from lcc_transcripts._shared.builder import Builder
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str
from lcc_transcripts._shared.slots import JsonPath, Slot
from lcc_transcripts.claude.attachments import derived_content, is_bulk, rendered_content
from lcc_transcripts.claude.keeping import keep_what_the_client_reads
from lcc_transcripts.claude.nodes import MESSAGE_TYPES, SYNTHETIC, Node, model_of
from lcc_transcripts.claude.state import protect_unseen_results


def add_records(builder: Builder, nodes: list[Node], records: list[Record]) -> list[int]:
    """Add the records' blocks. Returns, for each record and for the end, how many come before."""
    starts = []
    recording_versions = _versions_that_record_attachments(records)
    newest_of_kind = _newest_attachments(records)
    for index, (node, record) in enumerate(zip(nodes, records, strict=True)):
        starts.append(len(builder.blocks))
        builder.cwd = node.cwd or builder.cwd
        builder.time = as_str(record.get("timestamp"))
        if node.type in MESSAGE_TYPES:
            _add_message(builder, index, node, record)
            if not _may_hold_remarks(record, nodes[index : index + 2]):
                builder.amend(starts[-1], remark=False)
        elif node.type == "attachment":
            first_recorded = recording_versions.get(as_str(record.get("version")))
            is_newest = index in newest_of_kind
            _add_attachment(builder, index, record, first_recorded is not None, is_newest)
            if index == first_recorded:
                builder.amend(starts[-1], foldable=False)  # or the others would be read otherwise
        elif record.get("subtype") == "local_command":
            with builder.cell((index,)):
                text = as_str(record.get("content"))
                builder.message("system", text, "attachment", (index, "content"))
    starts.append(len(builder.blocks))

    keep_what_the_client_reads(builder, records, starts)
    last_response = starts[_start_of_last_response(nodes, records)]
    if not builder.is_history:
        protect_unseen_results(builder, last_response)
    first_sent_thinking = starts[_end_of_stripped_thinking(records)]
    _mark_unsent(builder, last_response, first_sent_thinking)
    return starts


def _versions_that_record_attachments(records: list[Record]) -> dict[str, int]:
    """The client's versions that record what they send of an attachment, with the first to show it.

    Where such a version has recorded nothing, nothing was sent.
    """
    versions: dict[str, int] = {}
    for index, record in enumerate(records):
        if "renderedRole" in record:
            versions.setdefault(as_str(record.get("version")), index)
    return versions


def _newest_attachments(records: list[Record]) -> set[int]:
    """The index of the newest attachment of each kind."""
    newest = {}
    for index, record in enumerate(records):
        newest[as_str(as_dict(record.get("attachment")).get("type"))] = index
    return set(newest.values())


def _is_synthetic(record: Record) -> bool:
    return as_str(record["message"]["model"]) == SYNTHETIC


def _add_message(builder: Builder, index: int, node: Node, record: Record) -> None:
    is_own_error = record.get("isApiErrorMessage") and _is_synthetic(record)
    if record.get("isVirtual") or is_own_error:
        return  # only for the terminal
    role = node.type
    if role == "assistant":
        builder.model = model_of(record)
    elif record.get("isMeta") or record.get("isCompactSummary"):
        role = "system"
    path = (index, "message", "content")
    content = record["message"]["content"]
    # A caveat is about the command right after it, so a later copy is no repeat of it.
    if record.get("isCompactSummary") or as_str(content).startswith("<local-command-caveat>"):
        with builder.cell(None):
            builder.content(path, role, content)
    else:
        builder.content(path, role, content)


def _may_hold_remarks(record: Record, this_and_next: list[Node]) -> bool:
    """Whether a record's thinking may be a remark. Among summaries, a call follows one."""
    display = record.get("thinkingDisplay", "updates")
    if display == "summarized":
        return any(node.calls for node in this_and_next)
    return bool(display == "updates")


def _add_attachment(
    builder: Builder, index: int, record: Record, is_recorded: bool, is_newest: bool
) -> None:
    attachment = as_dict(record.get("attachment"))
    if attachment.get("type") == "queued_command":
        if attachment.get("commandMode") == "task-notification" and _has_one_text(record):
            _add_queued_notification(builder, index, record)
        else:
            _add_queued_prompt(builder, index, record)
        return
    content = rendered_content(record)
    if not content and ("renderedRole" in record or not is_recorded):
        content = derived_content(attachment)
    with builder.cell((index,), is_bulk=is_bulk(attachment, is_newest=is_newest)):
        builder.attachment(content)


def _has_one_text(record: Record) -> bool:
    """Whether all that is sent for a queued command is one string."""
    if not record.get("rendered"):
        return isinstance(record["attachment"].get("prompt"), str)
    contents = [as_dict(message).get("content") for message in as_list(record["rendered"])]
    return len(contents) == 1 and isinstance(contents[0], str)


def _add_queued_notification(builder: Builder, index: int, record: Record) -> None:
    """Add a notification that came mid-turn. Where it is recorded as sent, that is sent again."""
    with builder.cell((index,), is_bulk=True):
        if not record.get("rendered"):
            path: JsonPath = (index, "attachment", "prompt")
            builder.message("system", record["attachment"]["prompt"], "attachment", path)
            return
        path = (index, "rendered", 0, "content")
        for block in rendered_content(record):
            block_id = len(builder.blocks)
            builder.message("system", block["text"], "attachment", path)
            if block_id in builder.slots:
                builder.slots[block_id] = Slot(path, partial(_replace_within, block["text"]))


def _replace_within(old_text: str, wrapped: str, new_text: Content) -> str:
    return wrapped.replace(old_text, as_str(new_text), 1)


def _add_queued_prompt(builder: Builder, index: int, record: Record) -> None:
    """Add a prompt that was typed mid-turn. Only its pictures can fold."""
    start = len(builder.blocks)
    path = (index, "attachment", "prompt")
    prompt = record["attachment"].get("prompt")
    rendered = rendered_content(record)
    if not rendered:
        builder.content(path, "user", prompt)
        for block in builder.blocks[start:]:
            builder.amend(block.id, block.id + 1, foldable=block.foldable and block.bulk)
        return
    with builder.cell(None):
        builder.content(path, "user", prompt)
        # The prompt is the user's message. Only the sentences around it are the client's.
        frame = "\n".join(as_str(block.get("text")) for block in rendered)
        for block in builder.blocks[start:]:
            frame = frame.replace(block.text, "", 1)
        builder.attachment(frame)


def _start_of_last_response(nodes: list[Node], records: list[Record]) -> int:
    """The index of the first record of the model's last response, or 0 if there is none."""
    for index in reversed(range(len(nodes))):
        node, record = nodes[index], records[index]
        if node.type != "assistant" or record.get("isApiErrorMessage"):
            continue
        # A hook's rebuilt copy of a response is marked as synthetic too.
        if _is_synthetic(record) and not node.calls and record.get("rowSource") != "hook":
            continue
        if not node.response:
            return index
        responses = [each.response for each in nodes]
        return responses.index(node.response)
    return 0


def _end_of_stripped_thinking(records: list[Record]) -> int:
    """The index of the record before which no thinking is sent, since the API refused it."""
    for index in reversed(range(len(records))):
        attachment = as_dict(records[index].get("attachment"))
        if attachment.get("type") == "thinking_stripped" and attachment.get("scope") == "all":
            return index
    return 0


def _mark_unsent(builder: Builder, last_response: int, first_sent_thinking: int) -> None:
    """Mark what the client drops: stripped thinking, and a call or a result without the other."""
    called = set()
    answered = set()
    for block in builder.blocks:
        if block.call and block.kind == "input":
            called.add(block.call.id)
        elif block.call:
            answered.add(block.call.id)
    for block in builder.blocks:
        if block.call and block.kind == "input":
            # A call of the last response is sent, with a result that says it was interrupted.
            is_sent = block.call.id in answered or block.id >= last_response
        elif block.call:
            is_sent = block.call.id in called
        else:
            is_sent = block.kind != "thinking" or block.id >= first_sent_thinking
        if not is_sent:
            builder.amend(block.id, block.id + 1, token_limit=0)
