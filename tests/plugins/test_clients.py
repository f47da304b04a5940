"""A third party's client, with its sessions in SQLite, works with no change to the host."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

import sessions as s

EXAMPLE = s.ROOT / "docs" / "example-client"
GC = ("stash", "gc", "--apply", "--older-than", "0")


@pytest.fixture
def notebook(install, home, process):
    """Installs the manual's example, and gives a function that runs SQL on its database."""
    install("clients", "notebook", (EXAMPLE / "lcc_notebook.py").read_text("utf-8"), "lcc")
    process("setup", "notebook", "--remove")  # which makes its tables

    def run(statement, *parameters):
        with closing(sqlite3.connect(home / "notebook.db")) as database, database:
            return database.execute(statement, parameters).fetchall()

    return run


def add_session(notebook, name, project=None):
    messages = s.talk(0).call("Bash", s.log(name, 80)).chat().messages
    notebook("INSERT INTO sessions VALUES (?, ?, NULL)", name, str(project or Path.cwd()))
    content = json.dumps(messages).encode()
    notebook("INSERT INTO contexts VALUES (?, ?, ?)", name, time.time(), content)
    return messages


def versions(notebook, name):
    rows = notebook("SELECT messages FROM contexts WHERE session = ? ORDER BY rowid", name)
    return [json.loads(messages) for (messages,) in rows]


def test_the_example_keeps_the_contract(notebook):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-c", os.devnull]
    done = subprocess.run(
        [*command, "--import-mode=importlib", EXAMPLE / "test_notebook.py"], capture_output=True
    )
    assert b"5 passed" in done.stdout, done.stdout.decode()


def test_setup_and_doctor(notebook, process, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert b"notebook  Give Notebook recall" in process("setup", "--help").stdout
    assert b"note  Notebook        not set up" in process("doctor").stdout
    assert "Added lcc" in process("setup", "notebook").said
    assert b"ok    Notebook        runs" in process("doctor").stdout
    notebook("UPDATE tool_servers SET command = 'moved-away'")
    assert b"FIX   Notebook" in process("doctor", code=1).stdout


def test_a_bare_compact_takes_the_projects_newest_and_keeps_its_id(notebook, process):
    add_session(notebook, "older")
    messages = add_session(notebook, "newer")
    add_session(notebook, "elsewhere", "/srv/other")
    done = process("compact")
    assert done.stdout == b"" and done.said.endswith("notebook resume newer")
    original, compacted = versions(notebook, "newer")
    assert original == messages and s.ids_in(compacted)
    assert len(versions(notebook, "older")) == len(versions(notebook, "elsewhere")) == 1
    assert b"newer_0 wrote" in process("search", "wrote", "--limit", 99).stdout
    process("restore", "notebook:newer")
    assert versions(notebook, "newer")[-1] == messages


def test_a_copy_goes_to_stdout_and_never_onto_the_database(notebook, process, home):
    add_session(notebook, "one")
    assert s.ids_in(process("compact", "notebook:one", "--copy").stdout)
    refused = process("compact", "notebook:one", "-o", home / "notebook.db", code=2)
    assert "one of your sessions" in refused.said
    assert "no session notebook:two" in process("compact", "notebook:two", code=2).said
    assert len(versions(notebook, "one")) == 1


def test_an_open_session_is_refused(notebook, process):
    add_session(notebook, "one")
    notebook("UPDATE sessions SET open_in = 4242")
    assert "process 4242" in process("compact", code=2).said
    assert len(versions(notebook, "one")) == 1


def test_measure_session_covers_its_sessions(notebook, process):
    for name in ("one", "two"):
        add_session(notebook, name)
    assert json.loads(process("measure-session", "--json").stdout)["sessions"] == 2
    assert json.loads(process("measure-session", "notebook:one", "--json").stdout)["sessions"] == 1


def test_gc_keeps_blobs_while_any_session_needs_them(notebook, process):
    add_session(notebook, "one")
    process("compact")
    assert "still exists" in process(*GC).said
    notebook("UPDATE sessions SET id = 'fork'")
    notebook("UPDATE contexts SET session = 'fork'")
    assert "Kept 1: a session or another blob refers" in process(*GC).said
    notebook("DELETE FROM sessions")
    assert "Moved 1 blob" in process(*GC).said


def test_gc_keeps_the_blobs_of_a_client_that_is_no_longer_installed(notebook, process, monkeypatch):
    add_session(notebook, "one")
    process("compact")
    monkeypatch.delenv("PYTHONPATH")
    assert "Kept 1: its stubs may be where lcc cannot look" in process(*GC).said


def test_a_lost_blob_is_rebuilt_from_the_session(notebook, process, stash):
    """Its export holds the stubs, and the second session what they stand for."""
    add_session(notebook, "one")
    notebook("INSERT INTO sessions VALUES ('twin', '/srv/other', NULL)")
    notebook("INSERT INTO contexts SELECT 'twin', saved, messages FROM contexts")
    process("compact")
    next(stash.iterdir()).unlink()
    assert "Rebuilt 1 blob" in process("stash", "repair").said


def test_a_broken_client_stops_gc_and_nothing_else(install, process):
    install("clients", "odd", "1 / 0")
    small = process("compact", s.SAMPLE, "-o", "small.jsonl")
    assert "% saved" in small.said
    process("search", "test")
    blob = s.ids_in(Path("small.jsonl").read_bytes())[0]
    assert "the client 'odd'" in process(*GC, blob, code=1).said
