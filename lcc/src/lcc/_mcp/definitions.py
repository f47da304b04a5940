"""The seven tools of the MCP server, as a model sees them."""

from __future__ import annotations

from lcc._analysis.explain import FILTERS
from lcc._stash.tools import RECALL, SEARCH, Tool, parameter

_GOAL = {"question": parameter("string", "What the work is about")}
TOKENS_OF_A_FILE = 4000
"""The ceiling for a file, unless the call gives a target."""
_FILE_OR_TEXT = {
    "path": parameter("string", f"A file in the workspace, cut to {TOKENS_OF_A_FILE} tokens"),
    "text": parameter("string", "In place of a path"),
}
_TUNING = {
    "provider": parameter("string", "Default: auto"),
    "reduce": parameter("number", "Share of tokens to remove (0.5)"),
    "max_tokens": parameter("integer", "Size to get under"),
}
_TRANSCRIPT_TUNING = {
    "rules_mode": parameter("string", enum=["lossless", "recoverable", "stashed"]),
    "preserve_recent": parameter("integer"),
    "min_reduction": parameter("number"),
}
OPTIONS = (*_TUNING, *_TRANSCRIPT_TUNING)
"""The arguments that override the settings of the same names."""
USUALLY_EXPLAINED = 30

TOOLS = (
    Tool(
        "compact",
        "Shorten a log, another file or a text without summarising: routine lines and parts "
        "unrelated to the question become stubs that recall returns.",
        _FILE_OR_TEXT | _GOAL | _TUNING,
        read_only=False,
    ),
    Tool(
        "compact_transcript",
        "Shorten an Anthropic or OpenAI message array: messages stay exact, and old tool outputs "
        "become stubs that recall returns.",
        {"messages": parameter("array", items={"type": "object"})}
        | _GOAL
        | _TUNING
        | _TRANSCRIPT_TUNING,
        ("messages",),
        read_only=False,
    ),
    RECALL,
    SEARCH,
    Tool(
        "explain",
        "Say what left and what stayed in this session's last compaction, and why. "
        "With id, only or limit, list the blocks.",
        {
            "report": parameter("object", "Another pass's report"),
            "id": parameter("string", "Only the block with this stub id"),
            "only": parameter("string", ", ".join(FILTERS)),
            "limit": parameter("integer", f"How many blocks ({USUALLY_EXPLAINED})"),
        },
    ),
    Tool(
        "inspect",
        "Count a text's or transcript's tokens, and what compaction would save. Stores nothing.",
        {"text": parameter("string")} | _GOAL,
        ("text",),
    ),
    Tool(
        "measure_session",
        "Measure what compaction would save on a session file or folder. Gives counts only.",
        {
            "path": parameter("string", "Default: all of the user's sessions"),
            "input_map": parameter("boolean", "Also show where billed input went"),
        },
    ),
)
