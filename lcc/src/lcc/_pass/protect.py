"""Decide which blocks are protected, and so which are candidates."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING

from lcc._core.stubs import TYPICAL_ID, note_id, write_stub
from lcc._core.text_map import TextMap
from lcc._core.tokens.estimate import estimate_tokens
from lcc._pass.calls import pair_calls
from lcc._pass.gauge import Gauge
from lcc._pass.in_use import parts_in_use, start_of_latest_work
from lcc._pass.pinned import pinned_parts
from lcc._pass.policy import USUAL_WINDOW, Depth, Policy
from lcc._pass.sizes import estimate_size
from lcc._pass.thinking import ThinkingEdit, manual_thinking, thinking_edits
from lcc._stash.pins import Pins
from lcc._stash.resolve import Stubs

if TYPE_CHECKING:
    from lcc._core.model import Block, Transcript
    from lcc._core.patterns import Pattern
    from lcc._core.tokens.counter import TokenCounter
    from lcc._pass.foldable.layout import Layout
    from lcc._plugins.providers import InputKind
    from lcc._plugins.settings import Settings

_NO_PINS = Pins()
_LARGE_INPUT_CHARACTERS = 400
_SHORT_RESULT_CHARACTERS = 300
_GOAL_PROMPTS = 3
_GOAL_CHARACTERS = 2000
_LONGEST_STUB_CHARACTERS = 120
_LONGEST_STUB_TOKENS = 60


@dataclass(frozen=True)
class Prepared:
    """A transcript that is ready for ranking."""

    transcript: Transcript
    goal: str
    stubs: Stubs
    """Those of earlier passes."""
    sizes: list[int]
    """Estimated tokens that reach the model, by block id."""
    protections: dict[int, str]
    """By block id, why no stub may take its place. The layout says what can fold even so."""
    candidates: dict[int, Block]
    """By block id. A plain text is divided here, and lists only the runs that may go."""
    thinking_edits: list[ThinkingEdit]
    """What happens to thinking if anything else changes."""
    sealed: bool = False
    """A model supplied the input."""
    layout: Layout | None = None
    """What can fold, unless nothing may."""
    depth: Depth | None = None
    """For a deep pass, its target."""
    pinned: dict[int, str] = field(default_factory=dict)
    """By part, why it stays for its file or its content."""
    counter: TokenCounter | None = None
    """Counts the result, with which a plain text can fill its ceiling."""

    def candidate(self, block_id: int) -> Block:
        """Return a block that can leave in either way."""
        if self.layout and block_id not in self.candidates:
            return self.layout.candidates[block_id]
        return self.candidates[block_id]

    @cached_property
    def text_maps(self) -> dict[int, TextMap]:
        """By block id, the map of each plain text as it was before any pass."""
        maps = {}
        for block in self.transcript.blocks:
            earlier = self.stubs.resolved.get(block.id)
            if earlier and block.kind == "text":
                maps[block.id] = earlier.text_map or TextMap(str(earlier.original))
            elif block.kind == "text":
                maps[block.id] = TextMap(block.text)
        return maps

    @property
    def kind(self) -> InputKind:
        return "text" if self.transcript.is_plain_text else "transcript"


def prepare(
    transcript: Transcript,
    settings: Settings,
    stubs: Stubs | None = None,
    *,
    goal: str = "",
    sealed: bool = False,
    depth: Depth | None = None,
    pins: Pins = _NO_PINS,
) -> Prepared:
    """Size the blocks, and divide them into protected ones and candidates."""
    stubs = stubs or Stubs()
    sizes = [estimate_size(block) for block in transcript.blocks]
    if depth is None and settings.deep and not transcript.is_plain_text:
        depth = _depth_of_usual_window(transcript, settings)
    room = depth.ceiling if depth else math.inf
    pinned = pinned_parts(transcript, sizes, stubs, pins, settings.keep_path, goal, room)
    in_use_from = 0
    if depth and depth.is_last_resort:  # a summary would keep none of what is older
        in_use_from = start_of_latest_work(transcript.blocks, stubs)
    protected_parts = parts_in_use(
        transcript.blocks, settings.preserve_recent, in_use_from, stubs, is_deep=depth is not None
    )
    protected_parts |= pinned
    patterns = _keep_patterns(settings)
    protections = {}
    candidates = {}
    for block in transcript.blocks:
        reason = (
            _protection_by_kind(block)
            or _protection_by_content(block, sizes[block.id], settings, stubs)
            or protected_parts.get(block.part)
        )
        if reason:
            protections[block.id] = reason
            continue
        candidate = _as_candidate(block, sizes[block.id], settings, patterns)
        if candidate:
            candidates[block.id] = candidate
        else:
            protections[block.id] = "matches --keep-regex"
    goal = goal or _latest_prompts(transcript)
    thinking = thinking_edits(transcript, settings)
    prepared = Prepared(transcript, goal, stubs, sizes, protections, candidates, thinking, sealed)
    prepared = replace(prepared, depth=depth, pinned=pinned)
    layout = _lay_out(prepared, settings, protected_parts, patterns, in_use_from)
    for block_id in _short_results_of_examples(transcript, in_use_from) if layout else ():
        if candidates.pop(block_id, None):
            protections[block_id] = "the newest good call of its tool"
    return replace(prepared, layout=layout)


def _short_results_of_examples(transcript: Transcript, in_use_from: int) -> list[int]:
    """The ids of the short outputs of the calls that stay to show the model each tool's form."""
    from lcc._pass.foldable.units import example_calls

    calls = pair_calls(transcript.blocks)
    examples = example_calls(calls, in_use_from)
    ids = []
    for paired in calls:
        for block in paired.outputs if paired.inputs[0].id in examples else ():
            if not block.image and len(block.text) < _SHORT_RESULT_CHARACTERS:
                ids.append(block.id)
    return ids


def _depth_of_usual_window(transcript: Transcript, settings: Settings) -> Depth:
    policy = Policy(transcript.window or USUAL_WINDOW, settings.keep_share)
    return policy.depth(Gauge.of_model(transcript.model, settings.model))


def _lay_out(
    prepared: Prepared,
    settings: Settings,
    protected_parts: dict[int, str],
    patterns: list[Pattern],
    in_use_from: int,
) -> Layout | None:
    """Find what can fold, if the settings and the reader let anything."""
    transcript = prepared.transcript
    by_default = "none" if transcript.is_array and not prepared.depth else "calls"
    level = settings.fold or by_default
    if level == "none" or not any(block.foldable for block in transcript.blocks):
        return None
    from lcc._pass.foldable.layout import lay_out

    def why_protected(block: Block) -> str:
        if block.id in prepared.stubs.dead or block.id in prepared.stubs.unknown:
            return "holds a stub whose blob is missing"
        if not block.is_sent:
            return "not sent to the model"
        if block.part in protected_parts and block.kind != "reasoning":
            return protected_parts[block.part]
        if _is_named_tool(block, settings):
            return "named by --keep-tool"
        return "matches --keep-regex" if _matches(block.text, patterns) else ""

    return lay_out(
        transcript,
        prepared.sizes,
        prepared.stubs.notes,
        prepared.thinking_edits,
        why_protected,
        manual_thinking=manual_thinking(transcript, settings),
        framing=prepared.depth.framing if prepared.depth else 0,
        in_use_from=in_use_from,
        with_messages=level == "messages",
    )


def _latest_prompts(transcript: Transcript) -> str:
    prompts = []
    for block in transcript.blocks:
        if block.kind == "message" and block.role == "user":
            prompts.append(block.text[:_GOAL_CHARACTERS])
    return "\n".join(prompts[-_GOAL_PROMPTS:])


def _protection_by_kind(block: Block) -> str:
    """Why a block of this kind never leaves, or an empty string."""
    if not block.is_sent:
        return block.held or "not sent to the model"
    if block.kind == "message" and block.role != "system":
        return "messages always stay"
    if note_id(block.text):
        return "a note of an earlier pass"
    if block.kind in ("message", "attachment"):
        return block.held or "instructions, reminders and attached files stay"
    if block.kind == "opaque":
        return block.held or "something that lcc does not know"
    if block.kind in ("thinking", "reasoning"):
        return "reasoning stays unless the API binds it and the history changes"
    return ""


def _protection_by_content(block: Block, size: int, settings: Settings, stubs: Stubs) -> str:
    """Why this input, output or text stays wherever it stands, or an empty string."""
    if block.id in stubs.dead or block.id in stubs.unknown:
        return "holds a stub whose blob is missing"
    if block.id in stubs.resolved and stubs.resolved[block.id].is_whole:
        return "already a stub"
    if block.kind == "input" and not settings.inputs:
        return "tool inputs stay without --inputs"
    if block.kind == "input" and len(block.text) < _LARGE_INPUT_CHARACTERS:
        return "a small tool input"
    if block.held:
        return block.held
    if _is_no_longer_than_its_stub(block, size):
        return "no longer than its stub"
    if _is_named_tool(block, settings):
        return "named by --keep-tool"
    return ""


def _is_named_tool(block: Block, settings: Settings) -> bool:
    for glob in settings.keep_tool:
        if block.call and fnmatchcase(block.call.tool.lower(), glob.lower()):
            return True
    return False


def _is_no_longer_than_its_stub(block: Block, size: int) -> bool:
    is_long = size >= _LONGEST_STUB_TOKENS and len(block.text) >= _LONGEST_STUB_CHARACTERS
    if block.image or is_long:
        return False
    stub = write_stub(block.text, TYPICAL_ID)
    return len(block.text) <= len(stub) or size <= estimate_tokens(stub) + 2


def _keep_patterns(settings: Settings) -> list[Pattern]:
    if not settings.keep_regex:
        return []
    from lcc._core.patterns import Pattern

    return [Pattern(source) for source in settings.keep_regex]


def _matches(text: str, patterns: list[Pattern]) -> bool:
    return any(pattern.found_in(text) for pattern in patterns)


def _as_candidate(
    block: Block, size: int, settings: Settings, patterns: list[Pattern]
) -> Block | None:
    """The block as a candidate. If it matches a pattern, only a text's other runs may go."""
    if block.kind != "text":
        return None if _matches(block.text, patterns) else block
    from lcc._pass.divide_text import apart_from_matches, divide

    divided = divide(block, size, settings)
    return apart_from_matches(divided, patterns) if patterns else divided
