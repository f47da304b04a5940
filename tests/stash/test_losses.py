"""A blob that is damaged, misplaced or not copied is found again or named, never passed over."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import pytest

import lcc
import sessions as s
from inline_plugins import memory_stash
from sessions import EVERYTHING
from stash_state import ledger_in, put

MESSAGES = s.talk(2).messages


def test_copy_fails_if_the_target_does_not_keep_the_blobs(cli, monkeypatch):
    memory_stash(monkeypatch).put = lambda blobs: None
    put(Path("old"), b"precious")
    assert "did not keep" in cli("stash", "copy", "old", "memory://", code=1).said


def test_copy_refuses_what_would_leave_the_user_with_no_second_copy(cli):
    put(Path("old"), b"precious")
    assert "the same stash" in cli("stash", "copy", "old", "./old", code=2).said
    assert "holds no blobs" in cli("stash", "copy", "mistyped", "new", code=2).said


def test_copy_takes_every_sound_blob_of_a_large_stash_and_names_the_damage(cli, monkeypatch):
    source = memory_stash(monkeypatch, "old")
    target = memory_stash(monkeypatch, "new")
    source.put({"0" * 64: b"rot"})
    for number in range(1002):
        source.put({hashlib.sha256(b"%d" % number).hexdigest(): b"%d" % number})
    target.put(source.get([source.entries()[1].digest]))
    said = cli("stash", "copy", "old://", "new://", code=1).said
    assert "Copied 1,001 blobs; 1 were there" in said and "1 damaged blob" in said
    assert len(target.entries()) == 1002


def test_a_damaged_blob_is_never_returned_and_the_next_pass_replaces_it(stash):
    small = lcc.compact(MESSAGES, **EVERYTHING).content
    blob = s.ids_in(small)[0]
    next(stash.glob(f"{blob}*")).write_text(s.log("stepX"))
    with pytest.raises(lcc.RecallError, match="is damaged in"):
        lcc.recall(blob)
    lcc.compact(MESSAGES, **EVERYTHING)
    assert lcc.restore(small).messages == MESSAGES


def test_a_session_is_restored_from_every_stash_that_its_passes_used():
    builder = s.talk(0)
    for name in ("first", "second", "third"):
        builder.messages += lcc.compact(
            s.TranscriptBuilder().call("Bash", s.log(name)).chat().messages,
            stash=name,
            **EVERYTHING,
        ).messages
    restored = lcc.restore(builder.messages).messages
    assert s.outputs(restored) == [s.log("first"), s.log("second"), s.log("third")]


def test_a_stash_that_is_down_is_an_error_only_if_no_other_has_the_blob(monkeypatch):
    stash = memory_stash(monkeypatch)
    lcc.compact(s.talk(1).messages, stash="older", **EVERYTHING)
    both, only = s.ids_in(lcc.compact(MESSAGES, stash="memory://", **EVERYTHING).content)

    def fail(digests):
        raise OSError(0, "it is down")

    stash.get = fail
    assert lcc.recall(both) == s.log("step0").encode()
    with pytest.raises(lcc.StashError, match="it is down"):
        lcc.recall(only)


def test_a_blob_that_is_found_in_its_source_is_stored_again_except_in_a_dry_run(stash):
    source = s.write(s.claude(MESSAGES))
    small = lcc.compact(source, fold="none", **EVERYTHING).content
    shutil.rmtree(stash)
    lcc.compact(small, dry_run=True, **EVERYTHING)
    assert not stash.exists()
    lcc.restore(small)
    source.unlink()
    assert s.sent(lcc.restore(small).content) == MESSAGES


def test_a_checkpoint_is_restored_from_its_own_history_with_no_stash_and_no_ledger(home, stash):
    path = s.write(s.claude(MESSAGES), home / f".claude/projects/p/{s.SESSION}.jsonl")
    lcc.compact(path, **EVERYTHING)
    shutil.rmtree(stash.parent)
    assert s.sent(lcc.restore(path, output="whole").content) == MESSAGES


def test_a_ledger_that_is_damaged_during_a_pass_is_begun_again(cli, home):
    lcc.compact(MESSAGES, **EVERYTHING)
    ledger_in(home).write_bytes(b"junk" * 2000)
    small = lcc.compact(s.talk(3).messages, stash="elsewhere", **EVERYTHING).content
    assert lcc.restore(small).messages == s.talk(3).messages


def guard(cli, stub, session=s.SESSION, **options):
    event = {"session": session, "options": options, "arguments": {"content": f"x = {stub}"}}
    return "deny" in json.loads(cli("hook", "guard", stdin=json.dumps(event)).stdout)


def test_a_model_may_quote_the_stub_of_an_output_but_not_write_that_of_an_input(cli, home):
    messages = s.talk(1).call("Write", "ok", content=s.log("file")).chat().messages
    small = lcc.compact(s.as_lines(s.claude(messages)), inputs=True, **EVERYTHING)
    of_output, of_input = re.findall(r"\[removed: [^]]*\]", str(s.sent(small.content)))
    invented = "[removed: 9 lines, 2 KB · lcc recall 0123456789ab]"
    assert not guard(cli, of_output, stashInputs=True)
    assert guard(cli, f"{of_output} {invented}")
    assert guard(cli, of_input, "a fork")
    assert not guard(cli, of_output, "a fork", stashInputs=True)
    ledger_in(home).unlink()
    assert guard(cli, of_input, stashInputs=True)
    assert not guard(cli, of_input)
