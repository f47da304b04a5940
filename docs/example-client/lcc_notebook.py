"""A client plugin for "Notebook", an imaginary agent that keeps its sessions in SQLite.

Each row of `contexts` is one version of a session's messages, and the newest one counts.
"""

import shutil
import sqlite3
import time
from contextlib import closing, contextmanager
from pathlib import Path

from lcc import SessionOpenError
from lcc.plugin import Finding, PluginInfo, Session, Status, hookimpl

SCHEMA = """
CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, project TEXT, open_in INTEGER);
CREATE TABLE IF NOT EXISTS contexts (session TEXT, saved REAL, messages BLOB);
CREATE TABLE IF NOT EXISTS tool_servers (name TEXT PRIMARY KEY, command TEXT);
"""


def database_path():
    return Path.home() / "notebook.db"


def run(statement, *parameters):
    with closing(sqlite3.connect(database_path())) as database, database:
        database.executescript(SCHEMA)
        return database.execute(statement, parameters).fetchall()


@hookimpl
def lcc_describe_plugin():
    return PluginInfo(api=1, summary="Give Notebook recall and search.", title="Notebook")


@hookimpl
def lcc_list_sessions(project, session_id):
    if not database_path().exists():
        return
    query = "SELECT id, project, max(saved) FROM sessions JOIN contexts ON session = id GROUP BY id"
    for found_id, folder, saved in run(query):
        if session_id in (None, found_id) and project in (None, Path(folder)):
            yield Session("notebook", found_id, modified=saved)


@hookimpl
def lcc_list_session_places():
    return [database_path()]


@hookimpl
def lcc_export_session(session):
    """The messages are an Anthropic array, which lcc already reads."""
    query = "SELECT messages FROM contexts WHERE session = ? ORDER BY rowid DESC LIMIT 1"
    for (messages,) in run(query, session.id):
        return messages
    return None


@hookimpl
def lcc_save_session(session, content):
    run("INSERT INTO contexts VALUES (?, ?, ?)", session.id, time.time(), content)
    return f"notebook resume {session.id}"


@hookimpl
@contextmanager
def lcc_lock_session(session):
    for (process,) in run("SELECT open_in FROM sessions WHERE id = ? AND open_in", session.id):
        raise SessionOpenError(f"Notebook (process {process}) has this session open")
    yield


@hookimpl
def lcc_set_up_client(services, remove):
    if remove:
        run("DELETE FROM tool_servers WHERE name = 'lcc'")
        yield "Removed lcc from Notebook's tool servers."
    else:
        run("REPLACE INTO tool_servers VALUES ('lcc', ?)", services.executable())
        yield "Added lcc to Notebook's tool servers."


@hookimpl
def lcc_check_client():
    if not database_path().exists():
        return []
    for (command,) in run("SELECT command FROM tool_servers WHERE name = 'lcc'"):
        if shutil.which(command):
            return [Finding(Status.OK, "Notebook", f"runs {command}")]
        return [Finding(Status.FIX, "Notebook", f"{command} is gone; run `lcc setup notebook`")]
    return [Finding(Status.NOTE, "Notebook", "not set up; run `lcc setup notebook`")]
