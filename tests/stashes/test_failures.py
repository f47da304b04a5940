"""Each backend under concurrent passes, killed passes and failed writes."""

import json
import os
import random
import socket
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import lcc
import sessions as s
from loopback import Reply, Server
from stash_state import APPLY

KILLS = int(os.environ.get("LCC_TEST_KILLS", "20"))
LCC = [sys.executable, "-P", "-m", "lcc"]


def distinct_session(name, outputs=30):
    builder = s.talk(0)
    for step in range(outputs):
        builder.call("Bash", s.log("common" if step % 3 == 0 else name, 20 + step))
    return builder.chat().messages


def start_pass(name):
    source = Path(f"{name}.json")
    source.write_text(json.dumps(distinct_session(name)))
    command = [*LCC, "compact", source, "-o", f"{name}.out", *s.ALL]
    return subprocess.Popen(command, stderr=subprocess.DEVNULL)


def assert_whole(name):
    Path(f"{name}.json").unlink()  # or recall would repair from it
    assert lcc.restore(f"{name}.out").messages == distinct_session(name)


def test_eight_passes_at_once_beside_gc(cli, location):
    passes = [start_pass(f"pass{n}") for n in range(8)]
    while any(each.poll() is None for each in passes):
        cli(*APPLY, "--untracked-older-than", "0", "--older-than", "0")
    assert [each.returncode for each in passes] == [0] * 8
    cli("stash", "verify")
    for number in range(8):
        assert_whole(f"pass{number}")


@pytest.mark.servers
def test_killed_passes_leave_no_dead_stub_and_no_partial_output(cli, location):
    assert start_pass("warm").wait() == 0  # a new server's first writes are slow
    started = time.monotonic()
    assert start_pass("timed").wait() == 0
    duration, draw = time.monotonic() - started, random.Random(1)
    for number in range(KILLS):
        running = start_pass(name := f"killed{number}")
        time.sleep(duration * draw.uniform(0.5, 1.05))  # the first half only imports
        running.kill()
        running.wait()
        if Path(f"{name}.out").exists():
            assert_whole(name)
    assert len(list(Path().glob("killed*.out"))) < KILLS, "no pass was cut short"
    assert start_pass("after").wait() == 0
    assert_whole("after")
    assert (
        "damaged "
        not in subprocess.run([*LCC, "stash", "verify"], capture_output=True, text=True).stdout
    )


@pytest.mark.servers
@pytest.mark.parametrize("where", ["small/stash", "sqlite:///small/stash.db"])
def test_a_full_disk_gives_a_clear_error_and_no_output(where):
    Path("small").mkdir()
    Path("big.json").write_text(json.dumps(distinct_session("full", 400)))
    script = 'mount -t tmpfs -o size=64k none small && exec "$@"'
    command = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        script,
        "-",
        *LCC,
        "compact",
        "big.json",
        "-o",
        "out",
        "--stash",
        where,
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and not Path("out").exists()
    assert "cannot write to the stash" in done.stderr
    assert "No space left" in done.stderr or "disk is full" in done.stderr


@pytest.mark.servers
def test_a_server_that_goes_away_gives_a_clear_error_and_no_output(cli, tmp_path, monkeypatch):
    from seaweed import Seaweed

    with Seaweed(tmp_path / "server") as server:
        server.configure(monkeypatch)
        lcc.compact(s.talk().messages, stash="s3://stash")
    given = json.dumps(s.talk(9).messages)
    result = cli("compact", "-", "--stash", "s3://stash", stdin=given, code=1)
    assert "the stash s3://stash" in result.said and result.stdout == ""


@pytest.mark.parametrize("where", ["file/stash", "sqlite:///file", "sqlite:///theirs.db"])
def test_a_stash_that_cannot_be_written_gives_no_output(cli, where):
    Path("file").write_text("Not a folder, nor a database.")
    with closing(sqlite3.connect("theirs.db")) as database:
        database.execute("CREATE TABLE blobs (theirs)")
    result = cli("compact", "-", "--stash", where, stdin=json.dumps(s.talk().messages), code=1)
    assert "the stash" in result.said and result.stdout == ""


@pytest.mark.servers
def test_an_upload_cut_short_does_not_replace_a_sound_blob(cli, s3_server, monkeypatch):
    s3_server.configure(monkeypatch)
    where = f"s3://stash/{uuid.uuid4().hex}"
    small = lcc.compact(s.talk().messages, stash=where)

    def forward_without_the_body(request):
        headers = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
        head = f"{request.method} {request.path} HTTP/1.1\r\n{headers}\r\n"
        with socket.create_connection(("127.0.0.1", urlsplit(s3_server.url).port)) as server:
            server.sendall(head.encode())
            server.shutdown(socket.SHUT_WR)
            while server.recv(4096):
                pass
        return Reply(status=400)

    with Server(forward_without_the_body) as relay, monkeypatch.context() as cut:
        cut.setenv("AWS_ENDPOINT_URL", relay.url)
        cli("compact", "-", "--stash", where, stdin=json.dumps(s.talk().messages), code=1)
    assert {request.method for request in relay.requests} == {"PUT"}
    assert lcc.restore(small.content).messages == s.talk().messages
