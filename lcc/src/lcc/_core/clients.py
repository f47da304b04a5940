"""What the host and a client plugin exchange."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from lcc._core.model import Edits, Transcript, Usage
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


class Occasion(Enum):
    """Why a pass over a running conversation comes up. `lcc doctor` shows the value."""

    REQUEST = "on request"
    FULL = "the context was full"
    TURN_END = "at the end of a turn"
    MID_TURN = "before a request"
    COLD_CACHE = "the prompt cache had expired"


class LiveContext(NamedTuple):
    """What a client knows of a running conversation. Sizes are in the model's own tokens."""

    session: Session
    occasion: Occasion
    limit: float = 0
    """The size at which the client compacts by itself, or 0 if that is unknown."""
    tokens: float = 0
    """The API's count of the last request, or 0 if there has been none since a compaction."""
    fixed: float = 0
    """The client's estimate of its system prompt and tools, or 0 if it has none."""
    requests: int = 0
    """How many requests were made since the last compaction, or 0 if that is unknown."""
    chosen_threshold: float = 0
    """The size from which the user wants a pass after a turn, or 0 to leave that to the policy."""
    is_subagent: bool = False


class Advice(NamedTuple):
    is_due: bool
    ask_again_at: float
    """Within a turn, there is no need to ask under this size while the prompt cache is warm."""


class Progress(NamedTuple):
    """What the passes have done in a running session. Sizes are in the model's own tokens."""

    tokens: float
    """The context's size: the API's count, or else what the last pass left, or else 0."""
    passes: Sequence[tuple[int, int]]
    """The sizes before and after each pass, oldest first, without any that was taken back."""
    subagent_passes: int
    summaries: int
    due_at: float
    """About the size from which the context's occasion brings the next pass."""
    pins: Sequence[str]


class Verdict(Enum):
    PASS = "pass"
    LEAVE = "leave"
    """A pass would free little, and nothing needs the room."""
    SUMMARISE = "summarise"
    """The room is needed, and a pass cannot make it."""


class Draft(Protocol):
    """A pass that is made and checked in memory. Nothing of it is stored until it is committed."""

    @property
    def verdict(self) -> Verdict: ...

    @property
    def output(self) -> bytes: ...

    @property
    def report(self) -> PassReport: ...

    @property
    def size_before(self) -> float:
        """In the model's tokens, with the system prompt."""

    @property
    def size_after(self) -> float: ...

    def commit(self) -> None:
        """Stash what leaves, and record the pass. Only then hand out its output."""

    def decline(self) -> None:
        """Record that the pass is not made, so that it is not tried again at once."""


class Undo(NamedTuple):
    """A running context without its last pass, made and checked in memory."""

    output: bytes
    size_after: float
    """In the model's tokens, with the system prompt."""
    commit: Callable[[], None]
    """Record it, so that no pass follows at once. Only then hand out the output."""


class SummaryPlan(NamedTuple):
    """How to summarise no more of a context than is needed."""

    keep_from: int
    """The id of the first block that may stay. Who cuts later keeps the prompts in between."""
    prompts: Sequence[int]
    """The ids of the user's prompts before that block, to put back after the summary."""
    edits: Edits
    """What the thinking in the blocks that stay needs, since its history changes."""
    note: str
    """Tells the agent that search and recall reach what was summarised."""


class Services(Protocol):
    """What the host does for a client plugin. A bad standing setting gives way to its default."""

    @property
    def data_folder(self) -> Path: ...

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
        """The id of a stub or a note that a call holds in place of content, or an empty string.

        Models imitate a stubbed input. `inputs_leave` says whether the user lets inputs go.
        """

    def read(self, source: Source, reader: str) -> Transcript:
        """Read a source with the reader of this name."""

    def thinking_that_stays(self, transcript: Transcript) -> set[int]:
        """The ids of the thinking blocks that a pass would leave as they are."""

    def advise(self, context: LiveContext) -> Advice:
        """Say whether to start a pass now. This reads only the ledger, so it is quick."""

    def size_of(
        self, transcript: Transcript, context: LiveContext, usage: Sequence[Usage] = ()
    ) -> float:
        """The size of a request with this transcript, by the API's counts as far as they go."""

    def draft(
        self,
        source: Source,
        reader: str,
        context: LiveContext,
        *,
        goal: str = "",
        usage: Sequence[Usage] = (),
    ) -> Draft:
        """Make a pass in memory, as deep as the policy goes, and judge it.

        `usage` has the API's counts since the last compaction, by which sizes are calibrated.
        """

    def record_failure(self, context: LiveContext, why: str) -> None:
        """Note in the ledger that a pass failed, and that the context stays as it is."""

    def plan_summary(
        self, transcript: Transcript, context: LiveContext, usage: Sequence[Usage] = ()
    ) -> SummaryPlan:
        """Choose what a summary need not cover. It works even if the stash does not."""

    def archive(self, transcript: Transcript, context: LiveContext, why: str) -> None:
        """Stash a whole context that the client is about to summarise, for search and recall."""

    def progress(self, context: LiveContext) -> Progress:
        """Say what the passes have done so far, and when the next is due. It changes nothing."""

    def check_undo(self, context: LiveContext) -> None:
        """Raise, saying why, if the ledger shows that the last pass cannot be taken back."""

    def undo(self, source: Source, reader: str, context: LiveContext) -> Undo:
        """Take back the last committed `Draft`, and keep all that came since, or raise.

        Thinking does not come back, and a picture comes back as a stub.
        """

    def last_report(self, session_id: str) -> PassReport:
        """The report of a session's last pass, made or declined. Raises if there is none."""

    def pin(self, session: Session, name: str) -> str:
        """Keep a path or an id through a session's passes. Returns what to tell the user."""

    def unpin(self, session: Session, name: str) -> str:
        """Let it leave again. Returns what to tell the user."""
