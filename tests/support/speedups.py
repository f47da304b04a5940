"""A pytest plugin that spares the tests work which none of them is about."""

import gc
import os
import sqlite3
import sys
from contextlib import suppress
from pathlib import Path

import pytest

# Without bytecode, every child process compiles all that it imports, the MCP SDK too.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# Idle threads of LightGBM and numpy spin, on cores that other tests need.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
gc.set_threshold(100_000)

_shared_indexes = {}


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """Start no workers for files or single tests, which are quicker and clearer without."""
    workers = yield
    if all(Path(argument.partition("::")[0]).is_file() for argument in config.args):
        return 0
    return workers


def pytest_collection_finish():
    gc.freeze()  # or each collection walks all the SDKs that the tests have imported


@pytest.fixture(autouse=True)
def scan_for_plugins_once(monkeypatch):
    """Each run of lcc scans every distribution. Here it does so again only on a changed path."""
    from lcc._plugins.discovery import Index

    usual_path = tuple(sys.path)
    own_indexes = {}

    def index_of_the_path():
        path = tuple(sys.path)
        indexes = _shared_indexes if path == usual_path else own_indexes
        if path not in indexes:
            indexes[path] = Index()
        return indexes[path]

    monkeypatch.setattr("lcc._plugins.loading.Index", index_of_the_path)


@pytest.fixture(autouse=True)
def no_wait_for_the_disk(monkeypatch):
    """No test can cut the power. Child processes still flush."""
    connect = sqlite3.connect

    def connect_without_flushing(*arguments, **options):
        database = connect(*arguments, **options)
        with suppress(sqlite3.Error):  # damage is for lcc to find
            database.execute("PRAGMA synchronous = OFF")
        return database

    monkeypatch.setattr(sqlite3, "connect", connect_without_flushing)
    monkeypatch.setattr(os, "fsync", os.fstat)  # which also refuses a closed descriptor


@pytest.fixture
def one_core(monkeypatch):
    """Several sessions are measured in this process, where otherwise a pool would start."""
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
