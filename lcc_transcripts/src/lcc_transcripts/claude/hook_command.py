"""The command `/lcc`. Its answers are for the user alone, and go into no request."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lcc import LccError
from lcc.plugin import Occasion, overview_of, printable
from lcc_transcripts.claude.folder import files_of_session
from lcc_transcripts.claude.hook_events import CommandEvent, CommandReply
from lcc_transcripts.claude.hook_log import calls_of_own_tools
from lcc_transcripts.claude.hook_timing import live_context

if TYPE_CHECKING:
    from lcc.plugin import LiveContext, Progress, Services

_USAGE = """\
Usage
/lcc                 The size, the passes so far, and the next one
/lcc pin PATH|ID     Keep a file or an output through every pass
/lcc unpin PATH|ID   Let it leave again
/lcc undo            Take back the last pass
/lcc explain         What the last pass took out, and why
/lcc summary [TEXT]  Stash everything, then have Claude summarise"""
_MOST_NAMES = 3
_MARGIN = 7
"""The columns by which the client indents an answer, and a few to spare."""
_NARROWEST = 40
_WIDEST = 100


def run_command(services: Services, event: CommandEvent) -> CommandReply:
    try:
        reply = _run(services.with_options(**event.options.pass_settings()), event)
    except LccError as error:
        why = str(error)
        reply = CommandReply(f"{why[:1].upper()}{why[1:]}.")
    reply.text = "\n".join(map(printable, reply.text.split("\n")))
    return reply


def _run(services: Services, event: CommandEvent) -> CommandReply:
    form, _, rest = event.words.strip().partition(" ")
    rest = rest.strip()
    context = live_context(event, Occasion.TURN_END)
    session = replace(context.session, path=next(files_of_session(context.session.id), None))
    context = context._replace(session=session)

    if form in ("", "status") and not rest:
        return CommandReply(_status(services, event, context))
    if form == "pin" and not rest:
        pins = services.progress(context).pins
        return CommandReply(f"Pinned: {', '.join(pins)}" if pins else "Nothing is pinned.")
    if form == "pin":
        return CommandReply(services.pin(session, rest.strip("\"'`")))
    if form == "unpin" and rest:
        return CommandReply(services.unpin(session, rest.strip("\"'`")))
    if form == "explain" and not rest:
        width = min(max(event.columns - _MARGIN, _NARROWEST), _WIDEST)
        more = "Sizes are without the system prompt. More: `lcc explain ID` in a shell."
        return CommandReply(overview_of(services.last_report(session.id), width=width, more=more))
    if form == "undo" and not rest:
        services.check_undo(context)
        return CommandReply("Taking back the last pass, by way of /compact.", "undo")
    if form == "summary":
        return CommandReply("Asking Claude for its summary.", "summary", rest)
    return CommandReply(_USAGE)


def _status(services: Services, event: CommandEvent, context: LiveContext) -> str:
    progress = services.progress(context)
    rows = {"Passes": _passes(progress)}
    if progress.passes:
        before, after = progress.passes[-1]
        rows["Last"] = f"{before:,} → {after:,} tokens"
    rows["Recalled"] = _recalls(context.session.path)
    if progress.pins:
        rows["Pinned"] = _some_of(progress.pins[::-1])
    if event.options.turn_end_tokens == 0:
        rows["Next"] = "when the context is full, or on /compact"
    elif progress.tokens >= progress.due_at:
        rows["Next"] = "soon"
    else:
        rows["Next"] = f"at about {progress.due_at:,.0f} tokens, or once the cache has expired"
    lines = [_size(progress.tokens, context)]
    for label, text in rows.items():
        lines.append(f"{label:<10}{text}")
    lines.append("For the other forms: /lcc help")
    return "\n".join(lines)


def _size(tokens: float, context: LiveContext) -> str:
    if not tokens:
        return "The context's size is known after the next response."
    text = f"The context has {'' if context.tokens else 'about '}{tokens:,.0f} tokens"
    if context.limit:
        text += f", {tokens / context.limit:.0%} of {context.limit:,.0f}"
    return f"{text}."


def _passes(progress: Progress) -> str:
    text = "none"
    if progress.passes:
        freed = sum(before - after for before, after in progress.passes)
        text = f"{len(progress.passes)}, which freed about {freed:,} tokens"
    if progress.subagent_passes:
        text += f"; {progress.subagent_passes} in subagents"
    if progress.summaries:
        text += f"; summarised {_times(progress.summaries)}"
    return text


def _recalls(session_file: Path | None) -> str:
    counts: Counter[str] = Counter()
    searches = 0
    for tool, arguments in reversed(calls_of_own_tools(session_file)):
        if tool == "recall":
            counts[str(arguments.get("id") or arguments.get("path"))] += 1
        else:
            searches += 1
    names = []
    for name, count in counts.most_common():
        names.append(f"{name} ({_times(count)})" if count > 1 else name)
    text = _some_of(names) or "nothing"
    if searches:
        text += f"; searched {_times(searches)}"
    return text


def _some_of(names: Sequence[str]) -> str:
    text = ", ".join(names[:_MOST_NAMES])
    if len(names) > _MOST_NAMES:
        text += f" and {len(names) - _MOST_NAMES} more"
    return text


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")
