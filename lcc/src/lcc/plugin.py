"""The public API for plugin authors. `docs/plugin-api.md` describes it."""

from typing import TYPE_CHECKING

from lcc._core.lazy import lazy_exports

if TYPE_CHECKING:
    from lcc._core.bm25 import bm25_scores
    from lcc._core.clients import (
        Advice,
        Draft,
        Finding,
        LiveContext,
        Occasion,
        Progress,
        Services,
        Status,
        SummaryPlan,
        ToolDefinition,
        ToolReply,
        Undo,
        Verdict,
    )
    from lcc._core.connection import Connection, NotSent
    from lcc._core.contracts import API_VERSION, PluginInfo, PluginSettings, Stash, StashEntry
    from lcc._core.coverage import Piece, order_by_coverage
    from lcc._core.exchanges import Ending, Exchange, ExchangeResult
    from lcc._core.failures import favour_failures
    from lcc._core.files import (
        is_shared,
        make_private_folder,
        sync_folder,
        write_output,
        write_whole,
    )
    from lcc._core.jsontext import dump_json, to_json
    from lcc._core.logs import LogLine, read_log_line
    from lcc._core.masking import mask_secrets
    from lcc._core.model import (
        Appendable,
        Argument,
        Block,
        BlockKind,
        Call,
        Compaction,
        Content,
        Copy,
        Document,
        Edits,
        Foldable,
        Folds,
        Image,
        Lines,
        Note,
        Role,
        Saved,
        Stretch,
        ToolKind,
        Transcript,
        Usage,
    )
    from lcc._core.pages import Report, page_of
    from lcc._core.pages.overview import overview_of
    from lcc._core.pages.page import Page, Section, Table
    from lcc._core.pages.passes import label_of, saving_line
    from lcc._core.proposals import Case, Proposal, Ranking, Request, Unit
    from lcc._core.reports.evaluation import Evaluation
    from lcc._core.reports.explanation import Explanation
    from lcc._core.reports.measurement import Measurement
    from lcc._core.reports.passes import Decision, PassReport
    from lcc._core.reports.trial import Trial
    from lcc._core.retries import seconds_before_retry
    from lcc._core.source import Session, Source
    from lcc._core.stubs import MEDIA_TYPE, digest_of, note_id, parse_stub
    from lcc._core.text import (
        count_lines,
        encode,
        find_lines,
        find_values,
        find_words,
        one_line,
        printable,
        split_candidates,
        split_lines,
        split_runs,
        without_colours,
        without_common_words,
    )
    from lcc._core.text_files import TextFile, decode_file, first_stray_byte, looks_binary
    from lcc._core.text_kinds import is_log
    from lcc._core.threads import side_by_side
    from lcc._core.tokens.estimate import estimate_tokens
    from lcc._plugins.hookspecs import hookimpl
    from lcc._stash.files import FileStash
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "lcc._stash.files": "FileStash",
            "lcc._core.clients": "Advice Draft Finding LiveContext Occasion Progress Services "
            "Status SummaryPlan ToolDefinition ToolReply Undo Verdict",
            "lcc._core.bm25": "bm25_scores",
            "lcc._core.connection": "Connection NotSent",
            "lcc._core.contracts": "API_VERSION PluginInfo PluginSettings Stash StashEntry",
            "lcc._core.coverage": "Piece order_by_coverage",
            "lcc._core.reports.evaluation": "Evaluation",
            "lcc._core.files": "is_shared make_private_folder sync_folder write_output write_whole",
            "lcc._plugins.hookspecs": "hookimpl",
            "lcc._core.jsontext": "dump_json to_json",
            "lcc._core.masking": "mask_secrets",
            "lcc._core.reports.measurement": "Measurement",
            "lcc._core.model": "Block BlockKind Call Appendable Compaction Content Copy Document "
            "Edits Argument Foldable Folds Image Lines Note Role Saved Stretch ToolKind Transcript "
            "Usage",
            "lcc._core.reports.passes": "Decision PassReport",
            "lcc._core.proposals": "Case Proposal Ranking Request Unit",
            "lcc._core.exchanges": "Ending Exchange ExchangeResult",
            "lcc._core.reports.trial": "Trial",
            "lcc._core.retries": "seconds_before_retry",
            "lcc._core.threads": "side_by_side",
            "lcc._core.source": "Session Source",
            "lcc._core.stubs": "MEDIA_TYPE digest_of note_id parse_stub",
            "lcc._core.text": "count_lines encode find_lines find_values "
            "find_words one_line printable split_candidates split_lines split_runs "
            "without_colours without_common_words",
            "lcc._core.text_files": "TextFile decode_file first_stray_byte looks_binary",
            "lcc._core.failures": "favour_failures",
            "lcc._core.logs": "LogLine read_log_line",
            "lcc._core.text_kinds": "is_log",
            "lcc._core.tokens.estimate": "estimate_tokens",
            "lcc._core.pages": "Report page_of",
            "lcc._core.pages.overview": "overview_of",
            "lcc._core.pages.page": "Page Section Table",
            "lcc._core.pages.passes": "label_of saving_line",
            "lcc._core.reports.explanation": "Explanation",
        },
    )

__all__ = [
    "API_VERSION",
    "MEDIA_TYPE",
    "Advice",
    "Appendable",
    "Argument",
    "Block",
    "BlockKind",
    "Call",
    "Case",
    "Compaction",
    "Connection",
    "Content",
    "Copy",
    "Decision",
    "Document",
    "Draft",
    "Edits",
    "Ending",
    "Evaluation",
    "Exchange",
    "ExchangeResult",
    "Explanation",
    "FileStash",
    "Finding",
    "Foldable",
    "Folds",
    "Image",
    "Lines",
    "LiveContext",
    "LogLine",
    "Measurement",
    "NotSent",
    "Note",
    "Occasion",
    "Page",
    "PassReport",
    "Piece",
    "PluginInfo",
    "PluginSettings",
    "Progress",
    "Proposal",
    "Ranking",
    "Report",
    "Request",
    "Role",
    "Saved",
    "Section",
    "Services",
    "Session",
    "Source",
    "Stash",
    "StashEntry",
    "Status",
    "Stretch",
    "SummaryPlan",
    "Table",
    "TextFile",
    "ToolDefinition",
    "ToolKind",
    "ToolReply",
    "Transcript",
    "Trial",
    "Undo",
    "Unit",
    "Usage",
    "Verdict",
    "bm25_scores",
    "count_lines",
    "decode_file",
    "digest_of",
    "dump_json",
    "encode",
    "estimate_tokens",
    "favour_failures",
    "find_lines",
    "find_values",
    "find_words",
    "first_stray_byte",
    "hookimpl",
    "is_log",
    "is_shared",
    "label_of",
    "looks_binary",
    "make_private_folder",
    "mask_secrets",
    "note_id",
    "one_line",
    "order_by_coverage",
    "overview_of",
    "page_of",
    "parse_stub",
    "printable",
    "read_log_line",
    "saving_line",
    "seconds_before_retry",
    "side_by_side",
    "split_candidates",
    "split_lines",
    "split_runs",
    "sync_folder",
    "to_json",
    "without_colours",
    "without_common_words",
    "write_output",
    "write_whole",
]
