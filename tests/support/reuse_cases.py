"""Transcripts in which only the specialist's predictions can tell what will be needed.

Each has outputs of one shape, with equally many names that are found nowhere else. The agent is
working on one of the older outputs. No prompt has a word of any output. So neither coverage,
nor age, nor the goal favours that one.
"""

import random
from typing import NamedTuple

from lcc.testing import TranscriptBuilder

OUTPUTS = 12
NAMES = 12
NEEDED_PLACES = (1, 2, 3, 4)
"""All are in the older half, which is what goes if age decides."""


class ReuseCase(NamedTuple):
    messages: list
    needed: list
    """The names that the agent would write next."""


def made_up_word(draw):
    syllables = []
    for _ in range(3):
        syllables.append(draw.choice("bdgklmnprtvz") + draw.choice("aeiou"))
    return "".join(syllables)


def made_up_names(draw, topic, count=NAMES):
    return [f"{topic}_{made_up_word(draw)}" for _ in range(count)]


def start_with_listings(draw, place, needed_names):
    """Return a builder with many listings of functions. The one at `place` has the given names."""
    builder = TranscriptBuilder().user("Please carry on.")
    for number in range(OUTPUTS):
        names = needed_names if number == place else made_up_names(draw, made_up_word(draw))
        lines = [f"def {name}(request, limit): return None\n" for name in names]
        builder.call("Bash", "".join(lines), command=f"./list {number}")
    return builder


def listing_being_worked_through(draw, place):
    """The agent has used the first three names of one listing."""
    names = made_up_names(draw, made_up_word(draw), NAMES + 3)
    builder = start_with_listings(draw, place, names)
    for name in names[:3]:
        builder.call("Bash", "Done.", command=f"./check {name}")
    return ReuseCase(builder.chat().messages, needed=names[3:])


def topic_just_announced(draw, place):
    """The agent has used no name yet, but has said a word that is part of those in one listing."""
    topic = made_up_word(draw)
    names = made_up_names(draw, topic)
    builder = start_with_listings(draw, place, names).chat()
    builder.assistant(f"Next I will rename the {topic} functions.").user("Go on.")
    return ReuseCase(builder.messages, needed=names)


def file_being_edited(draw, place):
    """The agent has read many files, and has just changed a word in one of them."""
    builder = TranscriptBuilder().user("Please carry on.")
    files = []
    for _ in range(OUTPUTS):
        path = f"/app/{made_up_word(draw)}.py"
        names = made_up_names(draw, made_up_word(draw))
        lines = [f"def {name}(request, limit): return None\n" for name in names]
        builder.call("Read", "# draft\n" + "".join(lines), file_path=path)
        files.append((path, names))
    path, names = files[place]
    builder.call("Edit", "Done.", file_path=path, old_string="# draft", new_string="# final")
    return ReuseCase(builder.chat().messages, needed=names)


KINDS = (listing_being_worked_through, topic_just_announced)


def cases_of(kind):
    for place in NEEDED_PLACES:
        yield kind(random.Random(place), place)
