"""Read the models and times that pi and OpenCode record."""

from __future__ import annotations

from datetime import UTC, datetime

from lcc_transcripts._shared.records import as_count


def is_claude(model: str) -> bool:
    return "claude" in model.lower()


def iso_time(milliseconds: object) -> str:
    """Return a time since the epoch in ISO 8601, or an empty string for anything else."""
    if not as_count(milliseconds):
        return ""
    try:
        time = datetime.fromtimestamp(as_count(milliseconds) / 1000, UTC)
    except (ValueError, OverflowError, OSError):
        return ""
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
