"""Search covers one session and its copies, and shows nothing of another."""

import json
import os
from pathlib import Path

import pytest

import lcc
import sessions as s
from stash_state import stashed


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
