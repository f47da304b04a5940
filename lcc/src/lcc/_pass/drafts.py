"""A pass that a client plugin makes step by step, through `Services`."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from lcc._core.events import Event, Outcome
from lcc._core.model import Copy
from lcc._core.tokens.counter import TokenCounter
from lcc._pass.changes import Changes
from lcc._pass.commit import commit, keep_report, new_event
from lcc._pass.plan import Plan, make_plan, prepare_reading
from lcc._pass.preview import Preview, preview
from lcc._plugins.clients import find_session
from lcc._stash.resolve import resolve_stubs

if TYPE_CHECKING:
    from lcc._core.model import Transcript
    from lcc._core.reports.passes import PassReport
    from lcc._core.source import Session
    from lcc._plugins.readers import Reading
    from lcc._stash.store import Store


def _reference_of(store: Store, session: Session) -> str:
    """Where gc can look for a session's stubs, or an empty string.

    A session that its client does not list now would later be taken for a deleted one.
    """
    if session.path:
        return str(session.path.resolve())
    listed = find_session(store.host, session)
    return session.reference if listed and not listed.path else ""


def event_in(store: Store, session: Session, event: Event, project: str = "") -> Event:
    """Add to an event that it happened inside a running session."""
    reference = _reference_of(store, session)
    return event._replace(
        session=session.id,
        output_session=session.id,
        source=reference,
        output=reference,
        project=project,
    )


class HookDraft:
    """The `Draft` protocol. Each step is taken when it is first needed, and only once."""

    def __init__(self, store: Store, reading: Reading, goal: str) -> None:
        self._store = store
        self._reading = reading
        self._prepared = prepare_reading(store, reading, goal)

    @property
    def transcript(self) -> Transcript:
        return self._reading.transcript

    @property
    def candidate_count(self) -> int:
        return len(self._prepared.candidates)

    @cached_property
    def _plan(self) -> Plan:
        return make_plan(self._reading.host, self._reading, self._prepared)

    @cached_property
    def _preview(self) -> Preview:
        counter = TokenCounter(approximate_because="the hook does not load the vocabulary")
        return preview(self._plan, Copy(session=self.transcript.session), counter)

    def reaches_target(self) -> bool:
        return self._plan.selection.reached

    def preview(self) -> tuple[bytes, PassReport]:
        return self._preview.content, self._preview.report

    def commit(self, session: Session) -> PassReport:
        report = self._preview.report
        report.session = session.id
        event = new_event("hook", Outcome.COMPACTED, report)
        event = event_in(self._store, session, event, self.transcript.cwd)
        commit(self._store, event, self._plan.changes, report=report)
        return report

    def decline(self) -> None:
        keep_report(self._store, self._preview.report)


def archive(store: Store, transcript: Transcript, session: Session, why: str) -> None:
    """Stash every block of a context, with what its stubs stand for in their place."""
    stubbed = resolve_stubs(store, transcript).resolved
    changes = Changes()
    for block in transcript.blocks:
        content = stubbed[block.id].original if block.id in stubbed else block.content
        if content:
            # Under its own kind, an input would make `find_copied_stub` watch for its stub.
            changes.stash(block, content, kind="archive")
    event = event_in(store, session, new_event("hook", Outcome.SUMMARY), transcript.cwd)
    # No stub names these blobs, so gc must not take them for tracked.
    commit(store, event._replace(output="", detail=why), changes)
