"""A compaction inside Claude Code: go as deep as needed, or hand over to the summary."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from lcc import LccError
from lcc.plugin import Outcome, Session, Source, dump_json, saving_line
from lcc_transcripts._shared.records import Record
from lcc_transcripts.claude import CLIENT
from lcc_transcripts.claude.folder import files_of_session
from lcc_transcripts.claude.hook_events import CompactEvent, CompactReply, encode
from lcc_transcripts.claude.hook_rows import CLIENT_FIELDS, OTHER_ATTACHMENTS, records_at
from lcc_transcripts.claude.start_hooks import StartHooks

if TYPE_CHECKING:
    from collections.abc import Iterable

    from lcc.plugin import Draft, Services, Transcript

_READER = "claude-hook"
_SHARE_OF_LIMIT = 0.5
"""After a pass, the context should fill no more than this share of what it may."""
_FIXED_TOKENS = 20_000
"""About what the system prompt and tools take, which no pass shrinks."""
_DEEPEST_TARGET = 0.9
_MAX_REPLY_BYTES = 4 * 1024**2 - 4096


def compact(services: Services, event: CompactEvent) -> CompactReply:
    if event.trigger == "precompute":
        return CompactReply(skip="lcc needs no head start")
    try:
        services = services.with_options(**event.options.pass_settings())
    except LccError as error:
        # With a bad option there is no pass, but the conversation is still stashed.
        services = services.with_options(**event.options.stash_settings())
        reply = _Compaction(services, event).give_up(str(error))
    else:
        reply = _Compaction(services, event).run()
    if reply.toast:
        reply.toast += _as_notes(services.take_notices())
    return reply


class _Compaction:
    def __init__(self, services: Services, event: CompactEvent) -> None:
        self._services = services
        self._event = event
        self._source = _source_of(event)
        self._transcript = services.read(self._source, _READER)
        self._session = _session_of(event)

    def run(self) -> CompactReply:
        try:
            return self._make_pass()
        except LccError as error:
            return self.give_up(f"the pass failed: {error}")

    def give_up(self, why: str) -> CompactReply:
        """Let the client summarise, or leave the context as it is if nothing needs the room.

        Before a summary the whole conversation is stashed, so that search and recall reach it.
        """
        if self._event.turn_end:
            self._services.record(Outcome.SKIPPED, self._session, why)
            return CompactReply(skip=f"lcc left the context as it is: {why}")
        toast = f"Claude summarises, because {why}."
        try:
            self._services.archive(self._transcript, self._session, why)
        except LccError as error:
            return CompactReply(toast=f"{toast} Nothing could be stashed: {error}")
        return CompactReply(toast=f"{toast} Search still reaches the conversation.")

    def _make_pass(self) -> CompactReply:
        start_hooks = StartHooks(self._session.path)
        attachments = _attachment_texts(self._transcript)
        draft = self._choose_draft(start_hooks.out_of_date(attachments))
        output, report = draft.preview()
        if not report.worth_it:
            draft.decline()
            return self.give_up(
                f"a pass frees only {report.reduction:.0%} (under {report.min_reduction:.0%})"
            )

        rows = json.loads(output)["messages"]
        reply = CompactReply(
            rows=[_for_client(row) for row in rows],
            start_output=start_hooks.instructions(attachments, _still_attached(rows)),
        )
        if len(encode(reply)) > _MAX_REPLY_BYTES:
            return self.give_up("the edits are over the 4 MiB that the client reads")
        draft.commit(self._session)
        saving = saving_line(report)
        reply.toast = f"Compacted with no summary: {saving}. What left can be recalled."
        reply.toast += _as_notes([report.degradation_reason, *report.notices])
        return reply

    def _choose_draft(self, repeated: list[str]) -> Draft:
        """The first draft that reaches the target, or else the deepest.

        The first takes only outputs that have no text attached. The second moves attached text
        to rows of its own. The third, if the user allows it, takes large inputs too.
        """
        models = self._models_whose_thinking_stays()
        source = self._source
        if repeated or models:
            source = _source_of(self._event, repeated=repeated, thinkingStays=models)
        draft = self._draft(source, inputs=False)
        if draft.reaches_target():
            return draft

        source = _source_of(self._event, carry=True, repeated=repeated, thinkingStays=models)
        deeper = self._draft(source, inputs=False)
        if deeper.candidate_count > draft.candidate_count:
            draft = deeper
        if draft.reaches_target() or not self._event.options.inputs_may_leave:
            return draft

        deepest = self._draft(source, inputs=True)
        if deepest.candidate_count > draft.candidate_count:
            return deepest
        return draft

    def _draft(self, source: Source, *, inputs: bool) -> Draft:
        share = max(self._services.target_share, _share_that_makes_room(self._event))
        goal = self._event.instructions or ""
        return self._services.draft(source, _READER, goal=goal, share=share, inputs=inputs)

    def _models_whose_thinking_stays(self) -> list[str]:
        models = set()
        for block_id in self._services.thinking_that_stays(self._transcript):
            models.add(self._transcript.blocks[block_id].model)
        return sorted(models)


def _source_of(event: CompactEvent, **for_reader: object) -> Source:
    """The event as the input that `hook_reader` describes."""
    fields = {
        "lcc_hook": 1,
        **for_reader,
        "session": event.session,
        "cwd": event.cwd,
        "model": event.model,
        "cacheSeconds": event.cache_seconds,
        "messages": event.messages,
        "api": event.api,
    }
    return Source(data=dump_json(fields))


def _session_of(event: CompactEvent) -> Session:
    """The session, with the file that will have the stubs. A subagent has a file of its own."""
    session_id = event.session or ""
    name = f"agent-{event.agent}" if event.agent else session_id
    path = next(files_of_session(name), None)
    return Session(CLIENT, session_id, path)


def _share_that_makes_room(event: CompactEvent) -> float:
    """The share that a pass must remove to leave enough room; 0 if that is unknown."""
    tokens = event.tokens or 0
    limit = event.window or 0
    # The client's count covers the main conversation only.
    if event.agent or not limit or tokens <= 2 * _FIXED_TOKENS:
        return 0
    if event.trigger == "auto":
        limit = min(limit, tokens)  # the client would compact again at this size
    share = (tokens - _SHARE_OF_LIMIT * limit) / (tokens - _FIXED_TOKENS)
    return round(min(share, _DEEPEST_TARGET), 2)


def _attachment_texts(transcript: Transcript) -> list[str]:
    return [block.text for block in transcript.blocks if block.kind == "attachment"]


def _still_attached(rows: list[Record]) -> list[str]:
    """The texts that are attached to the rows that the client keeps whole."""
    texts = []
    for row in rows:
        if "handle" in row:
            for block in records_at(row, OTHER_ATTACHMENTS):
                texts.append(block.get("text", ""))
    return texts


def _for_client(row: Record) -> Record | str:
    """A row's handle, or else the fields from which the client builds it."""
    if "handle" in row:
        return str(row["handle"])
    for result in records_at(row, "toolResults"):
        result.pop("recordFields", None)
    return {key: row[key] for key in CLIENT_FIELDS if key in row}


def _as_notes(notices: Iterable[str | None]) -> str:
    """The notices as sentences to append to a toast."""
    text = ""
    for notice in notices:
        if notice:
            text += f" Note: {notice}."
    return text
