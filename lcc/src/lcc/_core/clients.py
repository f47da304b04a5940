"""What the host and a client plugin exchange."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from lcc._core.events import Event, Outcome
    from lcc._core.model import Transcript
    from lcc._core.reports.passes import PassReport
    from lcc._core.source import Session, Source


class Status(Enum):
    OK = "ok"
    NOTE = "note"
    FIX = "FIX"


class Finding(NamedTuple):
    """One line of `lcc doctor`. Unless all is well, its text says what to run."""

    status: Status
    subject: str
    text: str


class ToolDefinition(NamedTuple):
    name: str
    description: str
    schema: Mapping[str, Any]
    """The JSON Schema of its arguments."""


class ToolReply(NamedTuple):
    texts: tuple[str, ...]
    image: tuple[str, str] | None = None
    """Its media type, and its bytes in base64."""


class Draft(Protocol):
    """A pass that is ready to be ranked. Nothing of it is stored until it is committed."""

    @property
    def transcript(self) -> Transcript: ...

    @property
    def candidate_count(self) -> int: ...

    def reaches_target(self) -> bool:
        """Rank and select, unless that is done, and say whether it was enough."""

    def preview(self) -> tuple[bytes, PassReport]:
        """Render the output, check it, and report on it with estimated counts."""

    def commit(self, session: Session) -> PassReport:
        """Stash what leaves in the preview, and record the pass. Only then hand out its output."""

    def decline(self) -> None:
        """Keep the report of a pass that is not made, for `lcc explain`."""


class Services(Protocol):
    """What the host does for a client plugin. A bad standing setting gives way to its default."""

    @property
    def data_folder(self) -> Path: ...

    @property
    def target_share(self) -> float:
        """The share of a context that the user wants a pass to remove."""

    def with_options(self, **options: object) -> Services:
        """The same services under these settings, which must be the user's own, never a model's.

        Naming a remote `provider` here is consent to it.
        """

    def check_options(self) -> None:
        """Raise now if every pass would fail, as with an unknown provider."""

    def setting_variables(self) -> list[str]:
        """The names of the environment variables that hold the host's settings."""

    def executable(self) -> str:
        """The full path of this `lcc`, for a client on whose PATH it may not be."""

    def take_notices(self) -> tuple[str, ...]:
        """What the user should hear of since the last call, such as a typo in the settings."""

    def start_session(self) -> list[ToolDefinition]:
        """Make the stash ready, and give the tools to offer the model."""

    def call_tool(self, name: str, arguments: Mapping[str, Any], session_id: str) -> ToolReply:
        """Answer `recall` or `search` for a model. A search covers only that session."""

    def find_copied_stub(self, arguments: object, session_id: str, *, inputs_leave: bool) -> str:
        """The id of a stub that a tool call holds in place of content, or an empty string.

        Models imitate a stubbed input. `inputs_leave` says whether the user lets inputs go.
        """

    def read(self, source: Source, reader: str) -> Transcript:
        """Read a source with the reader of this name."""

    def thinking_that_stays(self, transcript: Transcript) -> set[int]:
        """The ids of the thinking blocks that a pass would leave as they are."""

    def draft(
        self, source: Source, reader: str, *, goal: str = "", share: float, inputs: bool = False
    ) -> Draft:
        """Prepare a pass that removes this `share`, unless the user has set a ceiling."""

    def archive(self, transcript: Transcript, session: Session, why: str) -> None:
        """Stash a whole context that the client is about to summarise, for search and recall."""

    def record(self, outcome: Outcome, session: Session, detail: str = "", tokens: int = 0) -> None:
        """Note in the ledger what happened in place of a pass, at a context of so many tokens."""

    def events(self, session_id: str, limit: int) -> Sequence[Event]:
        """What the ledger has of a session, newest first."""
