"""The ledger stays small, and nothing is lost with it."""

import json
import sqlite3
from contextlib import closing

import pytest

import lcc
import sessions as s
from lcc._stash import ledger_file
from stash_state import ledger_in, session_with_stubs, stashed

DAMAGE = {
    "cut in half": lambda data: data[: len(data) // 2],
    "cut in its header": lambda data: data[:60],
    "emptied": lambda data: b"",
    "overwritten": lambda data: b"junk" * 2000,
    "a page of NULs": lambda data: data[:4096] + bytes(len(data) - 4096),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("command", ["recall", "search", "restore", "compact", "repair"])
def test_everything_works_with_a_damaged_ledger(cli, home, damage, command):
    path = session_with_stubs(home)
    ledger = ledger_in(home)
    ledger.write_bytes(DAMAGE[damage](ledger.read_bytes()))
    arguments, expected = {
        "recall": (("recall", s.ids_in(path.read_bytes())[0]), "step0_39 wrote"),
        "search": (("search", "step3_7 wrote", "--session", path), "step3_7 wrote"),
        "restore": (("restore", path, "-o", "whole.jsonl"), "Restored 6 blocks"),
        "compact": (("compact", path, "-o", "again.jsonl"), "already"),
        "repair": (("stash", "repair"), "Rebuilt 0"),
    }[command]
    result = cli(*arguments)
    assert expected in result.output + cli("explain", "--only", "protected").stdout
    if damage != "emptied":
        assert "the ledger was damaged" in result.said
        assert len(list(ledger.parent.glob("ledger.db.damaged-*"))) == 1


def test_the_model_searches_its_session_without_a_ledger(cli, home):
    session_with_stubs(home)
    ledger_in(home).unlink()
    call = {"session": s.SESSION, "tool": "search", "arguments": {"query": "step3_7"}}
    assert "step3_7 wrote" in cli("hook", "call", stdin=json.dumps(call)).stdout


def test_what_a_summary_replaced_is_searched_without_a_ledger(cli, home):
    messages = s.talk().messages
    cli("hook", "compact", stdin=s.hook_event(messages, refusedAgain=True))
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "b", "parentUuid": None}
    later = s.claude(s.talk(0).messages, "b", "later")
    s.write([*s.claude(messages), boundary, *later], home / f".claude/projects/p/{s.SESSION}.jsonl")
    ledger_in(home).unlink()
    call = {"session": s.SESSION, "tool": "search", "arguments": {"query": "step3_7"}}
    assert "step3_7 wrote" in cli("hook", "call", stdin=json.dumps(call)).stdout


def test_the_ledger_grows_with_the_blobs_and_not_with_the_turns(home):
    builder, rewrites = s.TranscriptBuilder().user("Import everything."), 0
    for turn in range(60):
        builder.call("Bash", s.log(f"turn{turn}", 20)).assistant("Next.")
        result = lcc.compact(builder.messages, max_tokens=6000, provider="recency")
        if result.messages != builder.messages:
            rewrites += 1
            assert result.report.worth_it and result.report.tokens_before > 6000
        builder.messages = result.messages
    with closing(sqlite3.connect(ledger_in(home))) as ledger:
        rows, blobs = ledger.execute(
            "SELECT count(*), count(DISTINCT digest) FROM blobs"
        ).fetchone()
        assert ledger.execute("SELECT count(*) FROM passes").fetchone() == (rewrites,)
    assert 2 < rewrites < 12 and rows == blobs


def test_a_ledger_from_a_newer_version_is_left_alone(cli, home):
    small = lcc.compact(s.talk().messages)
    with closing(sqlite3.connect(next(home.rglob("ledger.db")))) as database:
        database.execute("PRAGMA user_version = 3")
    assert "from a newer lcc" in cli("restore", "-", stdin=small.content).said
    assert "from a newer lcc" in cli("compact", "-", stdin=small.content, code=1).said


def test_a_folder_in_the_ledgers_place_is_set_aside(cli, home):
    path = session_with_stubs(home)
    ledger = ledger_in(home)
    ledger.unlink()
    ledger.mkdir()
    assert "Restored 6 blocks" in cli("restore", path, "-o", "whole.jsonl").said


def test_an_older_stub_is_restored_though_a_new_ledger_has_its_blob_for_another_call(home):
    older = stashed(s.log("same"))
    ledger_in(home).unlink()
    lcc.compact(s.talk(1).call("Bash", s.log("same")).chat().messages, **s.EVERYTHING)
    assert s.outputs(json.loads(lcc.restore(older).content)) == [s.log("same")]


def test_a_new_ledger_is_not_set_aside_by_one_who_saw_the_damaged_one(home, process, monkeypatch):
    stashed(s.log("first"))
    ledger_in(home).write_bytes(b"junk" * 2000)
    is_damage = ledger_file._is_damage

    def after_another_process(error):
        monkeypatch.setattr(ledger_file, "_is_damage", is_damage)
        process("compact", s.SAMPLE, "-o", "theirs.jsonl", "--provider", "rules")
        return is_damage(error)

    monkeypatch.setattr(ledger_file, "_is_damage", after_another_process)
    stashed(s.log("second"))
    with closing(sqlite3.connect(ledger_in(home))) as ledger:
        assert ledger.execute("SELECT via FROM passes").fetchall() == [("cli",), ("python",)]
