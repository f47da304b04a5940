"""A compaction inside Claude Code: a pass, no change, or a summary, as the host judges."""

from __future__ import annotations

import json
from functools import cached_property
from typing import TYPE_CHECKING

from lcc import LccError
from lcc.plugin import Occasion, Session, Source, Verdict, dump_json
from lcc_transcripts._shared.records import Record
from lcc_transcripts.claude import CLIENT
from lcc_transcripts.claude.folder import files_of_session
from lcc_transcripts.claude.hook_document import Rows
from lcc_transcripts.claude.hook_events import CompactEvent, CompactReply, encode
from lcc_transcripts.claude.hook_log import notes_written_to_file, usage_in
from lcc_transcripts.claude.hook_rows import rows_for_client, text_of
from lcc_transcripts.claude.hook_summary import partial_summary
from lcc_transcripts.claude.hook_timing import live_context
from lcc_transcripts.claude.hook_undo import as_the_client_can_build
from lcc_transcripts.claude.start_hooks import StartHooks

if TYPE_CHECKING:
    from collections.abc import Iterable

    from lcc.plugin import Draft, LiveContext, Services, Transcript

_READER = "claude-hook"
_MAX_REPLY_BYTES = 4 * 1024**2 - 4096
_TOO_LARGE = "the edits are over the 4 MiB that the client reads"
_OLD_PLUGIN = "lcc was upgraded: restart Claude Code. If this note stays, run `lcc setup claude`."


def compact(services: Services, event: CompactEvent) -> CompactReply:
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
    if event.is_from_old_plugin:
        reply.toast = f"{_OLD_PLUGIN} {reply.toast}".strip()
    return reply


class _Compaction:
    def __init__(self, services: Services, event: CompactEvent) -> None:
        self._services = services
        self._event = event
        self._first_source = _source_of(_fields_of(event))
        self._transcript = services.read(self._first_source, _READER)
        self._context = _context_of(event)
        self._usage = usage_in(self._context.session.path, self._transcript)

    def run(self) -> CompactReply:
        if self._event.request == "summary":
            return self._summarise_all()
        if self._event.refused_again:
            return self.give_up("the API found the context too long even after a pass")
        if self._event.request == "undo":
            try:
                return self._undo()
            except LccError as error:
                return self.give_up(str(error))
        try:
            return self._make_pass()
        except LccError as error:
            return self.give_up(f"the pass failed: {error}")

    def _summarise_all(self) -> CompactReply:
        try:
            self._services.archive(self._transcript, self._context, "the user asked for it")
        except LccError as error:
            return CompactReply(skip=f"lcc left the session as it is, unable to stash it: {error}")
        return CompactReply(toast="The conversation is stashed, so search and recall reach it.")

    def _make_pass(self) -> CompactReply:
        goal = self._event.instructions or ""
        source = self._source()
        draft = self._services.draft(source, _READER, self._context, goal=goal, usage=self._usage)
        if draft.verdict is not Verdict.PASS:
            draft.decline()
            return self._without_a_pass(draft)

        reply = self._reply_with(json.loads(draft.output)["messages"])
        if len(encode(reply)) > _MAX_REPLY_BYTES:
            return self.give_up(_TOO_LARGE)
        draft.commit()
        reply.toast = self._toast_of_pass(draft)
        return reply

    def _undo(self) -> CompactReply:
        undo = self._services.undo(self._source(), _READER, self._context)
        reply = self._reply_with(as_the_client_can_build(json.loads(undo.output)["messages"]))
        if len(encode(reply)) > _MAX_REPLY_BYTES:
            return self.give_up(_TOO_LARGE)
        undo.commit()
        reply.toast = f"Took back the last pass: about {undo.size_after:,.0f} tokens now."
        return reply

    @cached_property
    def _start_hooks(self) -> StartHooks:
        return StartHooks(self._context.session.path)

    def _source(self) -> Source:
        repeated = []
        if not self._event.is_from_old_plugin:  # it would not add their lasting parts again
            repeated = self._start_hooks.out_of_date(_attachment_texts(self._transcript))
        learned = self._learned_fields(repeated)
        if not any(learned.values()):
            return self._first_source  # which the host need not read again
        return _source_of(_fields_of(self._event) | learned)

    def _learned_fields(self, repeated: list[str]) -> Record:
        """What the reader needs beside the event, to tell which rows may change."""
        staying = self._services.thinking_that_stays(self._transcript)
        return {
            "repeated": repeated,
            "thinkingStays": sorted({self._transcript.blocks[each].model for each in staying}),
            "fileNotes": notes_written_to_file(self._context.session.path),
        }

    def _reply_with(self, rows: list[Record]) -> CompactReply:
        attachments = _attachment_texts(self._transcript)
        still_attached = [text_of(row) for row in rows if row.get("attached")]
        return CompactReply(
            rows=rows_for_client(rows),
            start_output=self._start_hooks.instructions(attachments, still_attached),
        )

    def _toast_of_pass(self, draft: Draft) -> str:
        opening = "Compacted a subagent" if self._event.agent else "Compacted"
        if self._context.occasion is Occasion.COLD_CACHE:
            opening = "Cache expired. Compacted"
        saved = 1 - draft.size_after / draft.size_before
        return (
            f"{opening} with no summary: about {draft.size_before:,.0f} → {draft.size_after:,.0f} "
            f"tokens, {saved:.0%} saved. What left can be recalled."
        ) + _as_notes([draft.report.degradation_reason, *draft.report.notices])

    def _without_a_pass(self, draft: Draft) -> CompactReply:
        if draft.verdict is Verdict.SUMMARISE:
            return self.give_up(
                f"a pass cannot make room (about {draft.size_after:,.0f} tokens would stay)"
            )
        freed = max(1 - draft.size_after / max(draft.size_before, 1), 0)
        reply = CompactReply(
            skip=f"lcc left the session as it is: it is lean, and a pass frees only {freed:.0%}."
        )
        if self._context.occasion is Occasion.REQUEST:
            reply.toast = reply.skip
        return reply

    def give_up(self, why: str) -> CompactReply:
        """Let the client summarise, or leave the context as it is if lcc itself began this.

        Before a summary the whole conversation is stashed, so that search and recall reach it.
        """
        if self._event.request or self._context.occasion not in (Occasion.REQUEST, Occasion.FULL):
            self._services.record_failure(self._context, why)
            return CompactReply(skip=f"lcc left the session as it is: {why}")
        document = Rows(_fields_of(self._event) | self._learned_fields([]))
        plan = self._services.plan_summary(document.transcript, self._context, self._usage)
        outcome = "Your prompts stay, and search reaches the rest."
        try:
            self._services.archive(self._transcript, self._context, why)
        except LccError as error:
            outcome = f"Nothing could be stashed: {error}"
            plan = plan._replace(note="")
        reply = CompactReply(summary=partial_summary(document, plan))
        if self._event.is_from_old_plugin or len(encode(reply)) > _MAX_REPLY_BYTES:
            return CompactReply(toast=f"Claude summarises, because {why}.")
        reply.toast = f"Claude summarises the oldest turns, because {why}. {outcome}"
        return reply


def _fields_of(event: CompactEvent) -> Record:
    """The event as the input that `hook_reader` describes."""
    return {
        "lcc_hook": 1,
        "session": event.session,
        "cwd": event.cwd,
        "model": event.model,
        "cacheSeconds": event.cache_seconds,
        "messages": event.messages,
        "api": event.api,
    }


def _source_of(fields: Record) -> Source:
    return Source(data=dump_json(fields))


def _context_of(event: CompactEvent) -> LiveContext:
    """The context, with the file that will have the stubs. A subagent has a file of its own."""
    context = live_context(event, Occasion.FULL if event.trigger == "auto" else Occasion.REQUEST)
    name = f"agent-{event.agent}" if event.agent else context.session.id
    path = next(files_of_session(name), None)
    context = context._replace(session=Session(CLIENT, context.session.id, path))
    if event.agent:
        return context._replace(tokens=0, is_subagent=True)
    return context


def _attachment_texts(transcript: Transcript) -> list[str]:
    return [block.text for block in transcript.blocks if block.kind == "attachment"]


def _as_notes(notices: Iterable[str | None]) -> str:
    """The notices as sentences to append to a toast."""
    text = ""
    for notice in notices:
        if notice:
            text += f" Note: {notice}."
    return text
