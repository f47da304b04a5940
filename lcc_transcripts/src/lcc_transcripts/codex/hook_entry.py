"""The entry that makes Codex run lcc after a summary, and the user's approval of it."""

from __future__ import annotations

import hashlib
import json
import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from lcc import InputError
from lcc_transcripts._shared.records import Record, as_dict, as_list, as_str
from lcc_transcripts.codex import HOOK_EVENT
from lcc_transcripts.codex.config import SettingsFile
from lcc_transcripts.codex.files import CLIENT, is_same_file
from lcc_transcripts.codex.json_text import with_element, without_element
from lcc_transcripts.codex.toml_text import TomlText, value_at

_GROUPS = ("hooks", "SessionStart")
_STATES = ("hooks", "state")
_EVENT_LABEL = "session_start"
_ARGUMENTS = f" hook {HOOK_EVENT} --client {CLIENT}"
_TIMEOUT_SECONDS = 60
_DEFAULTS_OF_HANDLER = {"async": False, "timeout": 600}


class Entry(NamedTuple):
    """lcc's hook as it stands in a file. Codex knows a hook by its file and its two places."""

    file: SettingsFile
    group_place: int
    handler_place: int
    group: Record
    handler: Record

    @property
    def is_last(self) -> bool:
        return self.group_place == len(_groups_in(self.file)) - 1


class Approval(NamedTuple):
    is_given: bool
    is_turned_off: bool


def hook_command(executable: str) -> str:
    """The hook's command, which Codex gives to the user's shell."""
    if sys.platform != "win32":
        return shlex.quote(executable) + _ARGUMENTS
    if re.fullmatch(r"[\w:\\.~-]+", executable):
        return executable + _ARGUMENTS
    # The shell may be PowerShell, which does not run a quoted path.
    return f'cmd /d /c call "{executable}"{_ARGUMENTS}'


def _groups_in(file: SettingsFile) -> list[object]:
    data = file.data()
    hooks = data.get("hooks", {}) if isinstance(data, dict) else None
    groups = hooks.get(_GROUPS[-1], []) if isinstance(hooks, dict) else None
    if not isinstance(groups, list):
        raise InputError(f"the hooks in {file.path} are malformed, so it was left alone")
    return groups


def find_entry(files: Iterable[SettingsFile]) -> Entry | None:
    for file in files:
        for group_place, group in enumerate(map(as_dict, _groups_in(file))):
            for place, handler in enumerate(map(as_dict, as_list(group.get("hooks")))):
                if as_str(handler.get("command")).endswith(_ARGUMENTS):
                    return Entry(file, group_place, place, group, handler)
    return None


def add_entry(config: SettingsFile, hooks_file: SettingsFile, command: str) -> SettingsFile:
    """Add the hook, and return the file that it went to.

    That is where the user's hooks are, since Codex warns if both files have some. It comes last,
    so that theirs keep their places and with those their approvals.
    """
    handler = {"type": "command", "command": command, "timeout": _TIMEOUT_SECONDS}
    group = {"matcher": "compact", "hooks": [handler]}
    if any(as_dict(hooks_file.data().get("hooks")).values()):
        hooks_file.edit(with_element(hooks_file.text, _GROUPS, group))
        return hooks_file
    text = TomlText(config.text)
    text.add_element(_GROUPS, group)
    config.edit(str(text))
    return config


def remove_entry(entry: Entry, config: SettingsFile) -> None:
    """Remove the hook, and what Codex has noted of its approval."""
    file = entry.file
    if len(entry.group["hooks"]) > 1:
        raise InputError(
            f"lcc's hook shares a group with another in {file.path}; take it out there first"
        )
    if file.is_json:
        file.edit(without_element(file.text, _GROUPS, entry.group_place))
    text = TomlText(config.text)
    if file is config:
        text.remove_element(_GROUPS, entry.group_place)
    state_name = _state_name(entry, config)
    if state_name:
        text.remove_table((*_STATES, state_name))
        if value_at(config.data(), _STATES).keys() == {state_name}:
            text.remove_table(_STATES)
    config.edit(str(text))


def _state_name(entry: Entry, config: SettingsFile) -> str:
    """The name under which Codex has noted the user's choice about the hook, if it has."""
    ending = f":{_EVENT_LABEL}:{entry.group_place}:{entry.handler_place}"
    for name in as_dict(value_at(config.data(), _STATES)):
        if name.endswith(ending) and is_same_file(Path(name.removesuffix(ending)), entry.file.path):
            return name
    return ""


def approval_of(entry: Entry, config: SettingsFile) -> Approval:
    """Read what the user has told Codex about the hook. Only Codex writes that."""
    data = config.data()
    state = as_dict(value_at(data, (*_STATES, _state_name(entry, config))))
    switches = (state.get("enabled"), value_at(data, ("features", "hooks")))
    return Approval(state.get("trusted_hash") == _hash_of(entry), is_turned_off=False in switches)


def _hash_of(entry: Entry) -> str:
    """The hash by which Codex tells whether a hook is still the one that was approved."""
    identity = {"event_name": _EVENT_LABEL, "hooks": [_DEFAULTS_OF_HANDLER | entry.handler]}
    text = json.dumps(
        entry.group | identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False
    )
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
