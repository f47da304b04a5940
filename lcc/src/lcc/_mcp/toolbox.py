"""The seven tools of the MCP server, apart from the protocol."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lcc._analysis.measure import measure_for_a_model
from lcc._core.errors import InputError
from lcc._core.jsontext import to_json
from lcc._core.pages.passes import FILTERS, explain, saving_line
from lcc._core.source import Source
from lcc._core.text import count_lines, encode
from lcc._pass.compact import compact
from lcc._plugins.host import Host
from lcc._plugins.readers import UnknownFormatError, source_at
from lcc._plugins.reporters import render
from lcc._stash.past_reports import latest_report, parse_report
from lcc._stash.scope import calling_sessions, scope_of_session, scope_of_source
from lcc._stash.tools import (
    RECALL,
    SEARCH,
    Arguments,
    Reply,
    Tool,
    call_recall,
    call_search,
    paged,
    parameter,
)

if TYPE_CHECKING:
    from lcc._core.reports.passes import PassReport
    from lcc._core.result import Result
    from lcc._plugins.readers import Mode

_GOAL = {"question": parameter("string", "What the work is about")}
_TUNING = {
    "provider": parameter("string", "Default: auto"),
    "reduce": parameter("number", "Share of tokens to remove (0.5)"),
    "max_tokens": parameter("integer", "Size to get under"),
}
_TRANSCRIPT_TUNING = {
    "rules_mode": parameter("string", enum=["lossless", "recoverable", "stashed"]),
    "preserve_recent": parameter("integer"),
    "min_reduction": parameter("number"),
}
_EXPLAINED = 30
_ORIGINAL_FILTERS = {"keep": "kept", "trim": "trimmed", "drop": "removed"}

TOOLS = (
    Tool(
        "compact",
        "Shorten a text without summarising: passages unrelated to the question become stubs "
        "that recall returns.",
        {"text": parameter("string")} | _GOAL | _TUNING,
        ("text",),
        read_only=False,
    ),
    Tool(
        "compact_transcript",
        "Shorten an Anthropic or OpenAI message array: messages stay exact, and old tool outputs "
        "become stubs that recall returns.",
        {"messages": parameter("array", items={"type": "object"})}
        | _GOAL
        | _TUNING
        | _TRANSCRIPT_TUNING,
        ("messages",),
        read_only=False,
    ),
    RECALL,
    SEARCH,
    Tool(
        "explain",
        "Say why each block stayed or went in this session's last compaction.",
        {
            "report": parameter("object", "Another pass's report"),
            "id": parameter("string", "Only the block with this stub id"),
            "only": parameter("string", ", ".join(FILTERS)),
            "limit": parameter("integer", f"How many blocks ({_EXPLAINED})"),
        },
    ),
    Tool(
        "inspect",
        "Count a text's or transcript's tokens, and what compaction would save. Stores nothing.",
        {"text": parameter("string")} | _GOAL,
        ("text",),
    ),
    Tool(
        "measure_session",
        "Measure what compaction would save on a session file or folder. Gives counts only.",
        {
            "path": parameter("string", "Default: all of the user's sessions"),
            "input_map": parameter("boolean", "Also show where billed input went"),
        },
    ),
)


class Toolbox:
    """One client's connection. Its own passes, and the thread that calls, are its session."""

    def __init__(self, host: Host, session_file: Path | None = None) -> None:
        self._host, self._session_file = host, session_file
        self._reports_by_thread: dict[str, list[PassReport]] = {}
        self._reports: list[PassReport] = []
        """Those of the thread that is calling."""

    def call(self, name: str, arguments: Arguments, thread: str = "") -> Reply:
        if not (tool := next((tool for tool in TOOLS if tool.name == name), None)):
            raise InputError(f"there is no tool named {name}")
        given = tool.checked(arguments)
        callers = calling_sessions()
        if not thread and len(callers) == 1:
            thread = callers[0]
        self._reports = self._reports_by_thread.setdefault(thread, [])
        if tool is RECALL:
            return call_recall(self._host, given)
        if tool is SEARCH:
            return call_search(self._host, given, lambda: self._scope(thread))
        if name == "explain":
            return self._explain(given, thread)
        reply: Reply = getattr(self, f"_{name}")(given)
        return reply

    def _scope(self, thread: str) -> list[str]:
        """By what each pass stashed: two arrays that open alike are still two sessions."""
        decisions = (d for report in reversed(self._reports) for d in reversed(report.decisions))
        ids = [decision.id for decision in decisions if decision.id]
        if self._session_file:
            ids += scope_of_source(self._host, source_at(self._session_file))
        return ids + scope_of_session(self._host, thread)

    def _pass(self, text: str, given: Arguments, mode: Mode) -> Result[PassReport]:
        # The model picks among providers, but the host's consent stays what the user gave.
        tuning = {name: given[name] for name in _TUNING | _TRANSCRIPT_TUNING if name in given}
        if "rules_mode" in tuning:
            tuning.setdefault("provider", "rules")
        if "reduce" in tuning:
            tuning.setdefault("max_tokens", 0)
        settings = replace(self._host.settings, **tuning)
        source, goal = Source(data=encode(text), sealed=True), given.get("question", "")
        result = compact(self._host, source, "mcp", goal=goal, mode=mode, settings=settings)
        self._reports.append(result.report)
        return result

    def _compact(self, given: Arguments) -> Reply:
        result = self._pass(given["text"], given, "blocks")
        return Reply((result.text, to_json(self._brief(result.report))))

    def _compact_transcript(self, given: Arguments) -> Reply:
        result = self._pass(to_json(given["messages"]), given, "tool-calls")
        return Reply(
            (to_json({"messages": result.messages, "report": self._brief(result.report)}),)
        )

    def _brief(self, report: PassReport) -> dict[str, Any]:
        names = ("provider", "tokens_before", "tokens_after", "worth_it")
        problems = [problem for problem in (report.degradation_reason, *report.notices) if problem]
        brief = {"pass": len(self._reports)} | {name: getattr(report, name) for name in names}
        brief |= {"degraded": True} if report.degraded else {}
        return brief | ({"notices": problems} if problems else {})

    def _explain(self, given: Arguments, thread: str) -> Reply:
        asked = given.get("report", {"pass": len(self._reports)})
        if asked.get("pass") in range(1, len(self._reports) + 1):
            report = self._reports[int(asked["pass"]) - 1]
        elif "report" in given:
            report = parse_report(asked, "the argument report")
        else:
            report = latest_report(self._host, thread or "-")
        only: str = given.get("only", "")
        limit = max(given.get("limit", _EXPLAINED), 1)
        shown = explain(report, _ORIGINAL_FILTERS.get(only, only), limit, given.get("id", ""))
        return paged(click.unstyle(render(self._host, shown, "terminal")))

    def _inspect(self, given: Arguments) -> Reply:
        text, goal = given["text"], given.get("question", "")
        host = Host(self._host.settings, self._host.named, dry_run=True)
        source = Source(data=encode(text), sealed=True)
        try:
            report = compact(host, source, "mcp", goal=goal).report
        except UnknownFormatError:
            report = compact(host, source, "mcp", goal=goal, mode="blocks").report
        size = f"{report.format}, {count_lines(text):,} lines, {len(text):,} characters."
        notes = "".join(f" Note: {notice}." for notice in report.notices)
        return Reply((f"{size} A pass would give {saving_line(report)}.{notes}",))

    def _measure_session(self, given: Arguments) -> Reply:
        path = Path(os.path.expanduser(given["path"])) if given.get("path") else None
        with_map = given.get("input_map", False)
        found = measure_for_a_model(self._host, path, with_map=with_map)
        return paged(click.unstyle(render(self._host, found, "terminal")))
