"""What a session file says about the session as a whole: its name, folder, model and cache."""

from __future__ import annotations

from lcc_transcripts._shared.records import Record, as_count, as_dict, as_str
from lcc_transcripts.claude.nodes import model_of

_LABEL_TYPES = (
    "custom-title",
    "ai-title",
    "tag",
    "agent-name",
    "agent-color",
    "agent-setting",
    "mode",
    "permission-mode",
    "worktree-state",
    "relocated",
    "pr-link",
)
_CACHE_SECONDS = {"5m": 300, "1h": 3600}
_SMALL_WINDOW = 200_000
_COMPACTION_IN_LARGE_WINDOW = 365_000
_INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class Facts:
    """The facts as of the last record that was noted."""

    def __init__(self) -> None:
        self.labels: dict[str, Record] = {}
        """By type, the last record of the session's name, mode and the like."""
        self.last_prompt = ""
        self.model = ""
        """The model of the last response."""
        self._first_cwd = ""
        self._written_cache_seconds = 0
        self._requested_cache_seconds = 0
        self._size_at_compaction = 0
        self._largest_request = 0
        """In input tokens, since the client last compacted by itself."""

    @property
    def window(self) -> int:
        """The size at which the client compacts, as far as the log shows it; 0 if it does not."""
        if self._largest_request > max(self._size_at_compaction, _SMALL_WINDOW):
            return max(self._largest_request, _COMPACTION_IN_LARGE_WINDOW)
        if self._size_at_compaction:
            return max(self._size_at_compaction, self._largest_request)
        return 0

    @property
    def cache_seconds(self) -> int:
        """The cache's lifetime, as last billed, or else as last asked for; 0 if unknown."""
        return self._written_cache_seconds or self._requested_cache_seconds

    @property
    def project_folder(self) -> str:
        """The folder to which the client moved the session, or else the one where it started."""
        relocated = self.labels.get("relocated", {})
        return as_str(relocated.get("relocatedCwd")) or self._first_cwd

    def note_record(self, kind: str, record: Record) -> None:
        self._first_cwd = self._first_cwd or as_str(record.get("cwd"))
        if kind in _LABEL_TYPES:
            self.labels[kind] = record
        elif kind == "last-prompt":
            self.last_prompt = as_str(record.get("lastPrompt")) or self.last_prompt

    def note_boundary(self, record: Record) -> None:
        """Note a compaction of the session's own conversation."""
        metadata = as_dict(record.get("compactMetadata"))
        if metadata.get("trigger") == "auto":
            self._size_at_compaction = as_count(metadata.get("preTokens"))
            self._largest_request = 0

    def note_response(self, record: Record) -> None:
        """Note an assistant record of the session's own conversation, not of a sidechain."""
        self.model = model_of(record) or self.model
        usage = as_dict(as_dict(record.get("message")).get("usage"))
        size = sum(as_count(usage.get(key)) for key in _INPUT_TOKENS)
        self._largest_request = max(self._largest_request, size)
        written = _lifetime_of_cache_write(usage)
        if written:
            self._written_cache_seconds = written
        requested = _CACHE_SECONDS.get(as_str(record.get("promptCacheRequested")))
        if requested:
            self._requested_cache_seconds = requested


def _lifetime_of_cache_write(usage: Record) -> int:
    """The lifetime of most of what a response wrote to the cache; 0 if it wrote nothing."""
    written = as_dict(usage.get("cache_creation"))
    short = as_count(written.get("ephemeral_5m_input_tokens"))
    long = as_count(written.get("ephemeral_1h_input_tokens"))
    if not short and not long:
        return 0
    return _CACHE_SECONDS["1h" if long >= short else "5m"]
