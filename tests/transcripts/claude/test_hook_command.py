"""What the hook answers to the forms of `/lcc`."""

import json
import re
from pathlib import Path

import pytest

import sessions as s
from hook_replies import applied

EVERYTHING = {"provider": "recency", "keepShare": 0}


@pytest.fixture
def command(hook):
    def run(words="", **fields):
        return hook("command", words=words, **fields)["text"]

    return run


def number(pattern, text):
    return int(re.search(pattern, text)[1].replace(",", ""))


def test_the_status_counts_the_passes_and_what_they_freed(hook, command):
    assert "Passes    none" in command()
    toast = hook("compact", s.hook_event(s.talk().messages, EVERYTHING))["toast"]
    hook("compact", s.hook_event(s.talk().messages, EVERYTHING, agent="a1"))
    before, after = number(r"about ([\d,]+)", toast), number(r"→ ([\d,]+)", toast)
    status = command()
    assert f"1, which freed about {before - after:,} tokens; 1 in subagents" in status
    assert f"has about {after:,} tokens" in status
    assert "has 50,000 tokens, 50% of 100,000" in command(tokens=50_000, limit=100_000)


def test_a_pass_is_due_where_the_status_says_and_asking_does_not_put_it_off(hook, command):
    size = {"limit": 167_000, "fixed": 20_000}
    due_at = number(r"at about ([\d,]+)", command(tokens=30_000, **size))
    assert "Next      soon" in command(tokens=due_at, **size)
    assert not hook("due", tokens=due_at - 1000, **size).get("compact")
    assert hook("due", tokens=due_at, **size)["compact"]
    assert "when the context is full" in command(options={"turnEndTokens": 0})


@pytest.mark.parametrize("agent", [None, "a1"])
def test_a_pass_keeps_what_is_pinned_until_it_is_unpinned(hook, command, agent):
    builder = s.talk(0).call("Read", s.log("spec"), file_path="/srv/app/the spec.md")
    result = f"h{len(builder.messages) - 1}"
    builder.call("Read", s.log("other"), file_path="/srv/app/other.md")
    event = s.hook_event(builder.messages + s.talk().messages[1:], EVERYTHING, agent=agent)
    assert command('pin "the spec.md"') == "Pinned the spec.md."
    assert "the spec.md" in command("pin") and "Pinned    the spec.md" in command()
    assert result in hook("compact", event)["rows"]
    assert command("unpin the spec.md") == "Unpinned the spec.md."
    assert result not in hook("compact", event)["rows"]


def test_explain_fits_the_terminal_and_shows_only_this_session(hook, command):
    hook("compact", s.hook_event(s.talk().messages, EVERYTHING))
    lines = command("explain", columns=60).split("\n")
    assert any(line.startswith("What left") for line in lines)
    assert len(lines) <= 24 and max(map(len, lines)) < 60
    assert "no report of this session" in command("explain", session="another")


def test_a_summary_that_is_asked_for_comes_only_once_all_is_stashed(hook):
    reply = hook("command", words="summary  mind the gap")
    assert (reply["request"], reply["instructions"]) == ("summary", "mind the gap")
    messages = s.talk().messages
    Path("file").touch()
    unwritable = s.hook_event(messages, {"stash": "file/stash"}, request="summary")
    assert "unable to stash" in hook("compact", unwritable)["skip"]
    assert hook("compact", s.hook_event(messages, request="summary")).keys() == {"toast"}
    assert "step3_7 wrote" in hook("call", tool="search", arguments={"query": "step3_7"})["text"]


@pytest.mark.parametrize("words", ["help", "frobnicate", "unpin", "explain more"])
def test_any_other_words_get_the_usage(hook, words):
    reply = hook("command", words=words)
    assert reply.keys() == {"text"} and reply["text"].startswith("Usage")


def words_of(messages):
    """The rows of these messages, without their handles."""
    rows = s.rows(messages)
    for row in rows:
        del row["handle"]
    return rows


@pytest.fixture
def compact(hook):
    def run(messages, options=EVERYTHING, **fields):
        reply = hook("compact", s.hook_event(messages, options, **fields))
        assert "rows" in reply, reply
        return applied(reply, messages)

    return run


def later_work(name):
    builder = s.talk(0)
    for number in range(6):
        builder.call("Bash", s.log(f"{name}{number}"), command=f"./{name} {number}")
    return json.loads(json.dumps(builder.chat().messages).replace("toolu_", f"toolu_{name}"))


@pytest.mark.parametrize("fold", ["none", "calls"])
def test_undo_gives_what_there_was_before_the_last_pass_and_all_since(
    hook, compact, monkeypatch, fold
):
    monkeypatch.setenv("LCC_FOLD", fold)
    before = compact(s.talk().messages, {"provider": "bm25"}) + later_work("second")
    assert s.ids_in(before)
    since = later_work("third")
    after = compact(before) + since
    assert "second0_7 wrote" not in str(after)
    assert hook("command", words="undo")["request"] == "undo"
    assert words_of(compact(after, request="undo")) == words_of(before + since)
    assert "Passes    1," in hook("command")["text"]
    assert "taken back already" in hook("command", words="undo")["text"]
    found = hook("call", tool="search", arguments={"query": "lcc_reversal"})["text"]
    assert "lcc_reversal" not in found


def test_no_pass_follows_an_undo_at_once(hook, compact):
    size = {"limit": 367_000, "fixed": 10_000}
    assert hook("due", tokens=230_000, **size)["compact"]
    compact(compact(s.talk().messages, tokens=230_000, **size), request="undo", **size)
    for occasion in ("turn_end", "mid_turn", "cold_cache"):
        assert not hook("due", tokens=232_000, occasion=occasion, **size).get("compact")
    assert hook("due", tokens=330_000, **size)["compact"]


def test_an_undo_that_cannot_be_made_says_why_and_never_brings_a_summary(hook, compact, command):
    def refusal(messages, **fields):
        reply = hook("compact", s.hook_event(messages, request="undo", **fields))
        assert reply.keys() == {"skip"}
        return reply["skip"]

    messages = s.talk().messages
    assert "no pass" in command("undo") and "no pass" in refusal(messages)
    after = compact(messages)
    nearly_full = {"tokens": 94_000, "limit": 100_000}
    assert "would not fit" in command("undo", **nearly_full)
    assert "would not fit" in refusal(after, **nearly_full)
    assert "as after a rewind" in refusal(messages)
    hook("compact", s.hook_event(after, request="summary"))
    assert "summary came after" in command("undo") and "summary came after" in refusal(after)
