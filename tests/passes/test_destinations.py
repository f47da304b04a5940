"""No output lands on the stash, the ledger or a session, and other files may be replaced."""

import sys
from importlib import import_module
from pathlib import Path

import pytest

import lcc
import sessions as s
from inline_plugins import everything, plug, provider
from lcc.plugin import Session
from sessions import EVERYTHING
from stash_state import ledger_in, put

MESSAGES = s.talk(2).messages


def assert_refused(path, why, **options):
    before = path.read_bytes()
    with pytest.raises(lcc.InputError, match=why):
        lcc.compact(MESSAGES, output=path, **EVERYTHING, **options)
    with pytest.raises(lcc.InputError, match=why):
        lcc.restore(MESSAGES, output=path, **options)
    assert path.read_bytes() == before


def test_no_output_replaces_the_ledger_or_a_stash_that_it_names(home):
    lcc.compact(MESSAGES, stash="folder", **EVERYTHING)
    lcc.compact(MESSAGES, stash="sqlite:///stash.db", **EVERYTHING)
    for path in (ledger_in(home), next(Path("folder").iterdir()), Path("stash.db")):
        assert_refused(path, "part of a stash or the ledger")


def test_no_output_replaces_a_blob_that_no_ledger_knows(stash):
    assert_refused(stash / put(stash, b"precious"), "part of a stash")
    chosen = Path("chosen")
    assert_refused(chosen / put(chosen, b"precious"), "part of a stash", stash=chosen)


def test_no_output_replaces_a_clients_database(monkeypatch):
    database = Path("sessions.db").resolve()
    database.write_text("every session")
    hooks = {
        "lcc_list_sessions": lambda: [Session("base", "one")],
        "lcc_list_session_places": lambda: [database],
    }
    plug(monkeypatch, ["clients"], "base", hooks)
    assert_refused(database, "one of your sessions")
    Path("other").write_text("replace me")
    lcc.compact(MESSAGES, output="other", **EVERYTHING)


@pytest.mark.parametrize("name", ["0" * 64, "chosen/notes.txt"])
def test_an_ordinary_file_is_replaced_when_the_user_names_it(home, name):
    s.write(s.claude(MESSAGES), home / f".claude/projects/p/{s.SESSION}.jsonl")
    output = s.write(["old"], name)
    result = lcc.compact(MESSAGES, output=output, stash="chosen", **EVERYTHING)
    assert output.read_bytes() == result.content


def test_a_compressed_session_that_its_client_unpacks_during_a_pass_is_not_replaced(
    monkeypatch, home
):
    zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    name = f"rollout-2026-01-02T03-04-05-{s.SESSION}.jsonl"
    plain = s.write(s.codex(MESSAGES), home / ".codex/sessions/2026/01/02" / name)
    packed = plain.with_suffix(".jsonl.zst")
    packed.write_bytes(zstd.compress(plain.read_bytes()))
    plain.unlink()

    def rank(request):
        plain.write_text("the client goes on here")
        return everything(request)

    provider(monkeypatch, "slow", rank)
    with pytest.raises(lcc.SessionOpenError, match="changed while lcc read it"):
        lcc.compact(packed, provider="slow", reduce=1)
    assert plain.read_text() == "the client goes on here"


def test_an_open_session_is_refused_early_and_a_copy_of_it_gets_a_notice(monkeypatch, stash):
    saved = []

    def lcc_lock_session():
        raise lcc.SessionOpenError("the client has it open")

    hooks = {
        "lcc_list_sessions": lambda: [Session("base", "one")],
        "lcc_export_session": lambda: s.as_lines(s.claude(MESSAGES)),
        "lcc_save_session": lambda content: saved.append(content),
        "lcc_lock_session": lcc_lock_session,
    }
    plug(monkeypatch, ["clients"], "base", hooks)
    with pytest.raises(lcc.SessionOpenError):
        lcc.compact("base:one", **EVERYTHING)
    assert not stash.exists()
    dry = lcc.compact("base:one", dry_run=True, **EVERYTHING).report
    assert "a real run would be refused" in " ".join(dry.notices)
    copied = lcc.compact("base:one", output="copy", **EVERYTHING).report
    assert "later turns will be missing" in " ".join(copied.notices)
    assert saved == []


def test_a_session_that_is_replaced_during_a_pass_is_said_to_have_changed(home, monkeypatch):
    path = s.write(s.claude(MESSAGES), home / f".claude/projects/p/{s.SESSION}.jsonl")
    other = path.read_bytes().replace(b"stalls", b"sticks")

    def rank(request):
        path.write_bytes(other)
        return everything(request)

    provider(monkeypatch, "slow", rank)
    with pytest.raises(lcc.SessionOpenError, match="changed while lcc read it"):
        lcc.compact(path, provider="slow", reduce=1)
    assert path.read_bytes() == other
