"""Follow background commands, agents and scripts from their start to their end.

The model can reach such a task only by the id in a result, so that result stays while it runs.
Claude Code's tasks go by their bare ids here. Codex's are `session N` for a process and `cell N`
for a script.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from lcc.plugin import Block, parse_stub
from lcc_transcripts._shared.records import Record, first_str
from lcc_transcripts._shared.wrapping import CODEX_HEADER, status_text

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


class RunningTasks:
    def __init__(self) -> None:
        self._asked_by_call: dict[str, list[str]] = {}
        """For each call, the tasks that it asks about."""
        self._asked_by_script: dict[str, list[str]] = {}
        """For each script that went on running, the tasks that it asks about."""
        self._polled_by_call: dict[str, list[str]] = {}
        """Those of them of which the header of its result says whether they still run."""
        self.ends_of_started_tasks: set[int] = set()
        """The ids of the blocks that end a task whose start `blocks_to_protect` saw."""

    def note_call(self, call_id: str, arguments: Record) -> None:
        asked = []
        for kind in ("session", "cell"):
            number = arguments.get(f"{kind}_id")
            if isinstance(number, str | int):
                asked.append(f"{kind} {number}")
        self._polled_by_call[call_id] = list(asked)
        for number in _SCRIPTED_POLL.findall(first_str(arguments, "input", "code")):
            asked.append(f"session {number}")
        task = first_str(arguments, "task_id", "bash_id", "shell_id")
        if task:
            asked.append(task)
        self._asked_by_call[call_id] = asked

    def blocks_to_protect(self, blocks: Iterable[Block]) -> set[int]:
        """The ids of the first and the latest block that name each task that has not ended."""
        blocks_of_task: dict[str, list[int]] = {}
        stubbed_last_poll: dict[str, int] = {}
        last_result = None
        for block in blocks:
            for task in self._ended_in(block):
                if blocks_of_task.pop(task, None):
                    self.ends_of_started_tasks.add(block.id)
            if block.kind != "output":
                continue
            opens_result = block.part != last_result
            last_result = block.part
            if block.call and opens_result and parse_stub(block.text.partition("\n")[0]):
                for task in self._polled_by_call.get(block.call.id, ()):
                    stubbed_last_poll[task] = block.id
            for task in _running_in(block.text):
                stubbed_last_poll.pop(task, None)
                blocks_of_task.setdefault(task, []).append(block.id)
                if _is_script(task) and block.call:
                    asked = self._asked_by_call.get(block.call.id, [])
                    self._asked_by_script.setdefault(task, asked)
        # A last poll that said "running" was protected, so one that is now a stub told of the end.
        for task, block_id in stubbed_last_poll.items():
            if blocks_of_task.pop(task, None):
                self.ends_of_started_tasks.add(block_id)
        protected: set[int] = set()
        for block_ids in blocks_of_task.values():
            protected.add(block_ids[0])
            protected.add(block_ids[-1])
        return protected

    def _ended_in(self, block: Block) -> list[str]:
        """The tasks of which a block says that they have ended."""
        if block.role == "assistant":
            return []
        ended = ended_in_notifications(block.text)
        if block.call:
            asked = self._asked_by_call.get(block.call.id)
            if asked:
                ended += self._ended_in_answer(block.text[:_OPENING_CHARACTERS], asked)
        return ended

    def _ended_in_answer(self, opening: str, asked: list[str]) -> list[str]:
        """The tasks that have ended, by the result of a call that `asked` about some."""
        if _CLAUDE_STOP.search(opening) or _CLAUDE_END.search(opening):
            return asked
        ended: list[str] = []
        if _CODEX_END.search(status_text(opening)):
            if opening.startswith("Script"):
                ended += filter(_is_script, asked)  # the processes that it polled may run on
            else:
                ended += asked
        if '"exit_code":' in opening:  # a script printed what `write_stdin` returned
            for task in asked:
                ended.append(task)
                ended += self._asked_by_script.get(task, [])
        return ended


def _is_script(task: str) -> bool:
    return task.startswith("cell ")


def ended_in_notifications(text: str) -> list[str]:
    """The tasks that Claude Code's notifications in a text report as ended."""
    ended = []
    for notification in text.split("<task-notification>")[1:]:
        status = _CLAUDE_END.search(notification, 0, _OPENING_CHARACTERS)
        if status:
            ended += _CLAUDE_TASK.findall(notification, 0, status.start())
    return ended


def _running_in(output: str) -> list[str]:
    """The tasks of which an output says that they are running."""
    opening = output[:_OPENING_CHARACTERS]
    header = CODEX_HEADER.match(opening)
    found = []
    if header:
        found += _CODEX_RUNNING.findall(header[0])
    if not header or opening.startswith("Script"):
        found += _CODEX_RUNNING_IN_SCRIPT.findall(opening)
    tasks = [f"{kind} {number}" for kind, number in found]
    # A command that is moved to the background has this line after what it had printed.
    ending = output[-_OPENING_CHARACTERS:].rstrip()
    _, _, last_line = ending.rpartition("\n")
    started = _CLAUDE_START.match(opening) or _CLAUDE_START.match(last_line)
    if started:
        tasks.append(started[1])
    return tasks
