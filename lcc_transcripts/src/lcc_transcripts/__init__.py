"""Clients and readers for Claude Code, Codex CLI, message arrays and plain text.

The names below are for the authors of other readers. `docs/writing-readers.md` describes them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lcc_transcripts._shared.builder import Builder
    from lcc_transcripts._shared.records import Line, dump_line, opens_with, read_lines
    from lcc_transcripts._shared.tools import describe_call
else:
    # Every hook event imports the clients in this package, and they need none of these names.
    _MODULE_OF = {
        "Builder": "builder",
        "Line": "records",
        "describe_call": "tools",
        "dump_line": "records",
        "opens_with": "records",
        "read_lines": "records",
    }

    def __getattr__(name):
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = import_module(f"{__name__}._shared.{_MODULE_OF[name]}")
        return getattr(module, name)


__all__ = ["Builder", "Line", "describe_call", "dump_line", "opens_with", "read_lines"]
