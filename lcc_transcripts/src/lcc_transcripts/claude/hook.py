"""Answer the events of the plugin's JavaScript, which leaves every decision to this side."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from lcc import LccError
from lcc_transcripts._shared.guard import reason_to_deny
from lcc_transcripts.claude.hook_events import (
    CallError,
    CallEvent,
    CallReply,
    CommandEvent,
    CompactEvent,
    ContextEvent,
    GuardEvent,
    GuardReply,
    Reply,
    ToolEntry,
    ToolsEvent,
    ToolsReply,
    decode,
    encode,
)

if TYPE_CHECKING:
    from lcc.plugin import Services


def answer(services: Services, name: str, data: bytes) -> bytes:
    """The reply to the event of this name. The user waits for each, so imports are few."""
    reply: Reply
    if name == "tools":
        reply = _list_tools(services, decode(data, ToolsEvent))
    elif name == "call":
        reply = _call_tool(services, decode(data, CallEvent))
    elif name == "guard":
        reply = _guard_call(services, decode(data, GuardEvent))
    elif name == "due":
        from lcc_transcripts.claude.hook_timing import is_pass_due

        reply = is_pass_due(services, decode(data, ContextEvent))
    elif name == "command":
        from lcc_transcripts.claude.hook_command import run_command

        reply = run_command(services, decode(data, CommandEvent))
    else:
        from lcc_transcripts.claude.hook_pass import compact

        reply = compact(services, decode(data, CompactEvent))
    return encode(reply)


def _list_tools(services: Services, event: ToolsEvent) -> ToolsReply:
    from lcc_transcripts.claude.plugin_files import follow_upgrade

    # The tools must be there even with a bad option. A call will say what is wrong.
    with suppress(LccError):
        services = services.with_options(**event.options.stash_settings())
    entries = []
    for tool in services.start_session():
        entries.append(ToolEntry(tool.name, tool.description, dict(tool.schema)))
    return ToolsReply(entries, follow_upgrade(services, event.root))


def _call_tool(services: Services, event: CallEvent) -> CallReply | CallError:
    try:
        services = services.with_options(**event.options.stash_settings())
        reply = services.call_tool(event.tool, event.arguments, event.session)
    except LccError as error:
        return CallError(str(error))
    return CallReply("".join(reply.texts), reply.image)


def _guard_call(services: Services, event: GuardEvent) -> GuardReply:
    """Refuse a call with a stub in place of content, which would end up in a file."""
    services = services.with_options(**event.options.stash_settings())
    inputs_leave = event.options.inputs_may_leave
    return GuardReply(
        reason_to_deny(services, event.arguments, event.session, inputs_leave=inputs_leave)
    )
