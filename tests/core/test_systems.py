"""What lcc does differently on macOS and Windows, as far as any system can show it."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import lcc
import sessions as s
from lcc import __main__ as program
from lcc._core import files
from lcc.plugin import write_whole
from lcc.reporters import terminal
from lcc_transcripts._shared import programs, system

posix_only = pytest.mark.skipif(os.name != "posix", reason="only POSIX has fcntl")


def pretend(monkeypatch, platform, *modules):
    """Only these modules see the other system, since libraries would call what is not there."""
    for module in modules:
        monkeypatch.setattr(module, "sys", SimpleNamespace(**vars(sys) | {"platform": platform}))


@pytest.fixture
def mac(monkeypatch):
    """Has the inodes that were flushed past the drive's cache. Set `error` to refuse that."""
    import fcntl

    drive = SimpleNamespace(flushed=[], error=0)

    def flush(descriptor, command):
        assert command == fcntl.F_FULLFSYNC
        if drive.error:
            raise OSError(drive.error, os.strerror(drive.error))
        drive.flushed.append(os.fstat(descriptor).st_ino)

    pretend(monkeypatch, "darwin", files)
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", flush)
    return drive


@posix_only
@pytest.mark.parametrize("location", ["blobs", "sqlite:///blobs/stash.db"])
def test_a_mac_flushes_the_drive_once_for_all_blobs_and_then_for_the_output(mac, location):
    small = lcc.compact(s.talk().messages, output="out", stash=location, reduce=1)
    assert len(s.ids_in(small.content)) > 1
    assert mac.flushed == [Path("blobs").stat().st_ino, Path("out").stat().st_ino]


@posix_only
def test_a_mac_flushes_a_checkpoint(mac):
    Path("log").write_bytes(b"one")
    files.append_whole(Path("log"), b"two")
    assert mac.flushed == [Path("log").stat().st_ino]


@posix_only
def test_a_share_that_cannot_flush_its_drive_is_written_but_a_failing_drive_is_not(mac):
    mac.error = errno.ENOTSUP
    write_whole("file", b"first")
    mac.error = errno.EIO
    with pytest.raises(OSError, match="Input/output"):
        write_whole("file", b"second")
    assert Path("file").read_bytes() == b"first"


@pytest.mark.parametrize(("refusals", "content"), [(2, b"new"), (99, b"old")])
def test_windows_waits_a_while_for_a_file_that_is_open(monkeypatch, refusals, content):
    replace = os.replace
    tries = []

    def refuse_at_first(source, target):
        tries.append(source)
        if len(tries) <= refusals:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    pretend(monkeypatch, "win32", files)
    monkeypatch.setattr(files, "_REPLACE_WAITS_SECONDS", (0, 0, 0))
    monkeypatch.setattr(os, "replace", refuse_at_first)
    Path("file").write_bytes(b"old")
    if content == b"old":
        with pytest.raises(PermissionError):
            write_whole("file", b"new")
    else:
        write_whole("file", b"new")
    assert os.listdir() == ["file"] and Path("file").read_bytes() == content


def test_the_ledger_is_not_overwritten_under_another_name(cli, stash):
    """A second link stands in for a name in other capitals, which macOS takes for the same."""
    cli("compact", s.SAMPLE, "-o", "small.jsonl")
    os.link(stash.parent / "ledger.db", "other.db")
    assert "the ledger" in cli("compact", s.SAMPLE, "-o", "other.db", code=2).said


def test_on_windows_each_step_of_a_command_has_a_line(cli, monkeypatch):
    pretend(monkeypatch, "win32", system, terminal)
    shutil.copy(s.write(s.codex(s.talk().messages)), "thread.jsonl")
    printed = cli("compact", "thread.jsonl", "-o", "R&D.jsonl").stderr
    making, copying, resuming = map(str.strip, printed.splitlines()[-3:])
    assert making.startswith('mkdir "') and resuming.startswith("codex resume ")
    assert copying.startswith(f'copy "{Path("R&D.jsonl").resolve()}" "')


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        ("--resume", "--resume"),
        (r"C:\work\app", r'"C:\work\app"'),
        (r"C:\Ann's (old);x", '"C:\\Ann\'s (old);x"'),
        (r"C:\Ann's $(work)", r"'C:\Ann''s $(work)'"),
    ],
)
def test_a_word_is_quoted_for_powershell(monkeypatch, word, quoted):
    pretend(monkeypatch, "win32", system)
    assert system.command("pushd", word) == f"pushd {quoted}"


def test_on_windows_only_the_home_is_expanded_in_arguments(monkeypatch, home):
    arguments = ["--keep-path", "*.py", "%PATH%", "$HOME", "~", "~/a.jsonl"]
    monkeypatch.setattr(sys, "argv", ["lcc", *arguments])
    pretend(monkeypatch, "win32", program)
    assert program._arguments() == [*arguments[:-1], f"{home}/a.jsonl"]


@pytest.fixture
def started(monkeypatch):
    """Has the command lines that lcc starts, with `claude` a batch file, as npm installs it."""
    lines = []

    def run(line, **_):
        lines.append(line)
        return subprocess.CompletedProcess(line, 0, "[]" if "--json" in line else "9.9.9", "")

    monkeypatch.setattr(programs, "find_program", lambda name: r"C:\R&D\claude.CMD")
    monkeypatch.setattr(subprocess, "run", run)
    return lines


def test_a_batch_file_gets_its_arguments_as_text(cli, started):
    cli("setup", "claude", "--config", "stash=a&b\\")
    assert started[0] == r'"C:\R&D\claude.CMD" --version'
    assert r' --config "stash=a&b\\"' in started[-1]


@pytest.mark.parametrize("stash", ['a"&b', "a%PATH%b"])
def test_what_cmd_would_change_even_in_quotes_is_refused(cli, started, stash):
    assert "batch file" in cli("setup", "claude", "--config", f"stash={stash}", code=2).said
    assert not any("install" in line for line in started)
