"""Work out what each line of a log is worth.

A line is *of interest* if it reports a failure or matches the goal. That interest spreads to the
lines around it, which are its context. Only arithmetic and square roots are used, on which all
machines agree.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

from lcc.plugin import LogLine, read_log_line
from lcc_providers_rules._logs.goal import Goal
from lcc_providers_rules._logs.templates import Template, templates_of

# Position. Distances are in lines, of which a routine one counts as only a part.
_OF_THE_END = 0.6
"""How much the log's end counts, beside the first command that exits with an error."""
_LATER_EXIT = 0.4
"""Each further such exit counts less, since it often follows from the first."""
_HALF_NEAR = 35.0
_FAR = 0.2
_HALF_LAST = 10.0
_OF_LAST_LINES = 0.35

# Interest.
_OF_AN_EXIT = 0.5
_OF_A_ROUTINE_FAILURE = 0.3
_REPEAT = 0.2
"""Each further line of one template counts less."""
_OF_A_VAGUE_MATCH = 0.4
_OF_A_RARE_MATCH = 2.0
_OF_A_MATCH_BESIDE_FAILURES = 0.2

# Context: the share of the interest that passes from one line to the next.
_ONWARDS = 0.82
_INTO_AN_INDENT = 0.93
_LEAST_IN_AN_INDENT = 0.15
"""This share reaches all the indented lines under one, so that a traceback stays whole."""
_PAST_AN_EXIT = 0.15
_BACKWARDS = 0.55

_OWN = 0.7
_USUAL_CHARACTERS = 150
_OF_RARITY = 0.01
_OF_ROUTINE_CONTEXT = 0.7


class Worth(NamedTuple):
    amount: float
    reason: str
    """Why the line may go."""


def worths_of(texts: Sequence[str], goal: Goal) -> list[Worth]:
    """Return the worth of each of a log's lines."""
    lines = list(map(read_log_line, texts))
    templates = templates_of(line.plain for line in lines)
    counts = Counter(templates)
    rarities = []
    for line, template in zip(lines, templates, strict=True):
        rarities.append(1 / sqrt(counts[template]) if line.plain else 0)
    nearness, lateness = _positions(lines, rarities)
    interests = _interests(lines, rarities, nearness, goal)
    _lessen_repeats(interests, templates)
    contexts = _spread(lines, interests)

    worths = []
    for index, line in enumerate(lines):
        rarity = rarities[index]
        # A long message says more, though not in proportion.
        own = _OWN * interests[index] * (1 + min(len(line.plain) / _USUAL_CHARACTERS, 2))
        amount = own + contexts[index] + _OF_RARITY * rarity
        amount += _OF_LAST_LINES * lateness[index] * sqrt(rarity)
        if not interests[index]:
            amount *= _OF_ROUTINE_CONTEXT + (1 - _OF_ROUTINE_CONTEXT) * rarity
        worths.append(Worth(amount if line.plain else 0, _explain(line, counts[templates[index]])))
    return worths


def _positions(lines: list[LogLine], rarities: list[float]) -> tuple[list[float], list[float]]:
    """Return how closely an exit or the log's end follows each line, widely and narrowly."""
    nearness = [0.0] * len(lines)
    lateness = [0.0] * len(lines)
    exits_before = sum(line.is_exit for line in lines)
    of_exit = 0.0
    to_exit = 0.0
    to_end = 0.0
    for index in reversed(range(len(lines))):
        if lines[index].is_exit:
            exits_before -= 1
            of_exit = 1 / (1 + _LATER_EXIT * exits_before)
            to_exit = 0
        for weight, distance in ((_OF_THE_END, to_end), (of_exit, to_exit)):
            steps = 1 + distance / _HALF_LAST
            nearness[index] = max(nearness[index], _FAR + weight / (1 + distance / _HALF_NEAR))
            lateness[index] = max(lateness[index], weight / (steps * steps))
        to_exit += rarities[index]
        to_end += rarities[index]
    return nearness, lateness


def _interests(
    lines: list[LogLine], rarities: list[float], nearness: list[float], goal: Goal
) -> list[float]:
    """Return each line's own interest."""
    matches = goal.matches([line.plain for line in lines])
    best_match = max(matches)
    of_best_match = _OF_A_VAGUE_MATCH + _OF_A_RARE_MATCH * best_match
    if goal.is_about_a_failure:
        of_best_match = _OF_A_MATCH_BESIDE_FAILURES * best_match

    interests = []
    for index, after_a_match in enumerate(_spread(lines, matches)):
        line = lines[index]
        interest = line.failure * (nearness[index] + after_a_match)
        interest *= _OF_A_ROUTINE_FAILURE + (1 - _OF_A_ROUTINE_FAILURE) * rarities[index]
        if line.is_exit:
            interest *= _OF_AN_EXIT  # it says that something failed, but not why
        if matches[index]:
            share = matches[index] / best_match
            interest += of_best_match * share * share
        interests.append(interest)
    return interests


def _lessen_repeats(interests: list[float], templates: list[Template]) -> None:
    """Of the lines of one template, let only the best keep all of its interest."""
    better: Counter[Template] = Counter()
    for index in sorted(range(len(interests)), key=interests.__getitem__, reverse=True):
        interests[index] /= 1 + _REPEAT * better[templates[index]]
        better[templates[index]] += 1


def _spread(lines: list[LogLine], interests: list[float]) -> list[float]:
    """Return for each line the most interest that reaches it, from itself or from nearby."""
    reached = []
    carried = 0.0
    of_entry = 0.0
    for line, interest in zip(lines, interests, strict=True):
        if line.plain:
            carried *= _INTO_AN_INDENT if line.is_indented else _ONWARDS
        if line.plain and not line.is_indented:
            of_entry = interest
        carried = max(carried, interest, _LEAST_IN_AN_INDENT * of_entry)
        reached.append(carried)
        if line.is_exit:
            carried *= _PAST_AN_EXIT  # what follows is another command's
    carried = 0.0
    for index in reversed(range(len(lines))):
        if lines[index].plain:
            carried *= _BACKWARDS
        carried = max(carried, interests[index])
        reached[index] = max(reached[index], carried)
    return reached


def _explain(line: LogLine, of_its_template: int) -> str:
    if line.failure:
        return "other lines say more about a failure, or stand nearer to its end"
    if of_its_template > 2:
        return "routine lines, of which the log has more"
    return "it is far from any failure, and from the goal's words"
