"""The page of a trial."""

from __future__ import annotations

from lcc._core.pages.page import Page, Section, Table, plural
from lcc._core.reports.trial import FEWEST_SESSIONS, ArmResult, Difference, Recalls, Trial

_ARM_NAMES = {
    "full": "full context",
    "lcc": "lcc",
    "lcc_no_tools": "lcc, no tools",
    "summary": "summary",
}
_KIND_NAMES = {
    "value": "Values used later",
    "line": "Lines used later",
    "stashed": "Values only in the stash",
    "instruction": "First prompt",
    "all": "All",
}
_LEAST_ACCURACY_OF_FULL = 0.5
_LEAST_SHARE_COUNTED = 0.4
"""Of the estimate, which errs on the high side for a model that lcc does not know."""


def trial_page(trial: Trial) -> Page:
    sections = [
        _opening_section(trial),
        _accuracy_section(trial.arms),
        _difference_section(trial),
        _recall_section(trial.recalls),
        _token_section(trial),
        _step_section(trial.arms),
    ]
    title = f"{plural(trial.questions, 'question')} in {plural(trial.sessions, 'session')}"
    return Page(title, sections)


def _share(count: int, total: int) -> str:
    return f"{count / total:.0%}" if total else "-"


def _header(first: str, arms: tuple[ArmResult, ...]) -> tuple[str, ...]:
    return (first, *(_ARM_NAMES[arm.arm] for arm in arms))


def _opening_section(trial: Trial) -> Section:
    shares = {}
    for arm in trial.arms:
        overall = arm.accuracy[-1]
        shares[arm.arm] = overall.right / overall.asked
    paragraphs = [
        f"Right answers: {shares['lcc']:.0%} with lcc, {shares['full']:.0%} with the full "
        f"context, and {shares['summary']:.0%} after a summary."
    ]
    if shares["full"] < _LEAST_ACCURACY_OF_FULL:
        paragraphs.append(
            "The model missed most questions even with the full context, so this trial says "
            "nothing about lcc."
        )
    if 0 < trial.summary_tokens.input < _LEAST_SHARE_COUNTED * trial.context_tokens:
        paragraphs.append(
            "The server counted far fewer tokens than the full contexts hold. It may have cut "
            "them short, so check that it takes the whole window."
        )
    if trial.sessions_refused:
        refused = plural(trial.sessions_refused, "more session")
        paragraphs.append(f"Left out: {refused}, for which a request was refused.")
    paragraphs.append(
        f"Model: {trial.model or 'not named here'}, through {trial.route}. Passes: "
        f"{trial.provider}, as deep as in a window of {trial.window:,} tokens. "
        f"Questions: {trial.questions_digest}."
    )
    return Section(paragraphs=tuple(paragraphs))


def _accuracy_section(arms: tuple[ArmResult, ...]) -> Section:
    table = Table(_header("Question", arms), [])
    for of_kind in zip(*(arm.accuracy for arm in arms), strict=True):
        name = f"{_KIND_NAMES[of_kind[0].kind]} ({of_kind[0].asked:,})"
        table.rows.append((name, *(_share(each.right, each.asked) for each in of_kind)))
    held = [_share(arm.accuracy[-1].in_context, arm.accuracy[-1].asked) for arm in arms]
    table.rows.append(("The context held the answer", *held))
    caution = (
        "Each question asks for exact text, which a summary is not meant to keep. The values "
        "only in the stash are chosen for having left the context, so they test recall."
    )
    return Section("Right answers", (caution,), table)


def _format_difference(difference: Difference) -> str:
    mean = f"{100 * difference.mean:+.0f}"
    if not difference.interval:
        return mean
    return f"{mean} [{100 * difference.interval.low:+.0f}, {100 * difference.interval.high:+.0f}]"


def _difference_section(trial: Trial) -> Section:
    others = dict.fromkeys(_ARM_NAMES[each.against] for each in trial.differences)
    cells_by_kind: dict[str, list[str]] = {}
    for difference in trial.differences:
        cells_by_kind.setdefault(difference.kind, []).append(_format_difference(difference))
    table = Table(("Question", *others), [])
    for kind, cells in cells_by_kind.items():
        table.rows.append((_KIND_NAMES[kind], *cells))
    method = (
        "Each is a mean over sessions, on the same questions. A 95% interval, from resampling "
        f"sessions, needs {FEWEST_SESSIONS} or more of them."
    )
    return Section("lcc's lead over each other arm, in points", (method,), table)


def _recall_section(recalls: Recalls) -> Section:
    paragraphs = []
    if recalls.had_to:
        paragraphs.append(
            f"For {plural(recalls.had_to, 'question')}, the answer had left the context. The "
            f"model called recall or search for {_share(recalls.looked, recalls.had_to)} of "
            f"them, got the answer back for {_share(recalls.found, recalls.had_to)}, and was "
            f"right in {_share(recalls.right, recalls.had_to)}."
        )
    else:
        paragraphs.append("No answer had left the context.")
    if recalls.had_no_need:
        paragraphs.append(
            f"Where the answer was still there, it called them for {recalls.looked_needlessly:,} "
            f"of {plural(recalls.had_no_need, 'question')}."
        )
    return Section("Recall", tuple(paragraphs))


def _token_section(trial: Trial) -> Section:
    def for_each_question(tokens: int) -> str:
        return f"{tokens / trial.questions:,.0f}" if tokens else "-"

    arms = trial.arms
    rows = [
        ("Size of the context", *(f"{arm.context_share:.0%}" for arm in arms)),
        ("Input, with recalls", *(for_each_question(arm.tokens.input) for arm in arms)),
        ("Of that, cached", *(_share(arm.tokens.cached, arm.tokens.input) for arm in arms)),
        ("Output", *(for_each_question(arm.tokens.output) for arm in arms)),
        ("Responses", *(f"{arm.tokens.responses / trial.questions:.1f}" for arm in arms)),
        ("Tried another tool", *(_share(arm.tried_other_tools, trial.questions) for arm in arms)),
        ("Cut off", *(_share(arm.cut_off, trial.questions) for arm in arms)),
    ]
    paragraphs = [
        f"Writing the summaries took {trial.summary_tokens.input:,} input and "
        f"{trial.summary_tokens.output:,} output tokens, and the whole trial "
        f"{trial.total_tokens.input:,} and {trial.total_tokens.output:,}."
    ]
    if trial.summaries_cut_off:
        paragraphs.append(f"Summaries that were cut off or empty: {trial.summaries_cut_off:,}.")
    return Section("Tokens", tuple(paragraphs), Table(_header("For each question", arms), rows))


def _step_section(arms: tuple[ArmResult, ...]) -> Section:
    rows = [
        ("Steps", *(f"{arm.steps.taken:,}" for arm in arms)),
        ("With a call", *(f"{arm.steps.made_a_call:,}" for arm in arms)),
        ("A stub or note in a call", *(f"{arm.steps.copied_stub:,}" for arm in arms)),
        ("A call written as text", *(f"{arm.steps.call_as_text:,}" for arm in arms)),
        ("A wrong tool or argument name", *(f"{arm.steps.wrong_names:,}" for arm in arms)),
    ]
    return Section("Carrying on for one step", table=Table(_header("Count", arms), rows))
