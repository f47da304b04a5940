"""What each of the MCP server's tools does, apart from the protocol."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from lcc._analysis.explain import explain
from lcc._analysis.measure import measure_for_a_model
from lcc._core.clients import ToolReply
from lcc._core.errors import InputError
from lcc._core.jsontext import dump_json, to_json
from lcc._core.pages.overview import overview_of
from lcc._core.pages.passes import saving_line
from lcc._core.source import Session, Source
from lcc._core.text import count_lines, encode
from lcc._mcp.definitions import OPTIONS, TOOLS, USUALLY_EXPLAINED
from lcc._pass.compact import compact
from lcc._plugins.clients import calling_sessions, open_named
from lcc._plugins.readers import UnknownFormatError
from lcc._plugins.reporters import render
from lcc._stash.carry_over import open_store
from lcc._stash.past_reports import latest_report_of, parse_report
from lcc._stash.scope import scope_of_session, scope_of_source
from lcc._stash.tools import Arguments, call_recall, call_search, page_of_text

if TYPE_CHECKING:
    from lcc._core.pages import Report
    from lcc._core.reports.passes import PassReport
    from lcc._core.result import Result
    from lcc._plugins.host import Host
    from lcc._plugins.readers import Mode

_UNKNOWN_CALLER = Session("", "")
_FILTER_SPELLINGS = {"keep": "kept", "trim": "trimmed", "drop": "removed"}
"""Those of local-context-compiler."""


class Toolbox:
    """One client's connection. Several of its sessions may call, and each has its own passes."""

    def __init__(self, host: Host, named_session: str = "") -> None:
        """`named_session` is a file or reference that the user has added to every search."""
        self._host = host
        self._named_session = named_session
        self._conversations: dict[Session, _Conversation] = {}

    def call(self, name: str, arguments: Arguments, meta: Mapping[str, object]) -> ToolReply:
        tools = {tool.name: tool for tool in TOOLS}
        if name not in tools:
            raise InputError(f"there is no tool named {name}")
        callers = calling_sessions(self._host, meta)
        caller = callers[0] if len(callers) == 1 else _UNKNOWN_CALLER
        if caller not in self._conversations:
            self._conversations[caller] = _Conversation(self._host, caller, self._named_session)
        answer = getattr(self._conversations[caller], name)
        reply: ToolReply = answer(tools[name].check_arguments(arguments))
        return reply


class _Conversation:
    """The tools, as methods of their names, for one calling session."""

    def __init__(self, host: Host, caller: Session, named_session: str) -> None:
        self._host = host
        self._store = open_store(host)
        self._caller = caller
        self._named_session = named_session
        self._reports: list[PassReport] = []

    def recall(self, given: Arguments) -> ToolReply:
        return call_recall(self._store, given)

    def search(self, given: Arguments) -> ToolReply:
        return call_search(self._store, given, self._scope)

    def _scope(self) -> list[str]:
        ids = []
        for report in reversed(self._reports):
            ids += [decision.id for decision in reversed(report.decisions) if decision.id]
        if self._named_session:
            ids += scope_of_source(self._store, open_named(self._host, self._named_session))
        return ids + scope_of_session(self._store, self._caller)

    def compact(self, given: Arguments) -> ToolReply:
        result = self._pass(encode(given["text"]), given, "blocks")
        return ToolReply((result.text, to_json(self._brief(result.report))))

    def compact_transcript(self, given: Arguments) -> ToolReply:
        result = self._pass(dump_json(_with_finite_json(given["messages"])), given, "tool-calls")
        reply = {"messages": msgspec.Raw(result.content.strip())}
        return ToolReply((dump_json(reply | {"report": self._brief(result.report)}).decode(),))

    def _pass(self, data: bytes, given: Arguments, mode: Mode) -> Result[PassReport]:
        # The model picks among providers, but consent stays what the user gave.
        host = self._host.with_options({name: given.get(name) for name in OPTIONS})
        source = Source(data=data, sealed=True)
        result = compact(host, source, "mcp", goal=given.get("question", ""), mode=mode)
        self._reports.append(result.report)
        return result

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

    def inspect(self, given: Arguments) -> ToolReply:
        text = given["text"]
        goal = given.get("question", "")
        host = replace(self._host, dry_run=True)
        source = Source(data=encode(text), sealed=True)
        try:
            report = compact(host, source, "mcp", goal=goal).report
        except UnknownFormatError:
            report = compact(host, source, "mcp", goal=goal, mode="blocks").report
        sentences = [
            f"{report.format}, {count_lines(text):,} lines, {len(text):,} characters.",
            f"A pass would give {saving_line(report)}.",
        ]
        sentences += [f"Note: {notice}." for notice in report.notices]
        return ToolReply((" ".join(sentences),))

    def measure_session(self, given: Arguments) -> ToolReply:
        path = Path(os.path.expanduser(given["path"])) if given.get("path") else None
        with_map = given.get("input_map", False)
        return self._show(measure_for_a_model(self._host, path, with_map=with_map))

    def _show(self, report: Report) -> ToolReply:
        return page_of_text(click.unstyle(render(self._host, report, "terminal")))


def _with_finite_json(value: Any) -> Any:
    """The SDK reads a number such as `1e400` as infinity, which JSON has no word for."""
    if isinstance(value, dict):
        return {key: _with_finite_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_finite_json(item) for item in value]
    if isinstance(value, float) and math.isinf(value):
        return msgspec.Raw(b"1e400" if value > 0 else b"-1e400")
    return value
