"""Count the outcomes of all cases into one report. Only counts leave this module."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Literal, NamedTuple

from lcc._analysis.intervals import interval_of, rounded_mean
from lcc._analysis.trial.journal import key_of
from lcc._core.llms import model_named
from lcc._core.reports.trial import (
    ARMS,
    FEWEST_SESSIONS,
    KINDS,
    SCHEMA,
    Accuracy,
    Arm,
    ArmResult,
    Difference,
    Kind,
    Recalls,
    Steps,
    Tokens,
    Trial,
)
from lcc._core.stubs import ID_DIGITS

if TYPE_CHECKING:
    from lcc._analysis.trial.arms import Model
    from lcc._analysis.trial.journal import Outcome
    from lcc._analysis.trial.questions import Question
    from lcc._analysis.trial.run import CaseOutcomes

_ROWS: tuple[Kind | Literal["all"], ...] = (*KINDS, "all")


class _Answer(NamedTuple):
    kind: Kind
    in_context: bool
    outcome: Outcome


def digest_of_questions(questions: Iterable[Question]) -> str:
    return key_of(sorted(questions))[:ID_DIGITS]


def pool(
    cases: Sequence[CaseOutcomes], model: Model, route: str, keep_share: float, refused: int
) -> Trial:
    questions = []
    everything = []
    for each in cases:
        questions += each.case.questions
        everything.append(each.summary)
        for outcomes in each.arms.values():
            everything += [*outcomes.answers, outcomes.step]
    return Trial(
        schema=SCHEMA,
        route=route,
        model=_public_name(model.name),
        provider=cases[0].case.compacted.provider,
        window=model.window,
        keep_share=keep_share,
        sessions=len(cases),
        sessions_refused=refused,
        questions=len(questions),
        questions_digest=digest_of_questions(questions),
        context_tokens=sum(each.case.full.tokens for each in cases),
        arms=tuple(_arm_result(cases, arm) for arm in ARMS),
        differences=tuple(_differences(cases)),
        recalls=_recalls(_answers(cases, "lcc")),
        summary_tokens=_total([each.summary for each in cases]),
        summaries_cut_off=sum(each.summary.cut_off for each in cases),
        total_tokens=_total(everything),
    )


def _public_name(name: str) -> str:
    """Return a model's family and version. Its whole name may be a path, or name a company."""
    model = model_named(name)
    if not model.family:
        return ""
    major, minor = model.version
    return f"{model.family} {major}.{minor}"


def _answers(cases: Iterable[CaseOutcomes], arm: Arm) -> list[_Answer]:
    answers = []
    for each in cases:
        outcomes = each.arms[arm]
        for question, outcome in zip(each.case.questions, outcomes.answers, strict=True):
            in_context = question.is_answered_in(outcomes.arm.context.text)
            answers.append(_Answer(question.kind, in_context, outcome))
    return answers


def _total(outcomes: Sequence[Outcome]) -> Tokens:
    return Tokens(
        responses=sum(outcome.tokens.responses for outcome in outcomes),
        input=sum(outcome.tokens.input for outcome in outcomes),
        cached=sum(outcome.tokens.cached for outcome in outcomes),
        output=sum(outcome.tokens.output for outcome in outcomes),
    )


def _arm_result(cases: Sequence[CaseOutcomes], arm: Arm) -> ArmResult:
    answers = _answers(cases, arm)
    accuracy = []
    for kind in _ROWS:
        of_kind = [answer for answer in answers if kind in ("all", answer.kind)]
        if of_kind:
            right = sum(answer.outcome.right for answer in of_kind)
            in_context = sum(answer.in_context for answer in of_kind)
            accuracy.append(Accuracy(kind, len(of_kind), right, in_context))
    outcomes = [answer.outcome for answer in answers]
    steps = [each.arms[arm].step for each in cases]
    size = sum(each.arms[arm].arm.context.tokens for each in cases)
    return ArmResult(
        arm=arm,
        accuracy=tuple(accuracy),
        context_share=round(size / sum(each.case.full.tokens for each in cases), 4),
        tokens=_total(outcomes),
        tried_other_tools=sum(outcome.made_a_call for outcome in outcomes),
        cut_off=sum(outcome.cut_off for outcome in outcomes),
        steps=Steps(
            taken=len(steps),
            made_a_call=sum(step.made_a_call for step in steps),
            copied_stub=sum(step.copied_stub for step in steps),
            call_as_text=sum(step.call_as_text for step in steps),
            wrong_names=sum(step.wrong_names for step in steps),
        ),
    )


def _differences(cases: Sequence[CaseOutcomes]) -> Iterator[Difference]:
    for kind in _ROWS:
        for other in ARMS:
            means = _mean_leads(cases, other, kind)
            if other != "lcc" and means:
                interval = interval_of(means) if len(means) >= FEWEST_SESSIONS else None
                yield Difference(other, kind, len(means), rounded_mean(means), interval)


def _mean_leads(cases: Sequence[CaseOutcomes], other: Arm, kind: str) -> list[float]:
    """Return, for each session with questions of a kind, how far lcc is ahead of another arm."""
    means = []
    for each in cases:
        leads = []
        for place, question in enumerate(each.case.questions):
            if kind in ("all", question.kind):
                ours, theirs = each.arms["lcc"].answers[place], each.arms[other].answers[place]
                leads.append(int(ours.right) - int(theirs.right))
        if leads:
            means.append(fmean(leads))
    return means


def _recalls(answers: Sequence[_Answer]) -> Recalls:
    had_to = [answer.outcome for answer in answers if not answer.in_context]
    had_no_need = [answer.outcome for answer in answers if answer.in_context]
    return Recalls(
        had_to=len(had_to),
        looked=sum(outcome.looked for outcome in had_to),
        found=sum(outcome.found for outcome in had_to),
        right=sum(outcome.right for outcome in had_to),
        had_no_need=len(had_no_need),
        looked_needlessly=sum(outcome.looked for outcome in had_no_need),
    )
