"""Search covers one session and its copies, and shows nothing of another."""

import json
import os
import re
from pathlib import Path

import pytest

import lcc
import sessions as s
from stash_state import ledger_in, stashed


def array_about(fruit):
    messages = s.talk(0).call("Bash", s.log(fruit)).thinking(f"Is it {fruit}?").chat().messages
    return messages, lcc.compact(messages, provider="recency", reduce=1).content


def test_search_covers_one_session_unless_told_otherwise(cli):
    Path("first.json").write_bytes(stashed(s.log("apple"), name="One."))
    stashed(s.log("pear"), name="Two.")
    assert cli("search", "apple").stdout == ""
    assert "apple_0" in cli("search", "apple", "--session", "first.json").stdout
    assert "apple_0" in cli("search", "apple", "--all").stdout
    os.chdir("..")
    assert "nothing has been compacted in this folder" in cli("search", "pear", code=2).said


def test_search_follows_a_session_through_its_copies():
    builder = s.talk().thinking("Suspect the checksum cache.").chat()
    first = lcc.compact(s.write(s.claude(builder.messages)), reduce=0.3)
    second = lcc.compact(first.path)
    assert [hit.text for hit in lcc.search("checksum", second.path)] == [
        "Suspect the checksum cache."
    ]


def test_arrays_that_open_alike_are_searched_apart(cli):
    (apples, small_apples), (_, small_pears) = array_about("apple"), array_about("pear")
    for source in (apples, small_apples):
        assert lcc.search("apple_3", source)[0].exact
        assert not any("pear" in hit.text for hit in lcc.search("pear_3 wrote", source))
    assert not lcc.search("apple", small_pears)
    assert "pear_3" in cli("search", "pear_3").stdout
    assert "apple" not in cli("search", "apple_3 wrote").stdout


def test_a_quoted_stub_does_not_widen_a_search():
    (stub,) = s.outputs(json.loads(array_about("apple")[1]))
    quoting = s.talk(1).call("Bash", stub, command="cat notes").chat().messages
    assert not lcc.search("apple", lcc.compact(quoting, provider="recency", reduce=1).content)


@pytest.mark.parametrize("variable", ["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"])
def test_a_session_that_was_never_compacted_finds_nothing_of_another(cli, monkeypatch, variable):
    array_about("apple")
    monkeypatch.setenv(variable, s.SESSION)
    result = cli("search", "apple")
    assert result.stdout == "" and "Nothing has left this session" in result.said


def test_search_does_not_guess_which_of_two_clients_is_calling(cli, monkeypatch):
    cli("hook", "compact", stdin=s.hook_event(s.talk().messages))
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", s.SESSION)
    monkeypatch.setenv("CODEX_THREAD_ID", "started from that session's shell")
    assert "pass --session" in cli("search", "wrote", code=2).said


def session_in_this_folder(home, messages, session_id=s.SESSION):
    folder = home / ".claude/projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(Path.cwd()))
    here = {"sessionId": session_id, "cwd": str(Path.cwd())}
    return s.write([record | here for record in s.claude(messages)], folder / f"{session_id}.jsonl")


def test_a_fork_is_searched_for_what_left_its_parent_and_itself(cli, home, monkeypatch):
    inherited = json.loads(array_about("apple")[1])
    later = s.talk(0).call("Bash", s.log("pear")).chat().messages
    for block in (later[1]["content"][0], later[2]["content"][0]):
        block["id" if "id" in block else "tool_use_id"] = "later"
    session_in_this_folder(home, inherited + later)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", s.SESSION)
    assert "apple_3" in cli("search", "apple_3").stdout
    assert "still in the context" in cli("search", "pear_3").stdout
    cli("compact", *s.ALL)
    assert "apple_3" in cli("search", "apple_3").stdout
    assert "pear_3" in cli("search", "pear_3").stdout
    assert "still in the context" not in cli("search", "pear_3").stdout


def test_without_a_ledger_the_folders_newest_session_with_stubs_is_searched(cli, home):
    compacted = session_in_this_folder(home, s.talk().messages)
    lcc.compact(compacted, **s.EVERYTHING)
    os.utime(compacted, (1, 1))
    session_in_this_folder(home, s.talk(1).messages, s.SESSION.replace("1", "9"))
    ledger_in(home).unlink()
    assert "step3_7 wrote" in cli("search", "step3_7").stdout


def test_a_search_of_everything_needs_no_ledger_and_covers_each_stash_that_one_names(cli, home):
    stashed(s.log("apple"))
    ledger_in(home).unlink()
    lcc.compact(s.talk().messages, stash="elsewhere", **s.EVERYTHING)
    assert "apple_3" in cli("search", "apple_3", "--all").stdout
    assert "step3_7" in cli("search", "step3_7", "--all").stdout


def test_a_pass_that_stashed_nothing_does_not_hide_the_one_before(cli):
    array_about("apple")
    cli("compact", s.write(s.claude(s.talk().messages)), "--reduce", "0.1")
    assert "apple_3" in cli("search", "apple_3").stdout
