"""A transcript made ready for ranking: sizes, protections and candidates."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from lcc._core.stubs import write_stub
from lcc._core.text import split_runs
from lcc._core.tokens.estimate import estimate_tokens
from lcc._pass.thinking import thinking_edits

if TYPE_CHECKING:
    from lcc._core.model import Block, Content, Transcript
    from lcc._core.patterns import Pattern
    from lcc._plugins.settings import Settings
    from lcc._stash.resolve import Stubs

LARGE_INPUT_CHARACTERS = 400
FRESH_RECALL_CALLS = 10
_GOAL_PROMPTS, _GOAL_CHARACTERS = 3, 2000
_TYPICAL_DIGEST = "a4685c71f6e6"
_LONGEST_STUB = 120


@dataclass(frozen=True)
class Context:
    transcript: Transcript
    goal: str
    stubs: Stubs
    sizes: list[int]
    """Estimated tokens that reach the model, by block id."""
    protections: dict[int, str]
    candidates: dict[int, Block]
    """A plain text here lists only the segments that may go."""
    thinking_edits: dict[int, str | None]
    """What happens to thinking if anything else changes."""
    max_tokens: int
    sealed: bool = False
    """A model supplied the input."""


def estimate(content: Content) -> int:
    return estimate_tokens(content) if isinstance(content, str) else content.tokens


def countable(block: Block) -> Content:
    """What to count for a block. Structured data that only goes whole has a text too."""
    if not block.is_sent:
        return ""
    return block.text or block.content


def within_limit(block: Block, tokens: int) -> int:
    """How many of so many tokens in this block's place reach the model."""
    return tokens if block.token_limit is None else min(tokens, block.token_limit)


def size_of(block: Block) -> int:
    return within_limit(block, estimate(countable(block)))


def latest_prompts(transcript: Transcript) -> str:
    prompts = [b.text for b in transcript.blocks if b.kind == "message" and b.role == "user"]
    return "\n".join(prompt[:_GOAL_CHARACTERS] for prompt in prompts[-_GOAL_PROMPTS:])


def _by_place(blocks: tuple[Block, ...], recent: int) -> Iterator[tuple[int, str]]:
    """The parts that their place in the conversation protects, with the reason."""
    for block in reversed(blocks):
        if block.role == "assistant" and block.is_sent:
            break
        if block.kind == "output":
            yield block.part, "a result that the model has not seen yet"
    parts = list(dict.fromkeys(b.part for b in blocks if b.kind in ("message", "input", "output")))
    for part in parts[max(len(parts) - recent, 0) :]:
        yield part, f"one of the last {recent} parts"
    answered = {block.call.id for block in blocks if block.call and block.kind == "output"}
    later_calls: set[str] = set()
    newest: dict[tuple[str, ...], str] = {}
    for block in reversed(blocks):
        if not (call := block.call):
            continue
        later_calls.add(call.id)
        if call.id not in answered:
            yield block.part, "a call that is still waiting for its result"
        elif block.failed and newest.setdefault(("error",), call.id) == call.id:
            yield block.part, "the newest error"
        elif call.kind == "plan" and newest.setdefault(("plan", call.tool), call.id) == call.id:
            yield block.part, "the newest plan or to-do list"
        elif call.kind == "skill" and newest.setdefault(("skill", call.target), call.id) == call.id:
            yield block.part, "the body of a skill"
        elif call.kind == "question":
            yield block.part, "the user's answer to a question"
        elif call.kind == "recall" and len(later_calls) <= FRESH_RECALL_CALLS:
            yield block.part, "a fresh recall"


def _by_nature(block: Block, size: int, settings: Settings, stubs: Stubs) -> str:
    if not block.is_sent:
        return block.held or "not sent to the model"
    if block.kind == "message" and block.role != "system":
        return "messages always stay"
    if block.kind in ("message", "attachment"):
        return block.held or "instructions, reminders and attached files stay"
    if block.kind == "opaque":
        return block.held or "something that lcc does not know"
    if block.kind in ("thinking", "reasoning"):
        return "reasoning stays unless the API binds it and the history changes"
    if block.id in stubs.dead or block.id in stubs.unknown:
        return "holds a stub whose blob is missing"
    if block.id in stubs.resolved and not stubs.resolved[block.id].gaps:
        return "already a stub"
    if block.kind == "input" and not settings.inputs:
        return "tool inputs stay without --inputs"
    if block.kind == "input" and len(block.text) < LARGE_INPUT_CHARACTERS:
        return "a small tool input"
    if block.held:
        return block.held
    if not block.image and (size < 60 or len(block.text) < _LONGEST_STUB):
        stub = write_stub(block.text, _TYPICAL_DIGEST)
        if len(block.text) <= len(stub) or size <= estimate_tokens(stub) + 2:
            return "no longer than its stub"
    if block.call and any(
        fnmatchcase(block.call.tool.lower(), glob.lower()) for glob in settings.keep_tool
    ):
        return "named by --keep-tool"
    return ""


def _keep_patterns(settings: Settings) -> list[Pattern]:
    if not settings.keep_regex:
        return []
    from lcc._core.patterns import Pattern

    return [Pattern(source) for source in settings.keep_regex]


def prepare(transcript: Transcript, settings: Settings, stubs: Stubs, goal: str = "") -> Context:
    sizes = [size_of(block) for block in transcript.blocks]
    places = dict(reversed(list(_by_place(transcript.blocks, settings.preserve_recent))))
    patterns = _keep_patterns(settings)

    def wanted(text: str) -> bool:
        return any(pattern.found_in(text) for pattern in patterns)

    protections, candidates = {}, {}
    for block in transcript.blocks:
        if why := _by_nature(block, sizes[block.id], settings, stubs) or places.get(block.part):
            protections[block.id] = why
        elif not (patterns and wanted(block.text)):
            candidates[block.id] = block
        elif block.segments and (
            free := tuple(at for at, text in split_runs(block, 0) if at and not wanted(text))
        ):
            candidates[block.id] = replace(block, segments=free)
        else:
            protections[block.id] = "matches --keep-regex"
    goal = goal or latest_prompts(transcript)
    thinking = thinking_edits(transcript, settings)
    return Context(
        transcript, goal, stubs, sizes, protections, candidates, thinking, settings.max_tokens
    )
