"""pi's session files: branches, summaries, old formats and damage."""

import json
from pathlib import Path

import pytest

import conversations as c
import sessions as s
from stored import StoredPi, contents_of, context_of, history_of, pi_entries, pi_entry, pi_session

DEEP = ("--deep", "--provider", "recency", "--keep-share", "0.002")


def texts_of(path):
    return [block.text for block in context_of(path)]


def add(path, kind, /, **fields):
    entries = s.records_in(path)
    entry = pi_entry(f"x{len(entries)}", entries[-1]["id"], kind, **fields)
    s.write([*entries, entry], path)


def test_only_what_pi_sends_counts():
    trunk = pi_entries(s.TranscriptBuilder().user("First.").assistant("Kept.").messages)
    left = pi_entries([{"role": "user", "content": "Left behind."}], trunk[-1]["id"], 10)
    path = pi_session(
        [*trunk, *left, pi_entry("b", trunk[-1]["id"], "branch_summary", summary="Tried.")]
    )
    aborted = {"role": "assistant", "content": [{"type": "text", "text": "Cut."}]}
    add(path, "message", message=aborted | {"stopReason": "aborted"})
    shell = {"role": "bashExecution", "command": "ls", "output": "a.py"}
    add(path, "message", message=shell)
    add(path, "message", message=shell | {"output": "private", "excludeFromContext": True})
    add(path, "custom_message", customType="other", content="Injected.")
    add(path, "custom", customType="other", data="State.")
    add(path, "context_edit", targetId=trunk[1]["id"], replacement={"content": "Edited."})
    assert texts_of(path) == ["First.", "Edited.", "Tried.", "Ran `ls`\na.py", "Injected."]


def test_a_checkpoint_adds_only_entries_that_pi_knows_and_changes_no_byte(cli):
    path = StoredPi(c.conversation(c.work(24))).reference
    before = path.read_bytes().rstrip()
    path.write_bytes(before)
    cli("compact", *DEEP)
    assert path.read_bytes().startswith(before + b"\n")
    entries = s.records_in(path)[1:]
    assert [entry["parentId"] for entry in entries[1:]] == [entry["id"] for entry in entries[:-1]]
    added = {entry["type"] for entry in s.records_in(path.read_bytes()[len(before) :])}
    assert added == {"custom", "custom_message", "context_edit"}


def test_a_pass_that_a_kill_cut_short_is_replaced_by_the_next(cli):
    path = StoredPi(c.conversation(c.work(24))).reference
    whole, size = contents_of(path), path.stat().st_size
    cli("compact", *DEEP)
    compacted, data = contents_of(path), path.read_bytes()
    for end in (size + 10, len(data) - 2000, len(data) - 10):
        path.write_bytes(data[:end])
        assert contents_of(path) == whole
    cli("compact", *DEEP)
    assert contents_of(path) == compacted


def tear_a_pass(cli):
    """Returns a session with half of a pass at its end, and its contents from before."""
    session = StoredPi(c.conversation(c.work(24)))
    path = session.reference
    whole, count = contents_of(path), len(s.records_in(path))
    cli("compact", *DEEP)
    entries = s.records_in(path)
    s.write(entries[: (count + len(entries)) // 2], path)
    return session, whole


def contents_for_pi(path):
    """The contents with every edit applied, as by pi, which knows nothing of passes."""
    entries = [entry | {"data": {}} for entry in s.records_in(path)]
    return contents_of(s.write(entries, Path("for-pi.jsonl")))


def test_a_torn_pass_that_pi_went_on_from_is_replaced_by_the_next(cli):
    session, _ = tear_a_pass(cli)
    later = c.messages_of(c.work(6, 30))
    session.go_on(later)
    cli("compact", session.reference, *DEEP)
    assert contents_for_pi(session.reference) == contents_of(session.reference)
    cli("restore", session.reference)
    untouched = StoredPi(c.conversation(c.work(24)) + later, "other").reference
    assert contents_for_pi(session.reference) == contents_of(untouched)


def test_the_extension_gets_entries_that_take_a_torn_pass_back(cli):
    session, whole = tear_a_pass(cli)
    assert contents_for_pi(session.reference) != whole

    def ask():
        event = json.dumps(session.event(200_000))
        return json.loads(cli("hook", "pass", "--client", "pi", stdin=event).stdout)

    session.apply(ask())
    assert contents_for_pi(session.reference) == whole
    assert "changes" not in ask()


def test_after_a_summary_only_the_notes_of_the_kept_part_stay(cli):
    session = StoredPi(c.conversation(c.work(40)))
    path = session.reference
    whole = texts_of(path)
    cli("compact", *DEEP)
    first_kept = next(e["id"] for e in s.records_in(path) if "Go on after 19." in json.dumps(e))
    add(path, "compaction", summary="So far.", firstKeptEntryId=first_kept)
    assert texts_of(path)[:2] == ["So far.", "Go on after 19."]
    session.go_on(c.messages_of(c.work(2, 50)))
    add(path, "usage", kind="cache_warm", usage={"cacheRead": 5000})
    last = history_of(path)[-1]
    assert last.compaction.is_summary and last.compaction.time.startswith("2026-09-21")
    assert [usage.aside for usage in last.usage] == [False, False, True]
    assert last.summarised == last.usage[0].position
    assert "read3_5" in cli("search", "read3_5", "--session", path).stdout

    cli("compact", *s.ALL, "-o", "copy.jsonl")
    cli("restore", "copy.jsonl", "-o", "again.jsonl")
    cli("restore", path)
    kept = whole[whole.index("Go on after 19.") :]
    assert texts_of(path)[1 : len(kept) + 1] == kept
    assert texts_of("again.jsonl") == texts_of(path)


def test_the_compaction_that_ends_a_pass_brings_back_nothing_that_pi_has_summarised(cli):
    session = StoredPi(c.conversation(c.work(60)))
    path = session.reference
    first_kept = next(e["id"] for e in s.records_in(path) if "Go on after 19." in json.dumps(e))
    add(path, "compaction", summary="So far.", firstKeptEntryId=first_kept)
    event = json.dumps(session.event(200_000) | {"moment": "request"})
    reply = json.loads(cli("hook", "pass", "--client", "pi", stdin=event).stdout)
    session.apply(reply)
    after_the_pass = contents_of(path)
    add(path, "compaction", **reply["changes"]["compaction"])
    assert contents_of(path) == after_the_pass


def test_a_note_that_reaches_behind_a_summary_is_restored_in_a_copy(cli):
    steps = c.work(80)
    for number, step in enumerate(steps):
        step.text = f"Remark {number}."
    path = StoredPi(c.conversation(steps)).reference
    cli("compact", *DEEP)
    first_kept = next(e["id"] for e in s.records_in(path) if "Remark 4." in json.dumps(e))
    add(path, "compaction", summary="So far.", firstKeptEntryId=first_kept)
    assert "--copy" in cli("restore", path, code=2).said
    cli("restore", path, "-o", "copy.jsonl")
    assert {c.source("read3", 40), c.source("read6", 40)} <= set(texts_of("copy.jsonl"))


def test_a_copy_in_pis_folder_is_restored_in_place(cli):
    path = StoredPi(c.conversation(c.work(24))).reference
    cli("compact", *DEEP, "--copy")
    (copy,) = set(path.parent.iterdir()) - {path}
    assert 'cacheRead":0' in copy.read_text("utf-8") and contents_of(copy) != contents_of(path)
    cli("restore", copy)
    assert contents_of(copy) == contents_of(path)


def test_a_session_of_the_first_format_becomes_a_copy(cli):
    entries = pi_entries(c.conversation(c.work(24)))
    path = pi_session([{"type": "message", "message": entry["message"]} for entry in entries])
    path.write_bytes(path.read_bytes().replace(b'"version": 3, ', b""))
    before = path.read_bytes()
    cli("compact", *DEEP)
    (copy,) = set(path.parent.iterdir()) - {path}
    assert path.read_bytes() == before and s.records_in(copy)[0]["version"] == 3
    cli("restore", copy)
    assert contents_of(copy) == contents_of(path)


@pytest.mark.parametrize("by_variable", [True, False])
def test_sessions_are_found_in_the_folder_that_the_user_chose(cli, home, monkeypatch, by_variable):
    path = StoredPi(s.talk().messages).reference
    (home / "mine").mkdir()
    path.rename(home / "mine" / path.name)
    assert "found no" in cli("compact", code=2).said
    if by_variable:
        monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", str(home / "mine"))
    else:
        (home / ".pi/agent/settings.json").write_text('{"sessionDir": "~/mine"}')
    cli("compact", *s.ALL)
    assert s.ids_in((home / "mine" / path.name).read_bytes())


def test_the_marks_stay_under_pis_own_threshold(cli, home):
    event = json.dumps(StoredPi(s.talk().messages).event(60_000))

    def mark():
        return json.loads(cli("hook", "marks", "--client", "pi", stdin=event).stdout)["marks"][
            "step"
        ]

    assert mark() == 60_000 - 16_384
    (home / ".pi/agent/settings.json").write_text('{"compaction": {"reserveTokens": 100}}')
    assert mark() == 60_000 - 4000 - 4096
    override = {"anthropic/claude-opus-4-5": {"reserveTokens": 25_000}}
    s.write([{"compaction": {"modelOverrides": override}}], Path(".pi/settings.json"))
    assert mark() == 35_000


def test_a_session_with_no_messages_or_a_loop_gets_a_clear_answer(cli):
    assert "no messages" in cli("compact", pi_session([]), code=2).said
    entries = pi_entries(s.talk().messages)
    entries[0]["parentId"] = entries[-1]["id"]
    cli("compact", pi_session(entries), *s.ALL)


@pytest.mark.parametrize("position", [0, 1, 2])
def test_a_block_of_an_unknown_type_stays_in_its_place(cli, position):
    messages = c.conversation(c.work(24))
    for message in messages[1::6]:
        if message["role"] == "assistant":
            message["content"].insert(position, {"type": "future", "value": 1})
    path = StoredPi(messages).reference
    whole = contents_of(path)
    cli("compact", *DEEP)
    assert str(contents_of(path)).count("future") == str(whole).count("future")
    cli("restore", path)
    assert contents_of(path) == whole
