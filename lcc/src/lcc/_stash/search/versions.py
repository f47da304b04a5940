"""Find the last version of a file that the agent saw or wrote."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.errors import RecallError
from lcc._core.pages.page import plural
from lcc._core.stubs import ID_DIGITS, digest_of
from lcc._stash.search.changes import Change, change_to
from lcc._stash.search.entries import Entry, Text
from lcc._stash.search.find import make_recallable, origin_of, updated_index
from lcc._stash.search.index import Filters, Index, plain_path

if TYPE_CHECKING:
    from lcc._stash.scope import Scope
    from lcc._stash.store import Store

_LINE_NUMBER = re.compile(r"^ *\d+[\t→](.*\n?)", re.M)
_LATER_LINE_NUMBER = re.compile(r" *(?:[2-9]|[1-9]\d+)[\t→]")
_PRINTS_A_PART = re.compile(r"(?:^|\| ?)(?:head|tail|sed) |^Get-Content .* -(?:Total|Tail|Head)")
_PRINTS_NO_NUMBERS = re.compile(r"(?:cat|Get-Content) (?!-n )")
_LISTED = 5
_LONGEST_CAPTION = 400
"""More text beside a picture is the file's own, as in a notebook with a plot."""
_EMPTY_ID = digest_of(b"")[:ID_DIGITS]


class Version(NamedTuple):
    text: str
    source: str
    """In words, where it is from, and what it lacks."""
    picture_id: str = ""


def last_version(store: Store, path: str, scopes: Sequence[Scope]) -> Version:
    """Return the last whole read or write of a file, with the edits since then applied."""
    for scope in scopes:
        index, _ = updated_index(store, scope)
        found, rows = _rows_of(index, path)
        if not rows:
            continue
        version = _version_in(store, index, found, rows)
        if version.picture_id and scope.source:
            # If it has never left the session, this stashes it, so that its id can be recalled.
            store.fetch([version.picture_id], [scope.source])
        other = _changed_under_another_spelling(index, found, rows[0])
        if other:
            doubt = f"A later call changed {other}, which may be the same file."
            return version._replace(source=f"{version.source} {doubt}")
        return version
    raise RecallError("no call of this session read or wrote such a file")


def _rows_of(index: Index, path: str) -> tuple[str, list[int]]:
    """The file's path as the index has it, and the calls that read or changed it, newest first."""
    rows_by_path: dict[str, list[int]] = {}
    for row, kind, found in index.with_file(path, Filters()):
        if kind in ("read", "edit", "skill"):
            rows_by_path.setdefault(found, []).append(row)
    if plain_path(path) in rows_by_path:
        return plain_path(path), rows_by_path[plain_path(path)]
    if len(rows_by_path) > 1:
        listed = ", ".join(list(rows_by_path)[:_LISTED])
        raise RecallError(f"as a path it could be {listed}; give more of its path")
    return next(iter(rows_by_path.items()), ("", []))


def _changed_under_another_spelling(index: Index, path: str, after_row: int) -> str:
    """A path that a later call changed, if one of the two is relative and ends the other.

    An array does not say in which folder its calls ran.
    """
    for row, kind, other in index.with_file(path.rpartition("/")[2], Filters()):
        is_alike = other.endswith(f"/{path}") or path.endswith(f"/{other}")
        if is_alike and kind == "edit" and row > after_row:
            return other
    return ""


def _is_edit(entry: Entry) -> bool:
    return entry.call is not None and entry.call.kind == "edit"


def _is_whole(entry: Entry, path: str) -> bool:
    assert entry.call
    if _is_edit(entry):
        return change_to(path, entry).content is not None
    if entry.call.span or _PRINTS_A_PART.search(entry.call.target):
        return False
    return not (_may_be_numbered(entry) and _LATER_LINE_NUMBER.match(_main_text(entry).text))


def _may_be_numbered(read: Entry) -> bool:
    """Whether numbers that open the lines are the tool's, and not a table's first column."""
    return read.call is not None and not _PRINTS_NO_NUMBERS.match(read.call.target)


def _version_in(store: Store, index: Index, path: str, rows: list[int]) -> Version:
    later: list[Entry] = []
    for entry in map(index.entry, rows):
        if not entry.failed:
            later.append(entry)
            if _is_whole(entry, path):
                break
    reads = [entry for entry in later if not _is_edit(entry)]
    if not later:
        raise RecallError("every call on that file failed; search finds their errors")
    base = later[-1] if _is_whole(later[-1], path) or not reads else reads[0]
    edits = [entry for entry in reversed(later) if entry.row > base.row and entry not in reads]

    main = _main_text(base)
    written = change_to(path, base).content if _is_edit(base) else None
    text, applied = _with_changes(
        main.text if written is None else written,
        [change_to(path, entry) for entry in edits],
        is_numbered=base in reads and _may_be_numbered(base),
    )
    source = f"From {origin_of(base, index)}"
    if not _is_whole(base, path):
        source += ", which has only a part of the file"
    if applied:
        source += f", with {plural(applied, 'later edit')} applied"
    unapplied = [_main_text(entry) for entry in edits[applied:]]
    if unapplied:
        make_recallable(store, unapplied)
        ids = ", ".join(each.id for each in unapplied)
        source += f". It lacks {plural(len(unapplied), 'later edit')}; recall {ids}"
    return Version(text, f"{source}.", _picture_id(base) if base in reads else "")


def _picture_id(read: Entry) -> str:
    """The id of the picture that a read gave, if it gave one and at most a caption beside it."""
    pictures = [text.id for text in read.outputs if not text.text and text.id != _EMPTY_ID]
    if pictures and len(_main_text(read).text) <= _LONGEST_CAPTION:
        return pictures[0]
    return ""


def _main_text(entry: Entry) -> Text:
    return max(entry.texts if _is_edit(entry) else entry.outputs, key=lambda text: len(text.text))


def _with_changes(content: str, changes: Sequence[Change], *, is_numbered: bool) -> tuple[str, int]:
    """Apply changes in order, up to the first that cannot be. Also returns how many were."""
    text = content
    if is_numbered and _LINE_NUMBER.match(content):
        text = "".join(_LINE_NUMBER.findall(content))
    applied = 0
    for change in changes:
        changed = change.applied_to(text)
        if changed is None:
            break
        text = changed
        applied += 1
    return (text if applied else content), applied
