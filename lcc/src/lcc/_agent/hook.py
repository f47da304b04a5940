"""Answer the Claude Code plugin's module. It only adapts; every decision is made here."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from lcc._core.errors import InputError, LccError
from lcc._plugins.host import Host
from lcc._stash.ledger import Pass, new_pass
from lcc._stash.tools import RECALL, SEARCH, call_recall, call_search

Event = dict[str, Any]

TURN_END_SHARE, TURN_END_MOST = 0.7, 250_000
_TURN_END = "turn end"
_RETRY_GROWTH = 1.15
"""After a try at the end of a turn, the context must grow by this factor before the next."""
_SETTING_OF_OPTION = {
    "provider": "provider",
    "rulesMode": "rules_mode",
    "stash": "stash",
    "minReductionRatio": "min_reduction",
    "preserveRecentMessages": "preserve_recent",
}


def _host(options: Event, *wanted: str) -> Host:
    """The options are the user's own: the client reads them from no project's settings."""
    given: dict[str, Any] = {name: options.get(name) for name in wanted}
    flags = {_SETTING_OF_OPTION[k]: v for k, v in given.items() if v not in ("", "auto")}
    return Host.from_flags(forgiving=True, **flags)


def host_for_passes(options: Event) -> Host:
    return _host(options, *_SETTING_OF_OPTION)


def _tools(event: Event) -> Event:
    """List the tools. A session is starting, so also carry over a stash that is in the cache."""
    with suppress(LccError):
        _ = _host(event.get("options", {}), "stash").store
    specs = [
        {"name": tool.name, "description": tool.description, "inputSchema": tool.schema}
        for tool in (RECALL, SEARCH)
    ]
    return {"tools": specs}


def _call(event: Event) -> Event:
    def scope() -> list[str]:
        from lcc._stash.scope import scope_of_session

        return scope_of_session(host, event["session"])

    try:
        host, arguments = _host(event.get("options", {}), "stash"), event["arguments"]
        is_recall = event["tool"] == RECALL.name
        reply = call_recall(host, arguments) if is_recall else call_search(host, arguments, scope)
    except LccError as error:
        return {"error": str(error)}
    return {"text": "".join(reply.texts), "image": reply.image}


def _guard(event: Event) -> Event:
    """Models imitate a stubbed input, and would write the stub into a file."""
    from lcc._core.stubs import find_stubs

    stubs = find_stubs(json.dumps(event["arguments"], ensure_ascii=False), anywhere=True)
    ledger = _host(event.get("options", {}), "stash").store.ledger
    rows = [*ledger.lookup({stub.id for stub in stubs}), *ledger.of_session(event["session"])]
    # With no rows at all, the ledger may have been lost after inputs had left.
    cannot_tell = not rows and event.get("options", {}).get("stashInputs") is True
    if not (cannot_tell or any(row.kind == "input" for row, _ in rows)):
        return {}
    outputs = tuple(row.digest for row, _ in rows if row.kind != "input")
    inputs = tuple(row.digest for row, _ in rows if row.kind == "input")
    for stub in stubs:
        # Quoting the stub of an output is harmless. An id that names nothing is an imitation.
        quoted = any(digest.startswith(stub.id) for digest in outputs)
        if not quoted or any(digest.startswith(stub.id) for digest in inputs):
            return {
                "deny": "This call holds a stub in place of content, so it was not run. A stub "
                "only stands for text that was taken out of your context. Write the real "
                f"content; the recall tool with id {stub.id} returns it, if that id is real."
            }
    return {}


def _size_after_last_try(passes: list[Pass]) -> float:
    """The client's count at the last try at the end of a turn, less what that try saved."""
    left = 1.0
    for entry in passes:
        if entry.outcome.startswith("summary"):
            break
        if entry.via == _TURN_END:
            return entry.tokens_before * left
        # Going back in time, the last one seen is the try's own pass.
        done = entry.outcome == "compacted" and entry.tokens_before > 0
        left = entry.tokens_after / entry.tokens_before if done else 1
    return 0


def _turn_end(event: Event) -> Event:
    threshold, tokens = event["options"].get("turnEndTokens", -1), event.get("tokens") or 0
    if threshold < 0:
        threshold = min(TURN_END_SHARE * event["window"], TURN_END_MOST)
    if not threshold or tokens < threshold:
        return {}
    ledger, session = _host({}).store.ledger, event["session"]
    if tokens < _RETRY_GROWTH * _size_after_last_try(ledger.passes(session=session, limit=20)):
        return {}
    asked = new_pass(_TURN_END, "asked for a pass")
    ledger.record(asked._replace(session=session, tokens_before=tokens))
    return {"compact": True}


def _compact(event: Event) -> Event:
    from lcc._agent.hook_pass import compact_rows

    try:
        host, fault = host_for_passes(event["options"]), ""
    except LccError as error:
        host, fault = _host(event["options"], "stash"), str(error)
    reply = compact_rows(host, event, fault)
    if "toast" in reply:
        reply["toast"] += "".join(f" Note: {notice}." for notice in host.take_notices())
    return reply


def answer(name: str, data: bytes) -> Event:
    try:
        event = json.loads(data)
        if name == "compact":
            return _compact(event)
        return {"tools": _tools, "call": _call, "guard": _guard, "turn-end": _turn_end}[name](event)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"this is not what the plugin sends ({error!r}); run `lcc setup claude` to update it"
        ) from error
