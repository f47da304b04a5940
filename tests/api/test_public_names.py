"""The public API is pinned and documented."""

import pytest

import lcc
import lcc.plugin
import lcc.testing
import sessions as s

PUBLIC = {
    lcc: "CheckError ConsentError Decision ExactCountError Hit InputError LccError Options Origin "
    "PassReport PluginError RecallError RestoreReport Result SessionOpenError StashError "
    "Window compact recall restore search",
    lcc.testing: "ClientContract MemoryStash ProviderContract ReaderContract ReporterContract "
    "StashContract TranscriptBuilder",
    lcc.plugin: "API_VERSION Advice Appendable Argument Block BlockKind Call Case Compaction "
    "Connection Content "
    "Copy Decision Document Draft Edits Ending Evaluation Exchange ExchangeResult "
    "Explanation FileStash Finding Foldable "
    "Folds Image Lines LiveContext LogLine "
    "MEDIA_TYPE Measurement NotSent Note Occasion Page PassReport "
    "Piece PluginInfo PluginSettings Progress Proposal Ranking Report Request Role Saved "
    "Section Services "
    "Session Source Stash StashEntry Status Stretch SummaryPlan Table TextFile "
    "ToolDefinition ToolKind "
    "ToolReply Transcript Trial Undo Unit Usage Verdict "
    "bm25_scores count_lines decode_file digest_of dump_json encode estimate_tokens "
    "favour_failures "
    "find_lines find_values find_words first_stray_byte hookimpl is_log is_shared "
    "label_of looks_binary make_private_folder "
    "mask_secrets note_id one_line order_by_coverage overview_of "
    "page_of parse_stub printable read_log_line saving_line seconds_before_retry side_by_side "
    "split_candidates split_lines split_runs sync_folder to_json "
    "without_colours without_common_words write_output write_whole ",
}


@pytest.mark.parametrize("module", PUBLIC, ids=lambda module: module.__name__)
def test_the_public_api_is_pinned_and_documented(module):
    manual = "".join(page.read_text("utf-8") for page in (s.ROOT / "docs").glob("*.md"))
    assert sorted(module.__all__) == PUBLIC[module].split()
    for name in module.__all__:
        assert getattr(module, name) is not None
        assert f"`{name}" in manual or f"`lcc.{name}" in manual, name
