"""What a work of `growth.py` runs on: one size of input, a clock, and a home of its own."""

import os
import sys
from functools import cached_property
from pathlib import Path

import inputs
from loops import steps_of
from timing import GIVE_UP_SECONDS, LCC, once

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))

import conversations

GOAL = "why the tests fail"
STASH = ".local/share/lcc/stash"


class Bench:
    """One size of input, and what the works on it have left."""

    def __init__(self, works, session, folder, clock):
        self.session = session
        self.results = {}
        self._works = works
        self._folder = folder
        self._clock = clock
        self._outcomes = {}
        self.home = None

    def seconds_of(self, name):
        """Do a work in a new home, unless it has been done, and go to the home that it used."""
        if name not in self._outcomes:
            self._enter(self._folder / f"{len(list(self._folder.glob('*')))}")
            self._outcomes[name] = self._works[name](self), self.home
        seconds, home = self._outcomes[name]
        self._enter(home)
        return seconds

    def go_on_from(self, name):
        """Go to the home that another work has left."""
        self.seconds_of(name)

    def _enter(self, home):
        home.mkdir(parents=True, exist_ok=True)
        self.home = home
        os.environ["HOME"] = str(home)

    def timed(self, call, *arguments, **options):
        started = self._clock()
        return call(*arguments, **options), self._clock() - started

    def run(self, *words, stdin=b""):
        timing, seconds = self.timed(once, [LCC, *words], self.home, stdin)
        return seconds if timing.seconds < GIVE_UP_SECONDS else float("inf")

    def require_a_pass(self):
        """Fail if nothing was stashed. A hook or a window may decline, which takes no time."""
        if not any((self.home / STASH).glob("*")):
            raise RuntimeError("the work made no pass")

    def file(self, name, content):
        (self.home / name).write_bytes(content)
        return name

    @cached_property
    def messages(self):
        return inputs.messages_of(self.session)

    @cached_property
    def steps(self):
        return list(steps_of(self.session, 0))

    @cached_property
    def window(self):
        """One that the session about fills, so that a hook's pass makes room at every size."""
        return len(str(self.plain_messages)) // 3

    @cached_property
    def plain_messages(self):
        """The conversation with only what every client can store."""
        messages = [{"role": "user", "content": [{"type": "text", "text": GOAL}]}]
        for step in self.steps:
            uses = [conversations.Use(*call) for call in step.calls]
            messages += conversations.anthropic(
                conversations.Step(step.text, uses, "", step.prompts)
            )
        return [message for message in messages if message["content"]]
