"""What `compact` and `restore` give back."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from lcc._core.text_files import decode_file, without_stray_bytes

if TYPE_CHECKING:
    from lcc._core.reports.passes import PassReport

ReportT = TypeVar("ReportT", "PassReport", "RestoreReport")


@dataclass(frozen=True)
class RestoreReport:
    restored: int
    """How many outputs, inputs or texts came back."""
    resume: str = ""
    notices: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    """The ids of the stubs that stay because their blobs were not found."""
    checkpoint: bool = False
    """Whether the result goes into the session itself."""


@dataclass(frozen=True)
class Result(Generic[ReportT]):
    report: ReportT
    content: bytes = b""
    """The output, in the input's format; for a checkpoint, what was appended.

    Empty if nothing was applied, as in a dry run.
    """
    path: Path | None = None
    """Where it was written, if anywhere."""

    @property
    def text(self) -> str:
        """The output to read or to show. For the exact bytes of a plain text, take `content`."""
        return without_stray_bytes(decode_file(self.content).text)

    @property
    def messages(self) -> Any:
        """The output of a message array, parsed, in the shape that it came in."""
        return json.loads(self.content)
