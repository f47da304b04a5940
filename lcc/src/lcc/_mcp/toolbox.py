"""What each of the MCP server's tools does, apart from the protocol."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click
import msgspec

from lcc._analysis.explain import explain
from lcc._core.clients import ToolReply
from lcc._core.errors import InputError
from lcc._core.jsontext import dump_json, to_json
from lcc._core.pages.overview import overview_of
from lcc._core.source import Session
from lcc._mcp import long_work
from lcc._mcp.definitions import TOOLS, USUALLY_EXPLAINED
from lcc._plugins.clients import calling_sessions, open_named
from lcc._plugins.reporters import render
from lcc._stash.carry_over import open_store
from lcc._stash.past_reports import latest_report_of, parse_report
from lcc._stash.scope import Scope, scope_of_session, scope_of_source
from lcc._stash.tools import Arguments, call_recall, call_search, page_of_text

if TYPE_CHECKING:
    from lcc._core.pages import Report
    from lcc._core.reports.passes import PassReport
    from lcc._core.result import Result
    from lcc._plugins.host import Host

_UNKNOWN_CALLER = Session("", "")
_FILTER_SPELLINGS = {"keep": "kept", "trim": "trimmed", "drop": "removed"}
"""Those of local-context-compiler."""


class LongCall(NamedTuple):
    """A call whose work may take long, and so belongs in a process that can be killed."""

    work: Callable[[Host], Any]
    reply: Callable[[Any], ToolReply]
    """Turns the result of the work into the reply, back in the server."""


class Toolbox:
    """One client's connection. Several of its sessions may call, and each has its own passes."""

    def __init__(self, host: Host, named_session: str = "") -> None:
        """`named_session` is a file or reference that the user has added to every search."""
        self.host = host
        self._named_session = named_session
        self._conversations: dict[Session, _Conversation] = {}

    @staticmethod
    def needs_roots(name: str, arguments: Arguments) -> bool:
        return name == "compact" and arguments.get("path") is not None

    def call(
        self,
        name: str,
        arguments: Arguments,
        meta: Mapping[str, object],
        roots: Sequence[Path] = (),
    ) -> ToolReply | LongCall:
        tools = {tool.name: tool for tool in TOOLS}
        if name not in tools:
            raise InputError(f"there is no tool named {name}")
        callers = calling_sessions(self.host, meta)
        caller = callers[0] if len(callers) == 1 else _UNKNOWN_CALLER
        if caller not in self._conversations:
            self._conversations[caller] = _Conversation(self.host, caller, self._named_session)
        answer = getattr(self._conversations[caller], name)
        if self.needs_roots(name, arguments):
            answer = partial(answer, roots=roots)
        reply: ToolReply | LongCall = answer(tools[name].check_arguments(arguments))
        return reply


class _Conversation:
    """The tools, as methods of their names, for one calling session."""

    def __init__(self, host: Host, caller: Session, named_session: str) -> None:
        self._host = host
        self._store = open_store(host)
        self._caller = caller
        self._named_session = named_session
        self._reports: list[PassReport] = []
        self._own_passes = Scope("this server's passes")

    def recall(self, given: Arguments) -> ToolReply:
        return call_recall(self._store, given, self._scopes)

    def search(self, given: Arguments) -> ToolReply:
        return call_search(self._store, given, self._scopes)

    def _scopes(self) -> list[Scope]:
        ids = []
        for report in reversed(self._reports):
            ids += [decision.id for decision in reversed(report.decisions) if decision.id]
        scopes = [scope_of_session(self._store, self._caller)]
        if self._named_session:
            scopes.append(scope_of_source(open_named(self._host, self._named_session)))
        return [replace(self._own_passes, ids=ids), *scopes]

    def compact(self, given: Arguments, roots: Sequence[Path] = ()) -> LongCall:
        if ("path" in given) == ("text" in given):
            raise InputError("compact needs the argument path or text, and not both")
        if "path" in given:
            return LongCall(partial(long_work.compact_file, given, roots), self._reply_with_text)
        return LongCall(partial(long_work.compact_text, given), self._reply_with_text)

    def compact_transcript(self, given: Arguments) -> LongCall:
        return LongCall(partial(long_work.compact_messages, given), self._reply_with_messages)

    def _reply_with_text(self, result: Result[PassReport]) -> ToolReply:
        self._reports.append(result.report)
        return ToolReply((result.text, to_json(self._brief(result.report))))

    def _reply_with_messages(self, result: Result[PassReport]) -> ToolReply:
        self._reports.append(result.report)
        reply = {"messages": msgspec.Raw(result.content.strip())}
        return ToolReply((dump_json(reply | {"report": self._brief(result.report)}).decode(),))

    def _brief(self, report: PassReport) -> dict[str, Any]:
        brief: dict[str, Any] = {
            "pass": len(self._reports),
            "provider": report.provider,
            "tokens_before": report.tokens_before,
            "tokens_after": report.tokens_after,
            "worth_it": report.worth_it,
        }
        notices = list(report.notices)
        if report.degraded:
            brief["degraded"] = True
            notices.insert(0, report.degradation_reason)
        if notices:
            brief["notices"] = notices
        return brief

    def explain(self, given: Arguments) -> ToolReply:
        asked = given.get("report", {"pass": len(self._reports)})
        if asked.get("pass") in range(1, len(self._reports) + 1):
            report = self._reports[int(asked["pass"]) - 1]
        elif "report" in given:
            report = parse_report(asked, "the argument report")
        else:
            report = latest_report_of(self._host, self._caller.id)
        if not (given.get("only") or given.get("id") or "limit" in given):
            more = "For more, call explain with an id, or with only: left, kept or protected."
            return ToolReply((overview_of(report, more=more),))
        only: str = given.get("only", "")
        limit = max(given.get("limit", USUALLY_EXPLAINED), 1)
        only = _FILTER_SPELLINGS.get(only, only)
        return self._show(explain(report, only, limit, given.get("id", "")))

    def inspect(self, given: Arguments) -> LongCall:
        return LongCall(partial(long_work.inspect_text, given), lambda text: ToolReply((text,)))

    def measure_session(self, given: Arguments) -> LongCall:
        return LongCall(partial(long_work.measure_sessions, given), self._show)

    def _show(self, report: Report) -> ToolReply:
        return page_of_text(click.unstyle(render(self._host, report, "terminal")))
