"""The public API for plugin authors. `docs/plugin-api.md` describes it."""

from typing import TYPE_CHECKING

from lcc._lazy import lazy_exports

if TYPE_CHECKING:
    from lcc._bm25 import bm25_scores
    from lcc._connection import Connection, NotSent
    from lcc._contracts import API_VERSION, PluginInfo, PluginSettings, Stash, StashEntry
    from lcc._coverage import Piece, order_by_coverage
    from lcc._eval.cases import Case
    from lcc._eval.report import Evaluation
    from lcc._files import is_shared, make_private_folder, sync_folder, write_whole
    from lcc._hookspecs import hookimpl
    from lcc._json import dump_json, to_json
    from lcc._masking import mask_secrets
    from lcc._measure.report import Measurement
    from lcc._model import (
        Block,
        BlockKind,
        Call,
        ClientSession,
        Content,
        Copy,
        Document,
        Edits,
        Image,
        Lines,
        Role,
        Stretch,
        ToolKind,
        Transcript,
        Usage,
    )
    from lcc._pass.report import Decision, PassReport
    from lcc._ranking import Proposal, Ranking, Request
    from lcc._source import Source
    from lcc._stubs import MEDIA_TYPE, digest_of, parse_stub
    from lcc._text import (
        count_lines,
        encode,
        find_lines,
        find_values,
        find_words,
        one_line,
        printable,
        split_lines,
        split_runs,
    )
    from lcc._tokens.estimate import estimate_tokens
    from lcc._view import Report, page_of
    from lcc._view.page import Page, Section, Table
    from lcc._view.passes import Explanation, label_of
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "lcc._bm25": "bm25_scores",
            "lcc._connection": "Connection NotSent",
            "lcc._contracts": "API_VERSION PluginInfo PluginSettings Stash StashEntry",
            "lcc._coverage": "Piece order_by_coverage",
            "lcc._eval.cases": "Case",
            "lcc._eval.report": "Evaluation",
            "lcc._files": "is_shared make_private_folder sync_folder write_whole",
            "lcc._hookspecs": "hookimpl",
            "lcc._json": "dump_json to_json",
            "lcc._masking": "mask_secrets",
            "lcc._measure.report": "Measurement",
            "lcc._model": "Block BlockKind Call ClientSession Content Copy Document Edits "
            "Image Lines Role Stretch ToolKind Transcript Usage",
            "lcc._pass.report": "Decision PassReport",
            "lcc._ranking": "Proposal Ranking Request",
            "lcc._source": "Source",
            "lcc._stubs": "MEDIA_TYPE digest_of parse_stub",
            "lcc._text": "count_lines encode find_lines find_values "
            "find_words one_line printable split_lines split_runs",
            "lcc._tokens.estimate": "estimate_tokens",
            "lcc._view": "Report page_of",
            "lcc._view.page": "Page Section Table",
            "lcc._view.passes": "Explanation label_of",
        },
    )

__all__ = [
    "API_VERSION",
    "MEDIA_TYPE",
    "Block",
    "BlockKind",
    "Call",
    "Case",
    "ClientSession",
    "Connection",
    "Content",
    "Copy",
    "Decision",
    "Document",
    "Edits",
    "Evaluation",
    "Explanation",
    "Image",
    "Lines",
    "Measurement",
    "NotSent",
    "Page",
    "PassReport",
    "Piece",
    "PluginInfo",
    "PluginSettings",
    "Proposal",
    "Ranking",
    "Report",
    "Request",
    "Role",
    "Section",
    "Source",
    "Stash",
    "StashEntry",
    "Stretch",
    "Table",
    "ToolKind",
    "Transcript",
    "Usage",
    "bm25_scores",
    "count_lines",
    "digest_of",
    "dump_json",
    "encode",
    "estimate_tokens",
    "find_lines",
    "find_values",
    "find_words",
    "hookimpl",
    "is_shared",
    "label_of",
    "make_private_folder",
    "mask_secrets",
    "one_line",
    "order_by_coverage",
    "page_of",
    "parse_stub",
    "printable",
    "split_lines",
    "split_runs",
    "sync_folder",
    "to_json",
    "write_whole",
]
