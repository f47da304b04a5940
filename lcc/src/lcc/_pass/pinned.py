"""Find the calls that stay for their file or their content: pinned, asked for, or a plan."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from lcc._core.stubs import ID_DIGITS, blob_of, digest_of
from lcc._pass.calls import PairedCall, pair_calls
from lcc._stash.ids import is_meant_as_id

if TYPE_CHECKING:
    from lcc._core.model import Block, Call, Transcript
    from lcc._stash.pins import Pins
    from lcc._stash.resolve import Stubs

_PLAN_FILE = re.compile(r"(?:/plans/[^/]+|[/_.-]plan)\.md$", re.IGNORECASE)
_CALLS_UNTIL_A_PLAN_IS_OLD = 50
_MOST_RECALLED_TOKENS = 15_000
"""Of what was recalled twice, only the newest stays, or it would fill the window in the end."""
_SHARE_OF_ROOM = 0.2
"""The most that plans take of what a deep pass may leave, and the same for what was recalled."""
_CLAUSE_END = re.compile(r"[;\n]|[.!?](?:\s|$)|\b(?:but|and (?=drop|forget|remove|discard))\b")
_KEEP = re.compile(r"\b(?:keep|preserve|retain|pin)\b", re.IGNORECASE)
_DROP = re.compile(r"\b(?:drop|forget|remove|discard|not|never|no need|except)\b|n['’]t\b", re.I)
_ID = re.compile(r"\b[0-9a-f]{12}")


def pinned_parts(
    transcript: Transcript,
    sizes: Sequence[int],
    stubs: Stubs,
    pins: Pins,
    keep_paths: Sequence[str],
    goal: str,
    room: float,
) -> dict[int, str]:
    """Return, by part, why it stays. `room` is the most tokens that the pass should leave."""
    calls = pair_calls(transcript.blocks)
    reasons = {}

    def protect(chosen: Iterable[PairedCall], reason: str) -> None:
        for paired in chosen:
            for block in paired.blocks:
                reasons[block.part] = reason

    def is_free(name: str) -> bool:
        return not any(matches_path(name, each) for each in pins.unpinned)

    most = _SHARE_OF_ROOM * room
    protect(_first_up_to(most, _on_plans(calls, sizes, is_free), sizes), "a plan file")
    recalled = _recalled_twice(calls, stubs, is_free)
    protect(_first_up_to(min(most, _MOST_RECALLED_TOKENS), recalled, sizes), "recalled twice")
    for glob in keep_paths:
        protect(_on_files(calls, sizes, glob), "named by --keep-path")
    for name in _names_to_keep(goal):
        protect(_named(calls, sizes, stubs, name), "the goal asks to keep it")
    for name in pins.pinned:
        protect(_named(calls, sizes, stubs, name), "pinned")
    ids = set(filter(is_meant_as_id, pins.pinned))
    for block in transcript.blocks if ids else ():
        if not block.call and _id_of(block, stubs) in ids:
            reasons[block.part] = "pinned"
    return reasons


def matches_path(path: str, glob: str) -> bool:
    """Whether a glob matches a path, its end, or one of its folders."""
    path = "/" + path.replace("\\", "/")
    ending = glob.replace("\\", "/").removeprefix("./").strip("/")
    if path.endswith(f"/{ending}"):  # a name may well have brackets
        return True
    return fnmatchcase(path, f"*/{ending}") or fnmatchcase(path, f"*/{ending}/*")


def _first_up_to(
    tokens: float, calls: Iterable[PairedCall], sizes: Sequence[int]
) -> Iterator[PairedCall]:
    """Yield calls until they have taken more than so many tokens."""
    for paired in calls:
        if tokens < 0:
            return
        tokens -= _size(paired, sizes)
        yield paired


def _on_plans(
    calls: Sequence[PairedCall], sizes: Sequence[int], is_free: Callable[[str], bool]
) -> list[PairedCall]:
    """The current versions of the plans: the whole ones first, and then the newest changes."""
    on_plans = _current_versions(calls, sizes, _plan_files(calls, is_free).__contains__)
    return sorted(on_plans, key=lambda paired: (not _is_whole(paired), -paired.inputs[0].id))


def _on_files(calls: Sequence[PairedCall], sizes: Sequence[int], glob: str) -> list[PairedCall]:
    return list(_current_versions(calls, sizes, lambda path: matches_path(path, glob)))


def _current_versions(
    calls: Sequence[PairedCall], sizes: Sequence[int], is_wanted: Callable[[str], bool]
) -> Iterator[PairedCall]:
    """Yield, for each wanted file, its last whole read or write and the calls on it since."""
    calls_on: dict[str, list[PairedCall]] = {}
    for paired in calls:
        for path in filter(is_wanted, paired.call.paths):
            if not paired.has_failed:
                calls_on.setdefault(path, []).append(paired)
    for on_file in calls_on.values():
        largest = max(_size(paired, sizes) for paired in on_file)
        for paired in reversed(on_file):
            yield paired
            # By its size, a read that was cut short is told from one of the whole file.
            is_cut_short = paired.call.kind == "read" and 2 * _size(paired, sizes) < largest
            if _is_whole(paired) and not is_cut_short:
                break


def _size(paired: PairedCall, sizes: Sequence[int]) -> int:
    return sum(sizes[block.id] for block in paired.blocks)


def _is_whole(paired: PairedCall) -> bool:
    call = paired.outputs[0].call if paired.outputs else None
    if call and call.kind == "read":
        return call.span is None
    return any(each.holds == "content" for block in paired.inputs for each in block.arguments)


def _plan_files(calls: Sequence[PairedCall], is_free: Callable[[str], bool]) -> set[str]:
    """The plan that was touched last, and any other that was touched lately."""
    plans: set[str] = set()
    for age, paired in enumerate(reversed(calls)):
        if plans and age >= _CALLS_UNTIL_A_PLAN_IS_OLD:
            break
        for path in paired.call.paths:
            is_plan = _PLAN_FILE.search("/" + path.replace("\\", "/"))
            if is_plan and not paired.has_failed and is_free(path):
                plans.add(path)
    return plans


def _subject_of_recall(call: Call) -> str:
    found = _ID.search(call.target)
    return found[0] if found else call.target


def _recalled_twice(
    calls: Sequence[PairedCall], stubs: Stubs, is_free: Callable[[str], bool]
) -> Iterator[PairedCall]:
    recalls = [each for each in calls if each.call.kind == "recall" and not each.has_failed]
    if not recalls:
        return
    counts = Counter(_subject_of_recall(paired.call) for paired in recalls)
    for note in stubs.notes.values():
        for folded in note.fold.folded:
            is_result = folded.kind == "output" and folded.opens_part and not folded.failed
            if is_result and folded.call and folded.call.kind == "recall":
                counts[_subject_of_recall(folded.call)] += 1
    seen = set()
    for paired in reversed(recalls):
        subject = _subject_of_recall(paired.call)
        contents = tuple(block.content for block in paired.outputs)
        if counts[subject] < 2 or contents in seen or not is_free(subject):
            continue
        seen.add(contents)
        yield paired


def _names_to_keep(goal: str) -> list[str]:
    """The words of a goal's requests to keep something, which may name a file or a command."""
    names = []
    for clause in _CLAUSE_END.split(goal):
        wanted = _DROP.split(clause, maxsplit=1)[0]
        request = _KEEP.search(wanted)
        if request:
            for quoted, word in re.findall(
                r"`([^`]+)`|([\w./\\*-]*[\w*])", wanted[request.end() :]
            ):
                names.append(quoted or word)
    return names


def _id_of(block: Block, stubs: Stubs) -> str:
    stubbed = stubs.resolved.get(block.id)
    return (stubbed.digest if stubbed else digest_of(blob_of(block.content)))[:ID_DIGITS]


def _named(
    calls: Sequence[PairedCall], sizes: Sequence[int], stubs: Stubs, name: str
) -> list[PairedCall]:
    """The calls that an id or a path names, or else the newest command that the name is part of."""
    found = []
    for paired in calls:
        if (paired.call.kind == "recall" and _subject_of_recall(paired.call) == name) or (
            is_meant_as_id(name) and name in [_id_of(block, stubs) for block in paired.blocks]
        ):
            found.append(paired)
    is_plain_word = name.isalpha()
    if not is_plain_word:
        found += _on_files(calls, sizes, name)
    if found:
        return found
    for paired in reversed(calls):
        target = paired.call.target
        is_its_file = any(path.endswith(f"/{name}") for path in paired.call.paths)
        is_in_command = target.split()[:1] == [name] if is_plain_word else name in target
        if is_its_file or (is_in_command and paired.call.kind in ("shell", "search", "read")):
            return [paired]
    return []
