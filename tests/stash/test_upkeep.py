"""`lcc stash verify`, `repair` and `copy`."""

import shutil
from pathlib import Path

import pytest

import lcc
import sessions as s
from lcc.testing import StashContract
from stash_state import digests, ledger_in, session_with_stubs


@pytest.fixture
def backend(location, tmp_path):
    contract = StashContract()
    contract.location = lambda _folder: location
    return contract.open(tmp_path)


def test_verify_finds_damage_and_repair_mends_it(cli, backend):
    source = s.write(s.codex(s.talk().messages))
    lcc.compact(source, provider="recency", reduce=1, fold="none")
    damaged, missing, *_ = before = digests(cli)
    backend.put({damaged: b"rot"})
    backend.delete([missing])
    assert cli("stash", "verify", code=1).stdout.split() == ["damaged", damaged, "missing", missing]
    source.rename(moved := Path("elsewhere.jsonl"))
    assert "not found" in cli("stash", "repair", code=1).stdout
    assert "Rebuilt 2 blobs" in cli("stash", "repair", moved.parent).said
    cli("stash", "verify")
    assert sorted(digests(cli)) == sorted(before)


def test_repair_needs_no_ledger(cli, home):
    source = s.write(s.claude(s.talk().messages), home / ".claude/projects/p/a.jsonl")
    small = lcc.compact(source, copy=True).path
    for folder in set(home.iterdir()) - {home / ".claude"}:
        shutil.rmtree(folder)
    cli("stash", "repair")
    assert s.sent(lcc.restore(small, copy=True).content) == s.talk().messages


def test_copy_moves_every_blob_both_ways(cli, location):
    small = lcc.compact(s.talk().messages, stash="first")
    cli("stash", "copy", "first", location)
    assert "Copied 0 blobs" in cli("stash", "copy", "first", location).said
    cli("stash", "copy", location, "last")
    shutil.rmtree("first")
    assert lcc.restore(small.content, stash="last").messages == s.talk().messages


def test_verify_misses_a_blob_that_only_a_session_names(cli, home, stash):
    session_with_stubs(home)
    ledger_in(home).unlink()
    lost = next(stash.iterdir())
    lost.unlink()
    assert cli("stash", "verify", code=1).stdout.split() == ["missing", lost.name[:12]]
