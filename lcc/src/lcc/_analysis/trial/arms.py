"""What each arm is sent, and how its replies are marked."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from lcc._analysis.trial import faults
from lcc._analysis.trial.cases import LCC_TOOLS, SYSTEM_PROMPT, Case, Context
from lcc._analysis.trial.conversation import text_block
from lcc._analysis.trial.journal import Outcome, key_of
from lcc._core.errors import LccError
from lcc._core.exchanges import Ending, Exchange, ExchangeResult
from lcc._core.reports.trial import Tokens

if TYPE_CHECKING:
    from lcc._analysis.trial.questions import Question
    from lcc._core.clients import ToolDefinition
    from lcc._core.reports.trial import Arm

SUMMARY_PROMPT = """This session is about to be compacted. Write the summary that will replace all \
of it. You will go on from the summary alone, so keep whatever you may need: the user's requests \
and instructions in their own words, decisions, the files that you read or changed with the code \
that matters, errors and their fixes, exact names and values, and what is left to do. Reply with \
the summary only, and call no tool."""
STEP_PROMPT = "Carry on with the task from where you were. Take only the next step."

_AFTER_SUMMARY = "This session was compacted. This is your summary of it:\n\n"
_NOT_RUN = "This tool cannot run now. Reply without it."
_NO_MORE_CALLS = "No more calls can be made. Reply now."
_MOST_CALLS = 8
_CALLS_AFTER_THE_LAST = 2
_LONGEST_REPLY = 16_000
"""In tokens. The APIs advise streaming only for more."""
_REPLY_SHARE = 0.1


class Refused(LccError):
    """A request of one session was refused. Those of others may not be."""


@dataclass(frozen=True)
class Model:
    name: str
    window: int
    ask: Callable[[Exchange], ExchangeResult]

    @property
    def reply_tokens(self) -> int:
        return min(_LONGEST_REPLY, round(_REPLY_SHARE * self.window))


@dataclass
class _Calls:
    """Answers the calls of one exchange, and remembers them."""

    arm: CaseArm
    ends_at_a_call: bool = False
    looked_up: list[str] = field(default_factory=list)
    others: list[tuple[str, object]] = field(default_factory=list)
    count: int = 0

    @property
    def went_on_too_long(self) -> bool:
        return self.count > _MOST_CALLS + _CALLS_AFTER_THE_LAST

    def answer(self, name: str, arguments: object) -> str | None:
        self.count += 1
        is_look_up = self.arm.name == "lcc" and any(tool.name == name for tool in LCC_TOOLS)
        if not is_look_up:
            self.others.append((name, arguments))
        if self.went_on_too_long or (self.ends_at_a_call and self.others):
            return None
        if self.count > _MOST_CALLS:
            return _NO_MORE_CALLS
        if not is_look_up:
            return _NOT_RUN
        self.looked_up.append(self.arm.case.compacted.look_up(name, arguments))
        return self.looked_up[-1]


def context_of_summary(summary: str, tokens: int) -> Context:
    message = {"role": "user", "content": [text_block(_AFTER_SUMMARY + summary)]}
    return Context([message], summary, tokens)


@dataclass(frozen=True)
class CaseArm:
    """One arm of one case."""

    name: Arm
    case: Case
    context: Context

    @property
    def tools(self) -> list[ToolDefinition]:
        """The session's tools are there for the questions too, so that one cache serves all."""
        if self.name == "lcc":
            return [*self.case.tools, *LCC_TOOLS]
        return self.case.tools

    @cached_property
    def _fingerprint(self) -> str:
        # Two cases may have the same summary, as when it is empty.
        return key_of(self.case.full.history, self.context.history, self.tools)

    def key_for(self, prompt: str) -> str:
        """Return the journal's key for an exchange. It changes with anything that is sent."""
        return key_of(self.name, self._fingerprint, prompt)

    def _exchange(self, model: Model, prompt: str, calls: _Calls) -> tuple[str, Outcome]:
        exchange = Exchange(
            model.name,
            SYSTEM_PROMPT,
            self.context.history,
            prompt,
            self.tools,
            calls.answer,
            model.reply_tokens,
        )
        result = model.ask(exchange)
        if result.ending is Ending.TOO_LONG and not result.responses:
            raise Refused(
                f"a context of about {self.context.tokens:,} tokens is more than the model takes; "
                "give the size that it does take as --window"
            )
        tokens = Tokens(
            result.responses, result.input_tokens, result.cached_tokens, result.output_tokens
        )
        return result.text, Outcome(
            tokens,
            cut_off=result.ending is not Ending.DONE or calls.went_on_too_long,
            looked=bool(calls.looked_up),
            made_a_call=bool(calls.others),
        )

    def summarise(self, model: Model) -> Outcome:
        text, outcome = self._exchange(model, SUMMARY_PROMPT, _Calls(self))
        outcome.summary = text.strip()
        outcome.cut_off = outcome.cut_off or not outcome.summary
        return outcome

    def answer(self, model: Model, question: Question) -> Outcome:
        calls = _Calls(self)
        text, outcome = self._exchange(model, question.prompt, calls)
        outcome.right = question.is_answered_in(text)
        outcome.found = any(map(question.is_answered_in, calls.looked_up))
        return outcome

    def carry_on(self, model: Model) -> Outcome:
        """Have the model take one step. It may look things up first, and its call is not run."""
        calls = _Calls(self, ends_at_a_call=True)
        text, outcome = self._exchange(model, STEP_PROMPT, calls)
        outcome.call_as_text = not calls.others and faults.is_call_as_text(text, self.tools)
        for name, arguments in calls.others:
            outcome.copied_stub |= faults.holds_a_stub(arguments)
            # Arguments that were cut off are broken through no fault of the context.
            if not outcome.cut_off:
                outcome.wrong_names |= faults.has_wrong_names(name, arguments, self.tools)
        return outcome
