"""Choose sessions, cut each where a pass would be made, and fix its questions."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lcc._analysis.cases import MIN_PARTS, blocks_before_responses, is_conversation
from lcc._analysis.trial.compacted import Compacted
from lcc._analysis.trial.conversation import Masker, Message, as_turns, messages_of, tools_of
from lcc._analysis.trial.questions import Question, Questions, shuffling_key
from lcc._core.errors import InputError
from lcc._core.jsontext import to_json
from lcc._core.stubs import find_stubs, note_id
from lcc._core.tokens.estimate import estimate_tokens
from lcc._pass.gauge import Gauge
from lcc._pass.policy import Policy
from lcc._plugins.clients import open_session
from lcc._plugins.readers import read
from lcc._stash.tools import RECALL, SEARCH

if TYPE_CHECKING:
    from lcc._core.clients import ToolDefinition
    from lcc._core.model import Block, Stretch
    from lcc._core.source import Session
    from lcc._plugins.host import Host

SYSTEM_PROMPT = "You are a coding agent. This is your session with a user so far."
LCC_TOOLS = (RECALL.definition, SEARCH.definition)

_QUESTIONS_A_SESSION = 8
_LATEST_CUT = 0.75
"""The share of a session before the cut. The rest shows what the agent needed."""
_FULLEST = 0.85
"""The share of the window that a full context may take, beside the question and the reply."""
_LEAST_SAVING = 0.25


class Cut(NamedTuple):
    """Where a session is cut. It stays true as the session grows."""

    session: str
    stretch: int
    before: int
    """How many blocks of the stretch are the context."""
    end: int
    """How many blocks the stretch had."""


class Plan(NamedTuple):
    questions: int
    cuts: list[Cut]


class Context(NamedTuple):
    history: list[Message]
    text: str
    tokens: int
    """An estimate, in the model's tokens."""


@dataclass
class Case:
    cut: Cut
    full: Context
    after_pass: Context
    compacted: Compacted
    tools: list[ToolDefinition]
    """The session's own."""
    more_questions: Iterator[Question]
    questions: list[Question] = field(default_factory=list)

    def add_questions(self, count: int) -> int:
        """Take up to so many more questions. Returns how many there were."""
        new = list(islice(self.more_questions, count))
        self.questions += new
        return len(new)


class CaseMaker:
    def __init__(self, host: Host, folder: Path, window: int, masker: Masker) -> None:
        self._host = host
        self._folder = folder
        self._masker = masker
        self._policy = Policy(window, host.settings.keep_share)
        self._gauge = Gauge.of_model(host.settings.model)

    def choose(self, sessions: Sequence[Session], count: int, earlier: Plan) -> list[Case]:
        """Return cases with up to `count` questions in all, from as many sessions as that takes.

        The `earlier` plan comes first, so that a trial resumes after sessions have come or grown.
        """
        cuts = {cut.session: cut for cut in earlier.cuts}
        places = {reference: place for place, reference in enumerate(cuts)}

        def order(session: Session) -> tuple[int, str]:
            name = session.path.name if session.path else session.id
            return places.get(_reference(session), len(places)), shuffling_key(name)

        cases: list[Case] = []
        missing = count
        for session in sorted(sessions, key=order):
            cut = cuts.get(_reference(session))
            if not missing or (not cut and len(cases) == len(cuts) and count <= earlier.questions):
                break
            case = self._case_of(session, cut)
            if case and not _repeats(case, cases):
                missing -= case.add_questions(min(missing, _QUESTIONS_A_SESSION))
                if case.questions:
                    cases.append(case)
        if not cases:
            raise InputError(
                f"found no session to ask about among {len(sessions):,}. One needs {MIN_PARTS} or "
                "more texts, calls and results before lcc first compacted it, and a pass must take "
                "a quarter of what fits the window. A smaller --window makes passes deeper"
            )
        _spread(missing, cases)
        return cases

    def _case_of(self, session: Session, earlier: Cut | None) -> Case | None:
        """Return the case of a session's first stretch that is long enough, if it has one."""
        try:
            reading = read(self._host, open_session(self._host, session), "tool-calls")
            stretches = list(reading.history())
        except InputError:
            return None
        for number, stretch in enumerate(stretches):
            blocks = stretch.transcript.blocks
            if earlier and number < earlier.stretch:
                continue
            cut = earlier
            if not cut or number != cut.stretch or cut.end > len(blocks):
                cut = Cut(_reference(session), number, self._place_to_cut(blocks), len(blocks))
            if cut.before and not any(map(_was_compacted, blocks[: cut.before])):
                case = self._case_at(cut, stretch)
                if case:
                    return case
        return None

    def _place_to_cut(self, blocks: Sequence[Block]) -> int:
        """Return how many blocks to take: the most that fit and end before a response, or 0."""
        conversation = list(filter(is_conversation, blocks))
        if len({block.part for block in conversation}) < MIN_PARTS:
            return 0
        sizes = list(accumulate(self._gauge.estimate([block]) for block in blocks))
        room = _FULLEST * self._policy.tokens - self.tokens_of_frame(tools_of(blocks))
        latest = conversation[int(_LATEST_CUT * len(conversation))].id
        place = 0
        for block in blocks_before_responses(conversation):
            if block.id <= latest and self._gauge.tokens(sizes[block.id]) <= room:
                place = block.id + 1
        return place

    def tokens_of_frame(self, tools: Sequence[ToolDefinition]) -> int:
        return self.tokens_of(_frame_of(tools))

    def tokens_of(self, text: str) -> int:
        return round(self._gauge.tokens(estimate_tokens(text)))

    def _case_at(self, cut: Cut, stretch: Stretch) -> Case | None:
        blocks = stretch.transcript.blocks[: cut.end]
        if not any(block.kind == "output" for block in blocks[: cut.before]):
            return None
        messages = messages_of(blocks[: cut.before], self._masker)
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        compacted = Compacted(self._host, folder, messages, self._policy, self._gauge)
        full = self._context(messages, compacted.blocks_before)
        after_pass = self._context(compacted.messages, compacted.blocks_after)
        if after_pass.tokens > (1 - _LEAST_SAVING) * full.tokens:
            return None
        tools = tools_of(blocks)
        questions = Questions(compacted.blocks_before, _frame_of(tools))
        has_start = cut.stretch == 0 and not stretch.summarised
        in_order = questions.in_order(blocks[cut.before :], after_pass.text, has_start=has_start)
        return Case(cut, full, after_pass, compacted, tools, in_order)

    def _context(self, messages: list[Message], blocks: Sequence[Block]) -> Context:
        text = "\n".join(block.text for block in blocks)
        tokens = round(self._gauge.tokens(self._gauge.estimate(blocks)))
        return Context(as_turns(messages), text, tokens)


def _reference(session: Session) -> str:
    return str(session.path.resolve()) if session.path else session.reference


def _frame_of(tools: Sequence[ToolDefinition]) -> str:
    """Return the text that a request has beside its messages."""
    return SYSTEM_PROMPT + to_json([*tools, *LCC_TOOLS])


def _was_compacted(block: Block) -> bool:
    """Whether a block stands for something in the user's stash, so that no arm would be full."""
    return bool(note_id(block.text) or find_stubs(block.text))


def _repeats(case: Case, cases: Sequence[Case]) -> bool:
    """Whether a case opens like another, as a fork or a copy does, and so is no new evidence."""
    for other in cases:
        shared = min(len(case.full.text), len(other.full.text)) * 3 // 4
        if case.full.text[:shared] == other.full.text[:shared]:
            return True
    return False


def _spread(count: int, cases: Sequence[Case]) -> None:
    """Add up to so many questions, to each case in turn."""
    while count:
        before = count
        for case in cases:
            count -= case.add_questions(min(count, 1))
        if count == before:
            return
