"""What pi and OpenCode have in common: stored sessions, the adapters' events, and setup."""

import json
import os
import shutil
from pathlib import Path

import pytest

import conversations as c
import sessions as s
import stored
from lcc.plugin import digest_of
from stash_state import digests
from stored import contents_of, context_of

GC = ("stash", "gc", "--apply", "--older-than", "0", "--grace", "0")
DEEP = ("--deep", "--keep-share", "0.002")


@pytest.fixture(params=[stored.StoredPi, stored.StoredOpenCode1, stored.StoredOpenCode2])
def client(request, monkeypatch):
    monkeypatch.setenv("LCC_PROVIDER", "recency")
    return request.param


@pytest.fixture
def ask(cli, client):
    def send(name, event, code=0, **fields):
        result = cli(
            "hook", name, "--client", client.name, stdin=json.dumps(event | fields), code=code
        )
        return result.said if code else json.loads(result.stdout)

    return send


@pytest.fixture
def no_clients(monkeypatch):
    monkeypatch.setenv("PATH", "")


def work(count=24, start=0):
    """Steps with remarks, parallel calls, a failure and a picture."""
    steps = c.work(count, start)
    steps[1].uses.append(c.Use(f"p{start}", "Bash", {"command": "./also"}, s.log(f"also{start}")))
    steps[2].uses[0].failed = True
    steps[3].uses[0].output = [{"type": "text", "text": "A picture."}, s.IMAGE]
    steps[5].thinking = "Weighing it."
    return steps


def notes_of(reference):
    return [block for block in context_of(reference) if c.is_note(block.text)]


def said_in(reference):
    return [block.text for block in context_of(reference) if block.kind == "message"]


@pytest.mark.parametrize("fold", ["none", "calls", "messages"])
def test_two_passes_keep_the_id_and_a_restore_undoes_both(cli, client, fold):
    first, second = c.conversation(work()), c.messages_of(work(start=30))
    whole = contents_of(client(first + second, "whole", Path.home()).reference)
    session = client(first)
    spoken = said_in(session.reference)
    assert session.id in cli("compact", *s.ALL, "--fold", fold).said
    assert bool(notes_of(session.reference)) == (fold != "none")
    assert (said_in(session.reference) == spoken) == (fold != "messages")
    session.go_on(second)
    cli("compact", *s.ALL, "--fold", fold)
    assert len(str(contents_of(session.reference))) < len(str(whole)) / 2
    cli("restore", session.reference)
    assert contents_of(session.reference) == whole


def test_a_copy_holds_only_what_is_sent_and_can_be_restored(cli, client):
    session = client(c.conversation(work()))
    whole = contents_of(session.reference)
    cli("compact", *DEEP, "-o", "small")
    assert contents_of(session.reference) == whole
    assert notes_of("small") and "read6_39" not in Path("small").read_text("utf-8")
    assert f'"{session.id}"' not in Path("small").read_text("utf-8")
    cli("compact", "small", *s.ALL, "--fold", "messages", "-o", "smaller")
    cli("restore", "smaller", "-o", "again")
    assert contents_of("again") == whole


def test_a_picture_folds_out_of_a_prompt_and_comes_back(cli, client):
    prompt = {"role": "user", "content": [{"type": "text", "text": "See this."}, s.IMAGE]}
    session = client([prompt, *c.messages_of(work(12))])
    whole = contents_of(session.reference)
    cli("compact", *s.ALL)
    assert not context_of(session.reference)[1].image
    cli("restore", session.reference)
    assert contents_of(session.reference) == whole


def test_recall_of_a_pictures_path_gives_the_picture_and_not_its_caption(cli, client):
    steps = work()
    output = [{"type": "text", "text": "Read image file [image/png]"}, s.IMAGE]
    steps[3].uses = [c.Use("shot", "Read", {"path": "shot.png"}, output)]
    session = client(c.conversation(steps))
    assert cli("recall", "shot.png", "--session", session.reference).stdout_bytes == s.PNG
    cli("compact", *s.ALL)
    assert cli("recall", "shot.png", "--session", session.reference).stdout_bytes == s.PNG


def test_half_of_a_surrogate_pair_does_not_stop_a_live_pass(client, ask):
    steps = work(60)
    steps[6].uses[0].output += "cut at \ud83d"
    steps[7].text = "It ends in \ud83d"
    session = client(c.conversation(steps))
    session.apply(ask("pass", session.event(40_000)))
    assert notes_of(session.reference) and steps[7].text in said_in(session.reference)


def test_bound_thinking_leaves_and_a_note_between_calls_stays(cli, client):
    steps = work()
    steps[8].thinking = "Private."
    session = client(c.conversation(steps), model="claude-opus-5-5")
    cli("compact", *DEEP)
    assert "thinking" not in [block.kind for block in context_of(session.reference)]
    assert "Weighing it." in said_in(session.reference)
    assert "Private." not in said_in(session.reference)


def test_a_lost_stash_is_made_again_from_the_session(cli, client, stash):
    session = client(c.conversation(work()))
    whole = contents_of(session.reference)
    cli("compact", *DEEP)
    shutil.rmtree(stash)
    cli("restore", session.reference)
    assert contents_of(session.reference) == whole


def test_gc_takes_blobs_only_once_their_session_is_deleted(cli, client, stash):
    session = client(c.conversation(work()))
    cli("compact", *s.ALL)
    blobs = digests(cli)
    assert cli("recall", digest_of(s.PNG)).stdout_bytes == s.PNG
    (stash.parent / "ledger.db").rename("ledger")
    cli(*GC, "--untracked-older-than", "0")
    assert digests(cli) == blobs
    os.replace("ledger", stash.parent / "ledger.db")
    session.delete()
    cli(*GC)
    assert digests(cli) == []


def test_stored_sessions_are_measured_and_evaluated(cli, client):
    steps = work(60)
    for step in steps[30:]:
        step.text = "It is read3_7 and run5_9 that matter."
    client(c.conversation(steps))
    assert json.loads(cli("measure-session", "--json").stdout)["tool_calls"] == 61
    assert json.loads(cli("eval", "--json", "--provider", "recency").stdout)["sessions"] == 1


def test_the_history_has_each_response_once_and_says_where_a_pass_was(cli, client):
    session = client(c.conversation(work()))
    cli("compact", *DEEP)
    session.go_on(c.messages_of(c.work(3, 40)))
    before, after = stored.history_of(session.reference)
    assert (len(before.usage), len(after.usage), after.compaction.is_summary) == (26, 3, False)
    for stretch in (before, after):
        for usage in stretch.usage:
            assert stretch.transcript.blocks[usage.position].role == "assistant"
            assert usage.input > 3000 and usage.output == 9 and usage.time.startswith("2026-09")
    assert not any(c.is_note(block.text) for block in before.transcript.blocks)


def test_a_live_pass_makes_room_and_the_tools_reach_what_left(client, ask):
    session = client(c.conversation(work(60)))
    marks = ask("marks", session.event(200_000))["marks"]
    assert marks["cold"] < marks["prompt"] < marks["step"] < 200_000 - 16_000
    assert "verdict" not in ask("pass", session.event(200_000))

    spoken = said_in(session.reference)
    reply = ask("pass", session.event(40_000))
    session.apply(reply)
    assert "no summary" in reply["message"] and reply["marks"]["step"] < 40_000
    assert notes_of(session.reference) and said_in(session.reference) == spoken
    assert "verdict" not in ask("pass", session.event(40_000))

    event = {"session": session.id}
    found = ask("call", event, tool="search", arguments={"query": "read6_39"})["text"]
    blob = found.partition(":40:")[0][-12:]
    assert ask("call", event, tool="recall", arguments={"id": blob})["text"] == c.source(
        "read6", 40
    )
    assert "needs the argument id" in ask("call", event, tool="recall", arguments={})["error"]
    other = client(s.talk().messages, "another")
    assert (
        "read6"
        not in ask("call", {"session": other.id}, tool="search", arguments={"query": "read6_39"})[
            "text"
        ]
    )

    copied = {"content": notes_of(session.reference)[0].text}
    assert "was not run" in ask("guard", event, arguments=copied)["error"]
    assert ask("guard", event, arguments={"command": f"lcc recall {blob}"}) == {}


def test_an_expired_cache_brings_the_pass_forward(client, ask):
    session = client(c.conversation(work(60)))
    event = session.event(200_000) | {"moment": "prompt"}
    assert "verdict" not in ask("pass", event, idleSeconds=3000)
    assert ask("pass", event, idleSeconds=4000)["verdict"] == "pass"


def test_a_context_that_cannot_shrink_is_left_to_the_client_and_not_tried_again_at_once(
    client, ask
):
    session = client([{"role": "user", "content": s.log("typed", 4000)}, *c.messages_of(work(6))])
    before = contents_of(session.reference)
    reply = ask("pass", session.event(40_000))
    assert reply["verdict"] == "summarise" and "cannot make room" in reply["message"]
    assert reply["marks"]["step"] > 50_000 and "changes" not in reply
    assert contents_of(session.reference) == before


def test_a_pass_that_cannot_stash_changes_nothing_and_shows_in_doctor(
    cli, client, ask, stash, no_clients
):
    session = client(c.conversation(work(60)))
    before = contents_of(session.reference)
    stash.parent.mkdir(parents=True, exist_ok=True)
    stash.write_text("in the way")
    assert "stash" in ask("pass", session.event(40_000), code=1)
    assert contents_of(session.reference) == before
    assert "the pass failed" in cli("doctor", code=1).stdout


def test_an_event_of_another_version_says_what_to_run(client, ask):
    assert f"lcc setup {client.name}" in ask("pass", {"session": 7}, code=2)


def test_setup_installs_one_file_that_doctor_checks(cli, client, home, no_clients):
    adapter = home / client.adapter
    assert str(adapter) in cli("setup", client.name, "--config", "timeout=90").said
    text = adapter.read_text("utf-8")
    assert '"timeout": 90' in text and '"name": "recall"' in text and 'adapter.mjs";' not in text
    assert "Nothing to change" in cli("setup", client.name).said
    assert "installed, and runs" in cli("doctor").stdout

    adapter.write_text(text + "//", "utf-8")
    assert "another version" in cli("doctor", code=1).stdout
    adapter.write_text(text.replace('"command": "', '"command": "/gone'), "utf-8")
    assert "cannot be found" in cli("doctor", code=1).stdout
    cli("setup", client.name)
    assert adapter.read_text("utf-8") == text

    assert "Removed" in cli("setup", client.name, "--remove").said
    assert not adapter.exists()
    assert "Nothing to change" in cli("setup", client.name, "--remove").said


def test_setup_refuses_a_bad_option_and_a_file_of_the_users(cli, client, home, no_clients):
    assert "only option" in cli("setup", client.name, "--config", "x=1", code=2).said
    assert "seconds" in cli("setup", client.name, "--config", "timeout=0", code=2).said
    adapter = home / client.adapter
    adapter.parent.mkdir(parents=True)
    adapter.write_text("// mine")
    for flags in ((), ("--remove",)):
        assert "not written by lcc" in cli("setup", client.name, *flags, code=1).said
    assert adapter.read_text() == "// mine"
    assert "not written by lcc" in cli("doctor", code=1).stdout


@pytest.mark.skipif(os.name != "posix", reason="a shell script stands in for the client")
def test_a_client_that_is_too_old_is_refused(cli, client, home, monkeypatch):
    monkeypatch.setenv("PATH", str(home))
    (home / client.name).write_text("#!/bin/sh\necho 0.73.1\n")
    (home / client.name).chmod(0o700)
    assert "0.73.1 is older than" in cli("setup", client.name, code=1).said
    assert "0.73.1 is older than" in cli("doctor").stdout
