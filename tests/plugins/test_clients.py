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
from mcp_client import talk_in_process

EXAMPLE = s.ROOT / "docs" / "example-client"
GC = ("stash", "gc", "--apply", "--older-than", "0")


@pytest.fixture
def notebook(install, home, cli):
    """Installs the manual's example, and gives a function that runs SQL on its database."""
    install("clients", "notebook", (EXAMPLE / "lcc_notebook.py").read_text("utf-8"), "lcc")
    cli("setup", "notebook", "--remove")  # which makes its tables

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
    command += ["--disable-plugin-autoload"]
    done = subprocess.run(
        [*command, "--import-mode=importlib", EXAMPLE / "test_notebook.py"], capture_output=True
    )
    assert b"5 passed" in done.stdout, done.stdout.decode()


def test_setup_and_doctor(notebook, cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "notebook  Give Notebook recall" in cli("setup", "--help").stdout
    assert "note  Notebook        not set up" in cli("doctor").stdout
    assert "Added lcc" in cli("setup", "notebook").said
    assert "ok    Notebook        runs" in cli("doctor").stdout
    notebook("UPDATE tool_servers SET command = 'moved-away'")
    assert "FIX   Notebook" in cli("doctor", code=1).stdout


def test_a_bare_compact_takes_the_projects_newest_and_keeps_its_id(notebook, cli):
    add_session(notebook, "older")
    messages = add_session(notebook, "newer")
    add_session(notebook, "elsewhere", "/srv/other")
    done = cli("compact")
    assert done.stdout == "" and done.said.endswith("notebook resume newer")
    original, compacted = versions(notebook, "newer")
    assert original == messages and s.ids_in(compacted)
    assert len(versions(notebook, "older")) == len(versions(notebook, "elsewhere")) == 1
    assert "newer_0 wrote" in cli("search", "wrote", "--limit", 99).stdout
    cli("restore", "notebook:newer")
    assert versions(notebook, "newer")[-1] == messages


def test_a_copy_goes_to_stdout_and_never_onto_the_database(notebook, cli, home):
    add_session(notebook, "one")
    assert s.ids_in(cli("compact", "notebook:one", "--copy").stdout)
    refused = cli("compact", "notebook:one", "-o", home / "notebook.db", code=2)
    assert "one of your sessions" in refused.said
    assert "no session notebook:two" in cli("compact", "notebook:two", code=2).said
    assert len(versions(notebook, "one")) == 1


def test_an_open_session_is_refused(notebook, cli):
    add_session(notebook, "one")
    notebook("UPDATE sessions SET open_in = 4242")
    assert "process 4242" in cli("compact", code=2).said
    assert len(versions(notebook, "one")) == 1


def test_measure_session_covers_its_sessions(notebook, cli, process):
    for name in ("one", "two"):
        add_session(notebook, name)
    assert json.loads(process("measure-session", "--json").stdout)["sessions"] == 2
    assert json.loads(cli("measure-session", "notebook:one", "--json").stdout)["sessions"] == 1


def test_gc_keeps_blobs_while_any_session_needs_them(notebook, cli):
    add_session(notebook, "one")
    cli("compact")
    assert "still exists" in cli(*GC).said
    notebook("UPDATE sessions SET id = 'fork'")
    notebook("UPDATE contexts SET session = 'fork'")
    assert "Kept 1: a session or another blob refers" in cli(*GC).said
    notebook("DELETE FROM sessions")
    assert "Moved 1 blob" in cli(*GC).said


def test_gc_keeps_the_blobs_of_a_client_that_is_no_longer_installed(notebook, cli, tmp_path):
    add_session(notebook, "one")
    cli("compact")
    sys.path.remove(str(tmp_path / "site"))
    assert "Kept 1: its stubs may be where lcc cannot look" in cli(*GC).said


def test_a_lost_blob_is_rebuilt_from_the_session(notebook, cli, stash):
    """Its export holds the stubs, and the second session what they stand for."""
    add_session(notebook, "one")
    notebook("INSERT INTO sessions VALUES ('twin', '/srv/other', NULL)")
    notebook("INSERT INTO contexts SELECT 'twin', saved, messages FROM contexts")
    cli("compact")
    next(stash.iterdir()).unlink()
    assert "Rebuilt 1 blob" in cli("stash", "repair").said


def test_a_broken_client_stops_gc_and_nothing_else(install, cli):
    install("clients", "odd", "1 / 0")
    small = cli("compact", s.SAMPLE, "-o", "small.jsonl")
    assert "% saved" in small.said
    cli("search", "test")
    blob = s.ids_in(Path("small.jsonl").read_bytes())[0]
    assert "the client 'odd'" in cli(*GC, blob, code=1).said


def change_the_plugin(tmp_path, more):
    path = tmp_path / "site/lcc_notebook.py"
    path.write_text(path.read_text("utf-8") + more, "utf-8")
    sys.modules.pop("lcc_notebook", None)


def test_gc_takes_a_missing_database_for_one_that_has_moved(notebook, cli, home):
    add_session(notebook, "one")
    cli("compact")
    (home / "notebook.db").rename(home / "elsewhere.db")
    assert "Kept 1: its stubs may be where lcc cannot look" in cli(*GC).said


def test_a_session_that_is_cut_as_a_plain_text_is_not_saved(notebook, cli):
    add_session(notebook, "one")
    done = cli("compact", "notebook:one", "--mode", "blocks", "--provider", "recency")
    assert s.ids_in(done.stdout) and len(versions(notebook, "one")) == 1


def test_no_file_is_overwritten_while_a_client_is_broken(notebook, cli, home, tmp_path):
    add_session(notebook, "one")
    change_the_plugin(tmp_path, "1 / 0")
    said = cli("compact", s.SAMPLE, "-o", home / "notebook.db", code=1).said
    assert "cannot tell where your sessions are" in said
    assert len(versions(notebook, "one")) == 1
    assert "'notebook' (lcc 2.0) failed to load" in cli("compact", code=2).said


def test_a_hook_that_ignores_the_id_compacts_no_other_session(notebook, cli, tmp_path):
    for name in ("one", "two"):
        add_session(notebook, name)
    careless = "@hookimpl\ndef lcc_list_sessions():\n    return list(every[0](None, None))\n"
    change_the_plugin(tmp_path, f"every = [lcc_list_sessions]\n{careless}")
    cli("compact", "notebook:two")
    assert (len(versions(notebook, "one")), len(versions(notebook, "two"))) == (1, 2)


def test_two_clients_sessions_with_one_id_are_searched_apart(notebook, cli, install, home):
    source = (EXAMPLE / "lcc_notebook.py").read_text("utf-8").replace("notebook", "journal")
    install("clients", "journal", source)
    add_session(notebook, "1")
    data = (home / "notebook.db").read_bytes()
    (home / "journal.db").write_bytes(data.replace(b"wrote", b"typed"))
    for reference in ("notebook:1", "journal:1"):
        cli("compact", reference)
    assert cli("search", "typed", "--session", "notebook:1").stdout == ""
    assert cli("search", "wrote").stdout == ""
    assert "typed" in cli("search", "typed").stdout


def test_one_clients_failing_hooks_stop_neither_search_nor_the_server(notebook, cli, tmp_path):
    add_session(notebook, "one")
    cli("compact")
    for hook in ("lcc_prepare_server", "lcc_name_calling_session"):
        change_the_plugin(tmp_path, f"@hookimpl\ndef {hook}():\n    1 / 0\n")
    done = cli("search", "one_7")
    assert "one_7 wrote" in done.stdout and "ZeroDivisionError" in done.said
    assert talk_in_process(lambda client: client.list_tools()).tools


def test_an_export_that_is_no_bytes_names_the_client(notebook, cli):
    add_session(notebook, "one")
    notebook("UPDATE contexts SET messages = CAST(messages AS TEXT)")
    assert "'notebook' (lcc 2.0) returned no bytes" in cli("compact", code=1).said
