"""The state that Claude Code rebuilds from a session's records, and what a pass must keep for it.

Beside each result the client stores a record of its own (`toolUseResult`), which is never sent.
On a resume it reads some of these records, and some inputs: a scheduled job is the record of
`CronCreate` together with its input. The tools that are listed here are known to leave no such
state, and every other one is taken to leave some.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from lcc.plugin import Call
from lcc_transcripts._shared.builder import Builder
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str, first_str

HAS_STATE = "the client rebuilds its state from it"

_SUBAGENT_TOOLS = ("Agent", "Task")
_STATELESS_TOOLS = frozenset(
    {
        *_SUBAGENT_TOOLS,
        "Bash",
        "PowerShell",
        "BashOutput",
        "TaskOutput",
        "GetTask",
        "Read",
        "NotebookRead",
        "Grep",
        "Glob",
        "LS",
        "LSP",
        "WebFetch",
        "WebSearch",
        "Write",
        "Edit",
        "MultiEdit",
        "NotebookEdit",
        "ListMcpResourcesTool",
        "ReadMcpResourceTool",
        "ReadMcpResourceDirTool",
        "CronList",
        "ListAgents",
        "SendMessage",
        "TaskCreate",  # the list of tasks has files of its own
        "TaskUpdate",
        "TaskList",
        "TaskGet",
        "TodoRead",
        "TodoWrite",  # only the newest list counts, and the host keeps that
    }
)
_TASK_FIELDS = frozenset({"backgroundTaskId", "isAsync", "resumedAgentId", "pin", "taskId"})
_STATE_FIELDS = _TASK_FIELDS | {"worktreePath", "artifactRead"}
"""With one of these in its record, even a listed tool has left state."""

_LISTINGS = (
    "The following deferred tools are now available",
    "# MCP Server Instructions",
    "Available agent types",
)
_ANNOUNCEMENTS = (
    "# Environment",
    "You are powered by",
    "Today's date",
    "The date has changed",
    "The following deferred tools",
    "The following skills",
    "The following MCP servers",
    "New agent types",
    "Codebase and user instructions",
    "Contents of ",
    "Attribution for git commits",
    "Base directory for this skill",
    "Plan mode ",
    "A plan file exists",
    "## Re-entering Plan Mode",
    "## Exited ",
    "## Auto Mode",
)


def is_stateless(tool: str, record_fields: Iterable[str] = ()) -> bool:
    """Whether the client needs neither the input of a call nor its record, with these fields."""
    # The `taskId` of this tool is a place in the list of tasks, and nothing that runs.
    if tool != "TaskUpdate" and not _STATE_FIELDS.isdisjoint(record_fields):
        return False
    return tool in _STATELESS_TOOLS or tool.startswith("mcp__")


def is_stateless_once_ended(tool: str, record_fields: Iterable[str]) -> bool:
    """Whether the client needs nothing of a call once the task that it started has ended."""
    return is_stateless(tool, set(record_fields) - _TASK_FIELDS)


def task_started_by(record: Record) -> str:
    """Return the id of the background task that a result's own record names, if there is one."""
    if record.get("isAsync"):
        return as_str(record.get("agentId"))
    return first_str(record, "backgroundTaskId", "resumedAgentId", "taskId")


def unwrapped(text: str) -> str:
    """An injected text without the tags that the client puts around it."""
    return text.strip().removeprefix("<system-reminder>").removesuffix("</system-reminder>").strip()


def is_listing(text: str) -> bool:
    """Whether the client adds an injected text again as soon as the history lacks it."""
    return unwrapped(text).startswith(_LISTINGS)


def is_announcement(text: str) -> bool:
    """Whether the client remembers an injected text by its attachment.

    If only the words were kept, it would announce the same again. After a summary these texts
    also mark the row that has its list of scheduled jobs, which no request shows.
    """
    return unwrapped(text).startswith(_ANNOUNCEMENTS) or "<task-notification>" in text


def protect_inputs(builder: Builder) -> None:
    """Protect the inputs that the client reads again, or a job would fire with a stub as prompt."""
    for block in builder.blocks:
        if block.kind != "input" or not block.call:
            continue
        if not is_stateless(block.call.tool):
            builder.amend(block.id, block.id + 1, held=block.held or HAS_STATE, foldable=False)
        elif block.call.tool in _SUBAGENT_TOOLS and any(
            each.name == "name" for each in block.arguments
        ):
            # Only by this call does the client know the subagent under its name.
            builder.amend(block.id, block.id + 1, foldable=False)


def protect_unseen_results(builder: Builder, last_response: int) -> None:
    """Protect the results from the block `last_response` on. They may lie between its calls."""
    for block in builder.blocks[last_response:]:
        if block.kind == "output" and not block.held:
            builder.amend(block.id, block.id + 1, held="the model has not seen it yet")


def drop_repeated_output(record: Record, calls: Mapping[str, Call]) -> None:
    """Take `toolUseResult` off an edited record of a session file, unless it has state.

    That of a read must go, or the client would answer a second read with "file unchanged".
    """
    fields = as_dict(record.get("toolUseResult"))
    for block in map(as_dict, as_list(record["message"]["content"])):
        call = calls.get(as_str(block.get("tool_use_id")))
        if call is None:
            continue
        # A subagent's record is the only link from the call to the subagent's own file.
        if call.tool in _SUBAGENT_TOOLS or not is_stateless(call.tool, fields):
            return
    record.pop("toolUseResult", None)
