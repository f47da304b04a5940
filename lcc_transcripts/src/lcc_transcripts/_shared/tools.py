"""What each client's tools do, and how it wraps their output."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from lcc.plugin import Block, Call, Lines, ToolKind, one_line
from lcc_transcripts._shared.records import Record, as_count, as_list, as_str, first_str

_TOOLS: dict[ToolKind, str] = {
    "read": "read read_file readfile notebookread view view_file view_image",
    "edit": "edit multiedit write notebookedit apply_patch write_file edit_file str_replace",
    "shell": "bash powershell shell shell_command exec_command exec local_shell container.exec "
    "write_stdin wait bashoutput run_command",
    "search": "grep glob ls websearch web_search grep_files list_dir search",
    "plan": "todowrite todoread tasklist exitplanmode update_plan",
    "skill": "skill",
    "question": "askuserquestion request_user_input",
    "recall": "recall",
}
_KIND_OF = {tool: kind for kind, tools in _TOOLS.items() for tool in tools.split()}
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path", "file", "filename")
_TARGET_KEYS = ("pattern", "query", "url", "skill", "id", "description", "subject", "prompt")
_COMMAND_CHARACTERS = 4000

_OWN_TOOL = re.compile(r"lcc(?:__|[.:/])(recall|search)$")
_SCRIPTED_COMMAND = re.compile(r"""\b(?:cmd|command)"?\s{0,9}:\s{0,9}(["'`])((?:\\.|(?!\1).)*+)""")
_PATCHED_FILE = re.compile(r"\*\*\* (?:Update|Add|Delete) File: ([^\n\\]+)")
_FILE_PRINTER = re.compile(
    r"(?:^|[;&\n])\s{0,9}(?:cat|sed -n|head|tail|nl|Get-Content) ([^;&|\n]*)"
)
_PRINTED_SPAN = re.compile(r"sed -n ['\"]?(\d{1,9}),(\d{1,9})p")
_SEARCHER = re.compile(r"\s*(?:rg|grep|find|ls|fd|git grep)\b")
_SKILL_FILE = re.compile(r"skills[/\\].{0,300}SKILL\.md$")

_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Exit code|Process |Original token|Total output|Script ).*\n){1,6}"
    r"Output:\n"
)
_FAILURE = re.compile(
    r"^(?:(?:Process exited with code|Exit code:?) -?[1-9]|Script failed|apply_patch verif)", re.M
)
_WRAPPED_FAILURE = re.compile(r'"metadata":\s?\{"exit_code":\s?-?[1-9]')
_REMINDER = "<system-reminder>"

_CLAUDE_START = re.compile(
    r"(?:Command [^\n]{0,200}?background[^\n]{0,80}?ID:|Monitor started \(task"
    r"|Async agent launched[^\n]*\nagentId:|Workflow launched[^\n]*?Task ID:) ([\w-]+)"
)
_CLAUDE_STOP = re.compile(r"Successfully (?:stopped task|killed shell): ")
_CLAUDE_TASK = re.compile(r"<task[-_]id>([\w-]+)</task[-_]id>")
_CLAUDE_END = re.compile(r"<status>(?:completed|failed|killed|stopped)</status>")
_CODEX_RUNNING = re.compile(r"^(?:Process|Script) running with (session|cell) ID (\S+)", re.M)
_CODEX_RUNNING_IN_SCRIPT = re.compile(r'"(session)_id":\s?(\d+),\s?"original_token_count"')
_CODEX_END = re.compile(
    r"^(?:Process exited|Script (?:completed|failed|terminated)|write_stdin failed: Unknown)", re.M
)
_SCRIPTED_POLL = re.compile(r'write_stdin\(\s{0,9}\{\s{0,9}"?session_id"?:\s{0,9}(\d+)')
_OPENING_CHARACTERS = 1000


def _command_of(arguments: Record, tool: str) -> str:
    given = arguments.get("command", arguments.get("cmd"))
    if words := [as_str(word) for word in as_list(given)]:
        return words[-1] if len(words) == 3 and words[1] in ("-lc", "-c") else " ".join(words)
    script = first_str(arguments, "command", "cmd", "input", "chars")
    if tool == "exec" and (found := _SCRIPTED_COMMAND.findall(script[:_COMMAND_CHARACTERS])):
        return "\n".join(command.replace('\\"', '"') for _, command in found)
    return script


def _printed_files(command: str) -> list[str]:
    operands = (found for found in _FILE_PRINTER.findall(command) if "<" not in found)
    words = (word.strip("'\"") for found in operands for word in found.split())
    return [word for word in words if ("." in word or "/" in word) and word[0] not in "-$2>"]


def _shell_use(command: str) -> tuple[ToolKind, list[str], Lines | None]:
    # A command that merely holds a stub, as in `echo`, is no recall.
    if ("lcc recall " in command or "lcc__recall(" in command) and "[removed: " not in command:
        return "recall", [], None
    paths = _printed_files(command)
    if len(paths) == 1 and not re.search(r"[;&\n>]|\| ?(?!sed -n|head| )", command.strip()):
        span = _PRINTED_SPAN.search(command)
        return "read", paths, (int(span[1]), int(span[2])) if span else None
    return "search" if _SEARCHER.match(command) else "shell", paths, None


def _absolute(paths: Iterable[str], folder: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(os.path.normpath(os.path.join(folder, path)) for path in paths))


def describe_call(call_id: str, tool: str, arguments: Record, cwd: str) -> Call:
    own = _OWN_TOOL.search(tool)
    kind = _KIND_OF.get(own[1] if own else tool.lower(), "other")
    path = first_str(arguments, *_PATH_KEYS)
    paths, span = [path] * bool(path and kind in ("read", "edit")), None
    target = path if paths else first_str(arguments, *_TARGET_KEYS) or path
    if kind == "read" and (arguments.get("offset") or arguments.get("limit")):
        first = as_count(arguments.get("offset")) or 1
        span = (first, first + (as_count(arguments.get("limit")) or 2000) - 1)
    if kind in ("shell", "edit") and not paths:
        patch = first_str(arguments, "input", "patch") or _command_of(arguments, tool)
        if paths := _PATCHED_FILE.findall(patch):
            kind, target = "edit", ", ".join(paths)
        elif kind == "shell":
            target = _command_of(arguments, tool)[:_COMMAND_CHARACTERS]
            kind, paths, span = _shell_use(target)
    if kind in ("read", "shell") and any(map(_SKILL_FILE.search, paths)):
        kind = "skill"
    folder = first_str(arguments, "workdir", "cwd") or cwd
    return Call(call_id, tool, kind, one_line(target, 200), _absolute(paths, folder), span)


def has_failed(text: str) -> bool:
    """Codex has no error flag, only what its wrapping says."""
    header = _HEADER.match(text)
    opening = header[0] if header else text[:40]
    return bool(_FAILURE.search(opening) or _WRAPPED_FAILURE.search(text[-100:]))


def body_of(text: str) -> tuple[int, int] | None:
    """Where the tool's own output lies between Codex's header and Claude Code's reminder."""
    start = header.end() if (header := _HEADER.match(text)) else 0
    end = len(text)
    if "</system-reminder>" in text[-25:] and (at := text.rfind("\n" + _REMINDER)) >= start:
        end = at
    return (start, end) if (start, end) != (0, len(text)) else None


def why_held(text: str) -> str:
    if text.startswith(("<persisted-output>", "[Old tool result content cleared]")):
        return "already removed by the client"
    if text.startswith(("The user doesn't want to", "User has answered your question")):
        return "the user's answer to a question"
    if (at := text.find(_REMINDER)) >= 0 and "user sent " in text[at:]:
        return "a prompt typed while the tool ran is part of it"
    return ""


class RunningTasks:
    """Follows background commands, agents and scripts from their start to their end.

    The model can reach one only by the id in a result, so that result stays while it runs.
    """

    def __init__(self) -> None:
        self._asked: dict[str, list[str]] = {}
        """For each call, the tasks that it asks about."""
        self._cells: dict[str, list[str]] = {}
        """For each script that went on running, the tasks that it asks about."""

    def note_call(self, call_id: str, arguments: Record) -> None:
        asked = []
        for kind in ("session", "cell"):
            if isinstance(arguments.get(f"{kind}_id"), str | int):
                asked.append(f"{kind} {arguments[f'{kind}_id']}")
        for number in _SCRIPTED_POLL.findall(first_str(arguments, "input", "code")):
            asked.append(f"session {number}")
        task = first_str(arguments, "task_id", "bash_id", "shell_id")
        if task:
            asked.append(task)
        self._asked[call_id] = asked

    def results(self, blocks: Iterable[Block]) -> set[int]:
        """The ids of the first and the latest block that name each task that has not ended."""
        naming: dict[str, list[int]] = {}
        for block in blocks:
            for task in self._ended_in(block):
                naming.pop(task, None)
            if block.kind == "output":
                for task in _running_in(block.text):
                    naming.setdefault(task, []).append(block.id)
                    if task.startswith("cell ") and block.call:
                        self._cells.setdefault(task, self._asked.get(block.call.id, []))
        kept: set[int] = set()
        for numbers in naming.values():
            kept.update((numbers[0], numbers[-1]))
        return kept

    def _ended_in(self, block: Block) -> list[str]:
        if block.role == "assistant":
            return []
        ended = []
        for notice in block.text.split("<task-notification>")[1:]:
            ended += _finished_tasks(notice)
        if not block.call:
            return ended
        opening = block.text[:_OPENING_CHARACTERS]
        asked = self._asked.get(block.call.id, [])
        if not asked:
            return ended
        if _CLAUDE_STOP.search(opening) or _CLAUDE_END.search(opening):
            return ended + asked
        header = _HEADER.match(opening)
        if _CODEX_END.search(header[0] if header else opening[:40]):
            ended += [task for task in asked if task.startswith("cell ")]
            if not opening.startswith("Script"):
                ended += asked
        if '"exit_code":' in opening:  # a script printed what `write_stdin` returned
            for task in asked:
                ended += [task, *self._cells.get(task, [])]
        return ended


def _finished_tasks(notice: str) -> list[str]:
    """The tasks that one of Claude Code's notifications reports as ended."""
    status = _CLAUDE_END.search(notice, 0, _OPENING_CHARACTERS)
    return _CLAUDE_TASK.findall(notice, 0, status.start()) if status else []


def _running_in(output: str) -> list[str]:
    """The tasks of which an output says that they are running."""
    opening = output[:_OPENING_CHARACTERS]
    header = _HEADER.match(opening)
    found = _CODEX_RUNNING.findall(header[0]) if header else []
    if not header or opening.startswith("Script"):
        found += _CODEX_RUNNING_IN_SCRIPT.findall(opening)
    tasks = [f"{kind} {number}" for kind, number in found]
    # A command that is moved to the background has this line after what it had printed.
    last_line = output[-_OPENING_CHARACTERS:].rstrip().rpartition("\n")[2]
    started = _CLAUDE_START.match(opening) or _CLAUDE_START.match(last_line)
    if started:
        tasks.append(started[1])
    return tasks
