"""No output replaces the input or another session."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import lcc
import sessions as s
from links import symlink

DIARY_READER = """
import os
from pathlib import Path
from lcc.plugin import PluginInfo, hookimpl

@hookimpl
def lcc_describe_plugin():
    return PluginInfo(api=1, summary="diaries")

@hookimpl
def lcc_read_document():
    return None

@hookimpl
def lcc_find_sessions():
    return Path.home().glob("*.diary")
"""


@pytest.mark.parametrize("flag", ["-o", "-r"])
@pytest.mark.parametrize("link", [None, os.link, symlink])
def test_the_input_is_never_overwritten(cli, flag, link):
    target = source = s.write(s.claude(s.talk().messages))
    before = source.read_bytes()
    if link:
        link(source, target := Path("link.jsonl"))
    assert "is the input" in cli("compact", source, flag, target, code=2).said
    assert source.read_bytes() == before


@pytest.mark.skipif(os.name != "posix", reason="/dev/stdout")
def test_files_behind_stdin_and_stdout_are_not_replaced():
    source, notes = s.write(s.claude(s.talk().messages)), Path("notes.txt")
    before, command = source.read_bytes(), [sys.executable, "-m", "lcc", "compact", "-"]
    notes.write_text("mine\n")
    for option, code in ((["-r", source], 2), (["-o", "/dev/stdout"], 0)):
        with source.open() as stdin, notes.open("a") as stdout:
            done = subprocess.run([*command, *option], stdin=stdin, stdout=stdout)
        assert done.returncode == code
    assert source.read_bytes() == before
    assert notes.read_text("utf-8").startswith("mine\n{")


def test_another_session_is_never_overwritten(cli, home):
    other = s.write(s.claude(s.talk(1).messages), home / ".claude/projects/p/other.jsonl")
    assert "one of your sessions" in cli("compact", s.SAMPLE, "-o", other, code=2).said


@pytest.mark.parametrize(
    "command", [("compact", s.SAMPLE, "-o"), ("compact", s.SAMPLE, "-r"), ("explain", "--html")]
)
def test_no_output_lands_on_a_third_partys_session(cli, install, home, command):
    install("readers", "diary", DIARY_READER)
    lcc.compact(s.talk().messages)
    (session := home / "monday.diary").write_text("Dear diary")
    assert "one of your sessions" in cli(*command, session, code=2).said
    assert session.read_text() == "Dear diary"


@pytest.mark.parametrize("flag", ["-o", "-r"])
@pytest.mark.parametrize("target", ["stash", "ledger"])
def test_no_output_lands_on_the_stash_or_the_ledger(cli, home, monkeypatch, flag, target):
    monkeypatch.setenv("LCC_STASH", "sqlite:///stash.db")
    small = lcc.compact(s.talk().messages)
    path = Path("stash.db") if target == "stash" else next(home.rglob("ledger.db"))
    before = path.read_bytes()
    cli("compact", s.SAMPLE, flag, path, code=2)
    assert path.read_bytes() == before
    assert lcc.restore(small.content).messages == s.talk().messages
