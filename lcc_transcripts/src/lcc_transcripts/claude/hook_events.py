"""What `plugin/hooks/lcc.mjs` sends to `lcc hook EVENT`, and what it gets back.

The JSON has these fields in camel case.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, Literal, TypeVar

import msgspec

from lcc import InputError
from lcc.plugin import to_json

Row = str | dict[str, Any]
"""The handle of a row that stays, or the fields from which the client builds one."""
Request = Literal["summary", "undo"]
"""The forms of `/lcc` that change the history, which only a compaction can."""


class Options(msgspec.Struct, rename="camel", frozen=True):
    """The user's options, which `plugin/.claude-plugin/plugin.json` declares.

    They are checked where they are used, so that a bad one cannot keep a conversation from being
    stashed. The client reads them from no project's settings, so they are the user's own.
    """

    provider: Any = None
    rules_mode: Any = None
    stash: Any = None
    stash_inputs: Any = False
    min_reduction_ratio: Any = None
    preserve_recent_messages: Any = None
    turn_end_tokens: Any = -1
    keep_share: Any = None

    @property
    def inputs_may_leave(self) -> bool:
        return self.stash_inputs is True

    def stash_settings(self) -> dict[str, object]:
        """The settings of lcc that recall and search take from these options."""
        return _without_unset({"stash": self.stash})

    def pass_settings(self) -> dict[str, object]:
        """The settings of lcc that a pass takes from these options."""
        return _without_unset(
            {
                "inputs": self.inputs_may_leave,
                "keep_share": None if self.keep_share == -1 else self.keep_share,
                "provider": self.provider,
                "rules_mode": self.rules_mode,
                "stash": self.stash,
                "min_reduction": self.min_reduction_ratio,
                "preserve_recent": self.preserve_recent_messages,
            }
        )


def _without_unset(settings: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in settings.items() if value not in (None, "", "auto")}


class HookEvent(msgspec.Struct, rename="camel", kw_only=True):
    """What every event has."""

    options: Options = Options()


class ToolsEvent(HookEvent):
    """A session starts."""

    root: str = ""
    """The folder from which the client has loaded the plugin."""


class CallEvent(HookEvent):
    """The model has called `recall` or `search`."""

    session: str
    tool: str
    arguments: dict[str, Any]


class GuardEvent(HookEvent):
    """The model has called another tool, and the call mentions a stub."""

    session: str
    arguments: Any


class ContextEvent(HookEvent):
    """What the client says of its context. The event `due` has no more."""

    session: str | None = None
    occasion: Literal["turn_end", "mid_turn", "cold_cache"] | None = None
    """Why the plugin asks, or has started this compaction. `None` if it has not."""
    tokens: float | None = None
    """The size of the main conversation's last request, even in a subagent's event."""
    limit: float | None = None
    """The size at which the client compacts."""
    fixed: float | None = None
    """Its estimate of the system prompt and the tools."""
    requests: int | None = None
    """How many were made since the last compaction, if the plugin has seen them all."""


class CommandEvent(ContextEvent):
    """The user has typed `/lcc`."""

    words: str = ""
    """What follows the command."""
    columns: int = 80


class CompactEvent(ContextEvent):
    request: Request | None = None
    """What the user has asked of `/lcc`, if that has started this compaction."""
    agent: str | None = None
    """The id of the subagent, if it is a subagent's conversation."""
    trigger: str | None = None
    """`auto` if the client finds the context full, or the API has refused it."""
    refused_again: bool = False
    """The API has refused the very first request after a pass as too long."""
    instructions: str | None = None
    """What the user typed after /compact."""
    turn_end: bool | None = None
    """Only the plugin of 0.1.0 sends this."""
    # These are for `hook_reader`, which checks them.
    cwd: Any = None
    model: Any = None
    cache_seconds: Any = None
    messages: Any = None
    api: Any = None

    @property
    def is_from_old_plugin(self) -> bool:
        """Whether the session began before an upgrade, and applies only `rows` and `skip`."""
        return self.turn_end is not None


class Reply(msgspec.Struct, rename="camel", omit_defaults=True):
    """An answer. One with no fields lets the client go on as it would."""


class ToolEntry(msgspec.Struct, rename="camel"):
    name: str
    description: str
    input_schema: Mapping[str, Any]


class ToolsReply(Reply):
    tools: list[ToolEntry]
    notice: str = ""
    """For the user."""


class CallReply(Reply):
    text: str
    image: tuple[str, str] | None
    """Its media type, and its bytes in base64."""


class CallError(Reply):
    error: str


class GuardReply(Reply):
    deny: str = ""
    """Why the call must not run, in words for the model."""


class DueReply(Reply):
    compact: bool = False
    ask_again_at: float = 0
    """Within a turn, the size under which there is no need to ask while the cache is warm."""


class CommandReply(Reply):
    text: str = ""
    """For the user alone."""
    request: Request | None = None
    """Start a compaction, whose event has this and the `instructions`."""
    instructions: str = ""


class StartOutput(msgspec.Struct):
    """What to do with the output of SessionStart hooks, which the client runs again next."""

    drop: list[str]
    """Old outputs to take out, once for each copy."""
    add: list[str]
    """Texts to put in front of the new additional context."""
    kept: list[str]
    """The context has these, so a new output that repeats one is left out."""


class Summary(msgspec.Struct):
    """Have the client summarise only the oldest rows."""

    oldest: list[str]
    """Their handles."""
    prompts: list[Row]
    """The user's prompts among them."""
    newest: list[Row]
    """What follows the summary and those prompts."""


class CompactReply(Reply):
    """`rows` replace the history, `skip` leaves it, and with neither the client summarises."""

    rows: list[Row] | None = None
    summary: Summary | None = None
    start_output: StartOutput | None = None
    skip: str = ""
    toast: str = ""


_Event = TypeVar("_Event", bound=HookEvent)


def decode(data: bytes, event_type: type[_Event]) -> _Event:
    try:
        # A conversation may have lone surrogates, which msgspec's own parser refuses.
        return msgspec.convert(json.loads(data), event_type)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"this is not what the plugin sends ({error}); run `lcc setup claude` to update it"
        ) from error


def encode(reply: Reply) -> bytes:
    return to_json(msgspec.to_builtins(reply)).encode()
