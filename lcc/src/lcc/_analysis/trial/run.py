"""Take each case through the four arms, and ask only for what the journal lacks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from lcc._analysis.trial.arms import (
    STEP_PROMPT,
    SUMMARY_PROMPT,
    CaseArm,
    Model,
    Refused,
    context_of_summary,
)
from lcc._analysis.trial.cases import Plan
from lcc._core.reports.trial import ARMS

if TYPE_CHECKING:
    from lcc._analysis.trial.cases import Case, CaseMaker
    from lcc._analysis.trial.journal import Journal, Outcome
    from lcc._core.reports.trial import Arm

_USUAL_SUMMARY_SHARE = 0.25
"""Of the longest reply."""


class ArmOutcomes(NamedTuple):
    arm: CaseArm
    answers: list[Outcome]
    """In the order of the case's questions."""
    step: Outcome


@dataclass
class CaseOutcomes:
    case: Case
    summary: Outcome
    arms: dict[Arm, ArmOutcomes] = field(default_factory=dict)


@dataclass
class Remaining:
    """What is yet to be sent. The tokens are estimates, and leave out what the model recalls."""

    prompts: int = 0
    finished: int = 0
    tokens: int = 0
    distinct_tokens: int = 0
    """Those of each context once. The rest are repeats, which a prompt cache can serve."""


class Run:
    def __init__(
        self, cases: Sequence[Case], maker: CaseMaker, model: Model, journal: Journal
    ) -> None:
        self._cases = cases
        self._maker = maker
        self._model = model
        self._journal = journal

    def _arms(self, case: Case, summary: Outcome | None) -> Iterator[CaseArm]:
        """Yield a case's arms. With no summary yet, the last has only a likely size."""
        text = summary.summary if summary else ""
        tokens = self._maker.tokens_of(text)
        if not summary:
            tokens = round(_USUAL_SUMMARY_SHARE * self._model.reply_tokens)
        contexts = (case.full, case.after_pass, case.after_pass, context_of_summary(text, tokens))
        for name, context in zip(ARMS, contexts, strict=True):
            yield CaseArm(name, case, context)

    def remaining(self) -> Remaining:
        remaining = Remaining()
        outcomes = self._journal.outcomes
        for case in self._cases:
            summary = outcomes.get(CaseArm("full", case, case.full).key_for(SUMMARY_PROMPT))
            for arm in self._arms(case, summary):
                prompts = [question.prompt for question in case.questions] + [STEP_PROMPT]
                if arm.name == "full":
                    prompts.append(SUMMARY_PROMPT)
                unasked = [prompt for prompt in prompts if arm.key_for(prompt) not in outcomes]
                remaining.finished += len(prompts) - len(unasked)
                remaining.prompts += len(unasked)
                context = arm.context.tokens + self._maker.tokens_of_frame(arm.tools)
                own = sum(map(self._maker.tokens_of, unasked))
                remaining.tokens += len(unasked) * context + own
                if unasked:
                    remaining.distinct_tokens += context + own
        return remaining

    def finish(self, done: Callable[[], None]) -> tuple[list[CaseOutcomes], list[str]]:
        """Return the outcomes of the cases, and why each of the others was refused.

        `done` is called after each exchange. A case counts only with all its arms.
        """
        questions = sum(len(case.questions) for case in self._cases)
        self._journal.start(Plan(questions, [case.cut for case in self._cases]))
        finished = []
        refusals = []
        for case in self._cases:
            try:
                finished.append(self._finish_case(case, done))
            except Refused as refusal:
                refusals.append(str(refusal))
        return finished, refusals

    def _finish_case(self, case: Case, done: Callable[[], None]) -> CaseOutcomes:
        def once(arm: CaseArm, prompt: str, ask: Callable[[Model], Outcome]) -> Outcome:
            key = arm.key_for(prompt)
            if key not in self._journal.outcomes:
                self._journal.record(key, ask(self._model))
                done()
            return self._journal.outcomes[key]

        # The largest request goes first, and one arm's follow each other while its cache is warm.
        full = CaseArm("full", case, case.full)
        outcomes = CaseOutcomes(case, once(full, SUMMARY_PROMPT, full.summarise))
        for arm in self._arms(case, outcomes.summary):
            answers = []
            for question in case.questions:
                answers.append(once(arm, question.prompt, partial(arm.answer, question=question)))
            step = once(arm, STEP_PROMPT, arm.carry_on)
            outcomes.arms[arm.name] = ArmOutcomes(arm, answers, step)
        return outcomes
