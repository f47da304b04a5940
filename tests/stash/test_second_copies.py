"""Where a blob is found when the stash has lost it, and what a summary leaves in the stash."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import lcc
import sessions as s
from inline_plugins import plug
from lcc.plugin import Session
from sessions import EVERYTHING
from stash_state import digests, ledger_in, put

MESSAGES = s.talk(2).messages


def call(cli, tool, session=s.SESSION, **arguments):
    event = {"session": session, "tool": tool, "arguments": arguments}
    return cli("hook", "call", stdin=json.dumps(event)).stdout


def test_a_lost_blob_is_found_in_the_database_that_it_came_from(monkeypatch, stash):
    hooks = {
        "lcc_list_sessions": lambda: [Session("base", "one")],
        "lcc_export_session": lambda: s.as_lines(s.claude(MESSAGES)),
    }
    plug(monkeypatch, ["clients"], "base", hooks)
    small = lcc.compact("base:one", fold="none", **EVERYTHING).content
    shutil.rmtree(stash)
    assert s.sent(lcc.restore(small).content) == MESSAGES


def test_repair_stores_what_any_file_names_with_no_ledger(cli, stash):
    for name in ("a", "b"):
        messages = s.talk(0).call("Bash", s.log(name)).chat().messages
        source = s.write(s.claude(messages), f"backup/{name}-whole.jsonl")
        lcc.compact(source, output=f"backup/{name}-small.jsonl", **EVERYTHING)
    Path("backup/unreadable.gz").write_bytes(b"packed")
    before = sorted(digests(cli))
    shutil.rmtree(stash.parent)
    assert "Rebuilt 2" in cli("stash", "repair", "backup").said
    assert sorted(digests(cli)) == before


def test_verify_names_what_every_session_misses(cli, home, stash):
    folder = home / ".claude/projects/p"
    s.write(s.claude(s.talk(0).messages), folder / "0-never-compacted.jsonl")
    for name in ("a", "b"):
        messages = s.talk(0).call("Bash", s.log(name)).chat().messages
        lcc.compact(s.as_lines(s.claude(messages)), output=folder / f"{name}.jsonl", **EVERYTHING)
    shutil.rmtree(stash.parent)
    assert cli("stash", "verify", code=1).stdout.count("missing") == 2


def test_a_ledger_that_is_only_unwilling_is_not_set_aside(home):
    lcc.compact(MESSAGES, **EVERYTHING)
    with closing(sqlite3.connect(ledger_in(home))) as ledger:
        ledger.execute(
            "CREATE TRIGGER full BEFORE INSERT ON passes BEGIN SELECT RAISE(FAIL, 'full'); END"
        )
    with pytest.raises(lcc.StashError, match="cannot use the ledger"):
        lcc.compact(MESSAGES, **EVERYTHING)
    assert not list(home.rglob("ledger.db.damaged-*"))


def test_before_a_summary_the_stash_gets_every_block_and_no_stub(cli):
    small = lcc.compact(MESSAGES, **EVERYTHING).messages
    cli("hook", "compact", stdin=s.hook_event(small, refusedAgain=True))
    blobs = [lcc.recall(digest) for digest in digests(cli)]
    assert b"Find out why the import stalls." in blobs
    assert not any(map(s.ids_in, blobs))
    assert "step1_7 wrote" in call(cli, "search", query="step1_7")


def test_a_search_with_no_session_sees_nothing_of_any(cli, home):
    path = s.write(s.claude(MESSAGES), home / f".claude/projects/p/{s.SESSION}.jsonl")
    lcc.compact(path, **EVERYTHING)
    assert "step1_7 wrote" in call(cli, "search", query="step1_7")
    for session in ("", "another"):
        assert "wrote" not in call(cli, "search", session, query="step1_7")


@pytest.mark.parametrize("text", ["a" + "€" * 30_000, s.log("row", 2500)], ids=["a line", "lines"])
def test_the_pages_of_a_recall_add_up_to_the_blob(cli, text):
    messages = s.talk(0).call("Bash", text).chat().messages
    (blob,) = s.ids_in(lcc.compact(messages, **EVERYTHING).content)
    pages = []
    for number in (1, 2, 3):
        page = json.loads(call(cli, "recall", id=blob, page=number))["text"]
        content, _, footer = page.rpartition("\n[page ")
        assert footer.startswith(f"{number} of 3")
        assert (f"page={number + 1} " in footer) == (number < 3)
        pages.append(content)
    assert "".join(pages) == text


def test_blobs_that_the_ledger_knows_are_restored_beside_those_that_it_does_not(monkeypatch):
    def short(name, stash):
        messages = s.TranscriptBuilder().call("Bash", s.log(name)).chat().messages
        return lcc.compact(messages, stash=stash, **EVERYTHING).messages

    messages = short("theirs", "shared")
    monkeypatch.setenv("LCC_DATA_DIR", "mine")
    messages += short("mine", "private")
    restored = lcc.restore(messages, stash="shared").messages
    assert s.outputs(restored) == [s.log("theirs"), s.log("mine")]


def test_repair_stores_the_blobs_of_a_source_that_the_ledger_names(cli, stash):
    lcc.compact(s.write(s.claude(MESSAGES)), fold="none", **EVERYTHING)
    shutil.rmtree(stash)
    Path("empty").mkdir()
    Path("empty/notes").write_text("No blob here.")
    cli("stash", "repair", "empty")
    assert len(digests(cli)) == 2


def test_blobs_in_the_cache_are_made_safe_with_no_ledger_but_not_by_a_dry_run(cli, home, stash):
    digest = put(home / ".cache/lcc/stash", b"precious")
    lcc.compact(MESSAGES, dry_run=True, **EVERYTHING)
    assert not stash.exists()
    assert "copied 1 blobs" in cli("stash", "ls").said
    assert digests(cli) == [digest]


def test_a_blob_that_a_cache_cleaner_took_is_rebuilt_while_its_source_is_there(cli, home):
    cache = home / ".cache/lcc/stash"
    lcc.compact(s.write(s.claude(MESSAGES)), stash=cache, fold="none", **EVERYTHING)
    next(cache.iterdir()).unlink()
    assert "copied 2 blobs" in cli("stash", "ls").said
    assert "copied" not in cli("stash", "ls").said
    assert len(digests(cli)) == 2
