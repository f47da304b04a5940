"""The features of the file that a call names: how much it is being worked on."""

from __future__ import annotations

import os
from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple

from lcc.plugin import Call
from lcc_providers_specialist._features.common import NEVER, History

_PROSE_SUFFIXES = (".md", ".txt", ".rst")


class FileFeatures(NamedTuple):
    """Each field is a feature. The defaults are for a call that names no file."""

    prose_file: bool = False
    """Whether its suffix is that of a document."""
    file_reads: int = 0
    """How many calls name it without editing it."""
    file_edits: int = 0
    file_heat: int = 0
    """A count of the calls that name it, in which a newer call counts for more."""
    file_first_age: int = NEVER
    """The age of the first call that names it."""
    file_idle: int = NEVER
    """The age of the last one."""
    file_read_age: int = NEVER
    file_edit_age: int = NEVER
    files_since: int = NEVER
    """How many other files were used after it."""
    file_seen_age: float = NEVER
    """How long ago its name was last seen."""
    file_said_age: float = NEVER
    file_told_age: float = NEVER
    folder_idle: int = NEVER
    """The age of the last call that names any file in its folder."""
    folder_edit_age: int = NEVER
    suffix_edit_age: int = NEVER
    """The age of the last edit of any file with the same suffix."""


@dataclass(slots=True)
class _Use:
    """What calls did to one file, to the files of one folder, or to those with one suffix."""

    reads: int = 0
    edits: int = 0
    heat: int = 0
    first_age: int = 0
    read_age: int = NEVER
    edit_age: int = NEVER

    @property
    def idle(self) -> int:
        return min(self.read_age, self.edit_age)

    def add(self, call: Call, age: int) -> None:
        """Record a call that is newer than all so far."""
        self.heat += 10**6 // (age + 10)
        self.first_age = max(self.first_age, age)
        if call.kind == "edit":
            self.edits += 1
            self.edit_age = age
        else:
            self.reads += 1
            self.read_age = age


def describe_files(history: History) -> dict[str, FileFeatures]:
    """Return the features of each path that a call names."""
    files: dict[str, _Use] = {}
    folders: dict[str, _Use] = {}
    suffixes: dict[str, _Use] = {}
    for block in history.call_openings:
        assert block.call
        age = history.block_ages[block.id]
        for path in block.call.paths:
            files.setdefault(path, _Use()).add(block.call, age)
            folders.setdefault(os.path.dirname(path), _Use()).add(block.call, age)
            suffixes.setdefault(os.path.splitext(path)[1], _Use()).add(block.call, age)

    idle_ages = sorted(file.idle for file in files.values())
    features = {}
    for path, file in files.items():
        folder = folders[os.path.dirname(path)]
        seen_age, said_age, told_age = history.ages_of(os.path.basename(path))
        features[path] = FileFeatures(
            prose_file=path.endswith(_PROSE_SUFFIXES),
            file_reads=file.reads,
            file_edits=file.edits,
            file_heat=file.heat,
            file_first_age=file.first_age,
            file_idle=file.idle,
            file_read_age=file.read_age,
            file_edit_age=file.edit_age,
            files_since=bisect_left(idle_ages, file.idle),
            file_seen_age=seen_age,
            file_said_age=said_age,
            file_told_age=told_age,
            folder_idle=folder.idle,
            folder_edit_age=folder.edit_age,
            suffix_edit_age=suffixes[os.path.splitext(path)[1]].edit_age,
        )
    return features
