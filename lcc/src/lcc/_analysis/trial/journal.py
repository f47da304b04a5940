"""The file in which a trial keeps what it has paid for, so that it can be resumed."""

from __future__ import annotations

import json
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from lcc._analysis.trial.cases import Plan
from lcc._core.errors import LccError
from lcc._core.files import append_whole, make_private_folder, write_whole
from lcc._core.jsontext import to_json
from lcc._core.reports.trial import Tokens
from lcc._core.stubs import digest_of
from lcc._core.text import encode

_KEPT_SECONDS = 30 * 24 * 3600


class Outcome(msgspec.Struct, omit_defaults=True):
    """What came of one exchange. Of the model's words, only a summary is kept."""

    tokens: Tokens
    cut_off: bool = False
    summary: str = ""
    right: bool = False
    looked: bool = False
    found: bool = False
    made_a_call: bool = False
    """Of any tool but lcc's own."""
    copied_stub: bool = False
    call_as_text: bool = False
    wrong_names: bool = False


class _Line(msgspec.Struct, omit_defaults=True):
    plan: Plan | None = None
    key: str = ""
    outcome: Outcome | None = None


def key_of(*parts: object) -> str:
    return digest_of(encode(to_json(parts)))[:32]


class Journal:
    """A line is appended for each result. One that a kill has torn is skipped."""

    def __init__(self, data_folder: Path, name: str, *, fresh: bool) -> None:
        """Read the journal, unless the trial is to start afresh. Nothing is written yet."""
        self.path = data_folder / "trials" / f"{name}.jsonl"
        self.plan = Plan(0, [])
        """That of the last run."""
        self.outcomes: dict[str, Outcome] = {}
        self._is_new = fresh or not self.path.exists()
        if not self._is_new:
            self._read()

    def _read(self) -> None:
        try:
            lines = self.path.read_bytes().strip().splitlines()
        except OSError as error:
            raise LccError(f"{self.path} cannot be read: {error.strerror}") from error
        for text in lines:
            with suppress(ValueError, msgspec.ValidationError):
                line = msgspec.convert(json.loads(text), _Line)
                if line.plan:
                    self.plan = line.plan
                if line.outcome:
                    self.outcomes[line.key] = line.outcome
        # The plan is the first line, so a kill can leave nothing else without it.
        if len(lines) > 1 and not self.plan.cuts:
            raise LccError(
                f"the answers in {self.path} cannot be read; --fresh asks for all of them again"
            )

    def start(self, plan: Plan) -> None:
        """Record the plan, which also shows that results can be kept. Old journals are deleted."""
        try:
            make_private_folder(self.path.parent)
            if self._is_new:
                write_whole(self.path, b"")
            self.path.touch()
            for other in self.path.parent.glob("*.jsonl"):
                if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    other.unlink()
        except OSError as error:
            raise LccError(f"cannot keep answers in {self.path}: {error.strerror}") from error
        if not set(plan.cuts) <= set(self.plan.cuts) or plan.questions > self.plan.questions:
            self._append(_Line(plan=plan))

    def record(self, key: str, outcome: Outcome) -> None:
        self._append(_Line(key=key, outcome=outcome))
        self.outcomes[key] = outcome

    def _append(self, line: _Line) -> None:
        append_whole(self.path, b"\n" + to_json(msgspec.to_builtins(line)).encode())
