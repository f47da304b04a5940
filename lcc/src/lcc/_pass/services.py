"""What the host does for a client plugin. The protocol `Services` says what each method does.

A hook runs for small things too, so each method imports only what it needs.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lcc._core.errors import InputError, LccError
from lcc._core.events import Outcome
from lcc._core.source import Session
from lcc._plugins.configuration import setting_variables
from lcc._plugins.host import Host
from lcc._stash import tools
from lcc._stash.carry_over import open_store

if TYPE_CHECKING:
    from lcc._core.clients import (
        Advice,
        Draft,
        LiveContext,
        Progress,
        SummaryPlan,
        ToolDefinition,
        ToolReply,
        Undo,
    )
    from lcc._core.model import Transcript, Usage
    from lcc._core.reports.passes import PassReport
    from lcc._core.source import Source
    from lcc._plugins.readers import Reading
    from lcc._stash.scope import Scope
    from lcc._stash.store import Store


class HostServices:
    def __init__(
        self, host: Host, options: Mapping[str, object] | None = None, client: str = ""
    ) -> None:
        """`options` are those with which the user built the host, and `client` is who is served."""
        self._host = host
        self._client = client
        self._options = dict(options or {})
        self._last_reading: Reading | None = None

    @cached_property
    def _store(self) -> Store:
        return open_store(self._host)

    @property
    def data_folder(self) -> Path:
        return self._host.settings.data_folder

    def with_options(self, **options: object) -> HostServices:
        merged = self._options | options
        return HostServices(self._host.for_same_user(merged), merged, self._client)

    def check_options(self) -> None:
        from lcc._plugins.providers import check_choice

        check_choice(self._host)

    def setting_variables(self) -> list[str]:
        return setting_variables()

    def executable(self) -> str:
        import shutil
        import sysconfig

        folders = [sysconfig.get_path("scripts")]
        started_as = Path(sys.argv[0]).absolute()
        if started_as.stem == "lcc":
            folders.append(str(started_as.parent))
        for folder in folders:
            found = shutil.which("lcc", path=folder)
            if found and Path(found).is_absolute():  # Windows also looks in the working folder
                return found
        raise LccError("cannot find the lcc executable of this installation; install lcc again")

    def take_notices(self) -> tuple[str, ...]:
        return self._host.take_notices()

    def start_session(self) -> list[ToolDefinition]:
        with suppress(LccError):  # the tools say what is wrong when they are called
            open_store(self._host)
        return [tools.RECALL.definition, tools.SEARCH.definition]

    def call_tool(self, name: str, arguments: Mapping[str, Any], session_id: str) -> ToolReply:
        def find_scopes() -> list[Scope]:
            from lcc._stash.scope import scope_of_session

            return [scope_of_session(self._store, Session(self._client, session_id))]

        if name == tools.RECALL.name:
            return tools.call_recall(self._store, arguments, find_scopes)
        if name != tools.SEARCH.name:
            raise InputError(f"there is no tool named {name}")
        return tools.call_search(self._store, arguments, find_scopes)

    def find_copied_stub(self, arguments: object, session_id: str, *, inputs_leave: bool) -> str:
        copied = tools.find_copied_note(self._store, arguments, session_id)
        if copied:
            return copied
        text = json.dumps(arguments, ensure_ascii=False)
        return tools.find_copied_stub(self._store, text, session_id, inputs_leave=inputs_leave)

    def _read(self, source: Source, reader: str) -> Reading:
        """Read a source, unless it is the one that was read last."""
        from lcc._plugins.readers import read_with

        last = self._last_reading
        if last and last.source is source and last.reader.name == reader:
            return last
        plugin = self._host.plugins.load("reader", reader)
        self._host.consent.check_unchosen(reader, plugin.info)
        self._last_reading = read_with(self._host, plugin, source, forced=False)
        if not self._last_reading:
            raise InputError(f"the reader '{reader}' does not know the format of {source.name}")
        return self._last_reading

    def read(self, source: Source, reader: str) -> Transcript:
        return self._read(source, reader).transcript

    def thinking_that_stays(self, transcript: Transcript) -> set[int]:
        from lcc._pass.thinking import thinking_edits

        staying = {block.id for block in transcript.blocks if block.kind == "thinking"}
        for edit in thinking_edits(transcript, self._host.settings):
            staying.remove(edit.block)
        return staying

    def advise(self, context: LiveContext) -> Advice:
        from lcc._pass.timing import advise

        return advise(self._store, context)

    def size_of(
        self, transcript: Transcript, context: LiveContext, usage: Sequence[Usage] = ()
    ) -> float:
        from lcc._pass.calibration import calibrated_gauge

        gauge = calibrated_gauge(self._host.settings, transcript, context, usage)
        return gauge.tokens(gauge.estimate(transcript.blocks))

    def draft(
        self,
        source: Source,
        reader: str,
        context: LiveContext,
        *,
        goal: str = "",
        usage: Sequence[Usage] = (),
    ) -> Draft:
        from lcc._pass.drafts import LiveDraft

        return LiveDraft(self._store, self._read(source, reader), context, goal, usage)

    def record_failure(self, context: LiveContext, why: str) -> None:
        from lcc._pass.timing import record_try

        record_try(self._store, context, Outcome.SKIPPED, why, context.tokens, context.tokens)

    def plan_summary(
        self, transcript: Transcript, context: LiveContext, usage: Sequence[Usage] = ()
    ) -> SummaryPlan:
        from lcc._pass.summary import plan_summary

        return plan_summary(self._host.settings, transcript, context, usage)

    def archive(self, transcript: Transcript, context: LiveContext, why: str) -> None:
        from lcc._pass.summary import archive

        archive(self._store, transcript, context, why)

    def progress(self, context: LiveContext) -> Progress:
        from lcc._pass.progress import progress

        return progress(self._store, context)

    def check_undo(self, context: LiveContext) -> None:
        from lcc._pass.undo import pass_to_undo

        pass_to_undo(self._store, context)

    def undo(self, source: Source, reader: str, context: LiveContext) -> Undo:
        from lcc._pass.undo import undo

        return undo(self._store, self._read(source, reader), context)

    def last_report(self, session_id: str) -> PassReport:
        from lcc._stash.past_reports import latest_report_of

        return latest_report_of(self._host, session_id)

    def pin(self, session: Session, name: str) -> str:
        from lcc._pass.pinning import pin
        from lcc._plugins.clients import open_session
        from lcc._plugins.readers import read

        reading = None
        if session.path:
            with suppress(InputError):  # a new session has nothing to read yet
                reading = read(self._host, open_session(self._host, session))
        return pin(self._store, session.id, name, reading)

    def unpin(self, session: Session, name: str) -> str:
        from lcc._pass.pinning import unpin

        return unpin(self._store, session.id, name)
