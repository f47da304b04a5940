"""The table of tools: tell from a call's name and arguments what it does, and to which files."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from lcc.plugin import Argument, Call, Lines, ToolKind, one_line
from lcc_transcripts._shared.records import Record, as_count, as_list, as_str, first_str

_TOOLS_OF_KIND: dict[ToolKind, str] = {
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
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path", "file", "filename")
_TARGET_KEYS = ("pattern", "query", "url", "skill", "id", "description", "subject", "prompt")
_CONTENT_KEYS = ("content", "file_text")
_OLD_KEYS = ("old_string", "oldString", "old_str", "oldText")
_NEW_KEYS = ("new_string", "newString", "new_str", "newText")
_COMMAND_CHARACTERS = 4000
_TARGET_CHARACTERS = 200
_DEFAULT_READ_LINES = 2000

_OWN_TOOL = re.compile(r"lcc(?:__|[.:/])(recall|search)$")
_SCRIPTED_COMMAND = re.compile(r"""\b(?:cmd|command)"?\s{0,9}:\s{0,9}(["'`])((?:\\.|(?!\1).)*+)""")
_PATCHED_FILE = re.compile(r"\*\*\* (?:Update|Add|Delete) File: ([^\n\\]+)")
_FILE_PRINTER = re.compile(
    r"(?:^|[;&\n])\s{0,9}(?:cat|sed -n|head|tail|nl|Get-Content) ([^;&|\n]*)"
)
_MORE_THAN_PRINTING = re.compile(r"[;&\n>]|\| ?(?!sed -n|head| )")
_PRINTED_LINES = re.compile(r"sed -n ['\"]?(\d{1,9}),(\d{1,9})p")
_SEARCHER = re.compile(r"\s*(?:rg|grep|find|ls|fd|git grep)\b")
_SKILL_FILE = re.compile(r"skills[/\\].{0,300}SKILL\.md$")


def _kinds_by_tool() -> dict[str, ToolKind]:
    kinds = {}
    for kind, tools in _TOOLS_OF_KIND.items():
        for tool in tools.split():
            kinds[tool] = kind
    return kinds


_KIND_OF_TOOL = _kinds_by_tool()


class _Action(NamedTuple):
    """What a call does. The fields are those of `Call`, before they are normalised."""

    kind: ToolKind
    target: str
    paths: list[str]
    span: Lines | None = None


def describe_call(
    call_id: str,
    tool: str,
    arguments: Record,
    cwd: str = "",
    tool_kinds: Mapping[str, ToolKind] | None = None,
) -> Call:
    """Describe a call: its kind, its target, and the files and lines that it reads or changes.

    `tool_kinds` gives the kinds of a client's own tools by name, and comes before the table.
    """
    action = _action_of(_kind_of(tool, tool_kinds), tool, arguments)
    kind = action.kind
    if kind in ("read", "shell") and any(map(_SKILL_FILE.search, action.paths)):
        kind = "skill"
    folder = first_str(arguments, "workdir", "cwd") or cwd
    paths = _absolute_paths(action.paths, folder)
    return Call(
        call_id, tool, kind, one_line(action.target, _TARGET_CHARACTERS), paths, action.span
    )


def describe_argument(name: str, text: str) -> Argument:
    line_count = text.count("\n") + 1
    if name in _CONTENT_KEYS:
        return Argument(name, line_count, "content")
    if name in _OLD_KEYS:
        return Argument(name, line_count, "old")
    return Argument(name, line_count, "new" if name in _NEW_KEYS else "")


def _kind_of(tool: str, tool_kinds: Mapping[str, ToolKind] | None) -> ToolKind:
    if tool_kinds and tool in tool_kinds:
        return tool_kinds[tool]
    own_tool = _OWN_TOOL.search(tool)
    if own_tool:
        return _KIND_OF_TOOL[own_tool[1]]
    return _KIND_OF_TOOL.get(tool.lower(), "other")


def _action_of(kind: ToolKind, tool: str, arguments: Record) -> _Action:
    path = first_str(arguments, *_PATH_KEYS)
    span = _requested_lines(arguments) if kind == "read" else None
    if path and kind in ("read", "edit"):
        return _Action(kind, path, [path], span)
    if kind in ("shell", "edit"):
        patch = first_str(arguments, "input", "patch") or _command_of(arguments, tool)
        patched = _PATCHED_FILE.findall(patch)
        if patched:
            return _Action("edit", ", ".join(patched), patched)
    if kind == "shell":
        return _shell_action(_command_of(arguments, tool)[:_COMMAND_CHARACTERS])
    return _Action(kind, first_str(arguments, *_TARGET_KEYS) or path, [], span)


def _requested_lines(arguments: Record) -> Lines | None:
    """The lines that a read asks for, or `None` for the whole file."""
    if not (arguments.get("offset") or arguments.get("limit")):
        return None
    first = as_count(arguments.get("offset")) or 1
    count = as_count(arguments.get("limit")) or _DEFAULT_READ_LINES
    return first, first + count - 1


def _command_of(arguments: Record, tool: str) -> str:
    """The shell command of a call, which may give it as words, as a text or inside a script."""
    given = as_list(arguments.get("command", arguments.get("cmd")))
    if given:
        words = list(map(as_str, given))
        if len(words) == 3 and words[1] in ("-lc", "-c"):  # as in `bash -lc COMMAND`
            return words[2]
        return " ".join(words)
    script = first_str(arguments, "command", "cmd", "input", "chars")
    commands = []
    if tool == "exec":
        for _quote, command in _SCRIPTED_COMMAND.findall(script[:_COMMAND_CHARACTERS]):
            commands.append(command.replace('\\"', '"'))
    if commands:
        return "\n".join(commands)
    return script


def _shell_action(command: str) -> _Action:
    """What a shell command does. One that only prints a file is a read, for example."""
    names_recall = "lcc recall " in command or "lcc__recall(" in command
    # A command that merely holds a stub, as in `echo`, is no recall.
    if names_recall and "[removed: " not in command:
        return _Action("recall", command, [])
    paths = _printed_files(command)
    if len(paths) == 1 and not _MORE_THAN_PRINTING.search(command.strip()):
        return _Action("read", command, paths, _printed_lines(command))
    if _SEARCHER.match(command):
        return _Action("search", command, paths)
    return _Action("shell", command, paths)


def _printed_files(command: str) -> list[str]:
    """The files that a command prints with `cat` or the like."""
    paths = []
    for operands in _FILE_PRINTER.findall(command):
        if "<" in operands:
            continue  # as in `cat > file <<EOF`, which writes
        for quoted in operands.split():
            word = quoted.strip("'\"")
            is_like_a_path = "." in word or "/" in word
            if is_like_a_path and not word.startswith(("-", "$", "2", ">")):
                paths.append(word)
    return paths


def _printed_lines(command: str) -> Lines | None:
    found = _PRINTED_LINES.search(command)
    if not found:
        return None
    return int(found[1]), int(found[2])


def _absolute_paths(paths: list[str], folder: str) -> tuple[str, ...]:
    """The paths as seen from `folder`, each once."""
    absolute = []
    for path in paths:
        absolute.append(os.path.normpath(os.path.join(folder, path)))
    return tuple(dict.fromkeys(absolute))
