"""What a released lcc stored opens whole. `released/make.py` wrote the files."""

import hashlib
import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import platformdirs
import pytest

import lcc
import sessions as s
from released import make

BACKENDS = pytest.mark.parametrize("backend", ["files", "sqlite"])


@pytest.fixture(autouse=True)
def released(home):
    shutil.copytree(Path(make.__file__).with_name("0.1.0"), home, dirs_exist_ok=True)
    data = platformdirs.user_data_path("lcc", False)
    shutil.copytree(home / ".local/share/lcc", home / "moved")
    shutil.rmtree(home / ".local")
    shutil.copytree(home / "moved", data, dirs_exist_ok=True)
    with closing(sqlite3.connect(data / "ledger.db")) as ledger, ledger:
        for column in ("source", "output", "stash", "folder"):
            for (old,) in ledger.execute(f"SELECT {column} FROM passes").fetchall():
                scheme, found, rest = old.partition("/srv/user/")
                new = scheme + str(home / rest) if found else old
                ledger.execute(f"UPDATE passes SET {column} = ? WHERE {column} = ?", (new, old))
    os.chdir(home / "work")


def outputs_of(backend):
    """Each compacted file, the name in its lines, and a check of its restored bytes."""

    def whole(kind):
        return s.without_thinking(make.conversation(backend + kind))

    codex = s.responses(make.conversation(f"{backend}codex"))
    text = make.text(f"{backend}text").encode()
    return [
        (f"{backend}-claude.jsonl", "claudeshort", lambda data: s.sent(data) == whole("claude")),
        (f"{backend}-codex.jsonl", "codexshort", lambda data: s.sent(data) == codex),
        (f"{backend}-array.json", "arrayshort", lambda data: json.loads(data) == whole("array")),
        (f"{backend}.txt", "text0", lambda data: data == text),
    ]


@BACKENDS
@pytest.mark.parametrize("ledger", ["kept", "lost"])
def test_old_files_are_recalled_searched_restored_and_compacted_again(backend, ledger, home):
    stash = None
    if ledger == "lost":
        next(platformdirs.user_data_path("lcc", False).glob("ledger.db")).unlink()
        stash = "sqlite:///~/stash.db" if backend == "sqlite" else None
    for name, word, is_whole in outputs_of(backend):
        ids = s.ids_in(Path(name).read_bytes())
        assert ids and all(lcc.recall(blob, stash=stash) for blob in ids)
        assert lcc.search(f"{word}_3 wrote", name, stash=stash)[0].exact
        assert is_whole(lcc.restore(name, output="whole", stash=stash).content)
        again = lcc.compact(name, output="again", stash=stash, provider="recency", reduce=1)
        assert again.report.reduction > 0
        assert is_whole(lcc.restore(again.content, stash=stash).content)


def test_old_reports_are_explained(cli):
    assert "Bash output: ./first" in cli("explain").stdout
    for report in platformdirs.user_data_path("lcc", False).glob("reports/*.json"):
        assert json.loads(cli("explain", report, "--json").stdout)["decisions"]


@pytest.mark.parametrize("first_use", [["doctor"], ["stash", "ls"], ["hook", "tools"]], ids=str)
def test_any_use_carries_our_blobs_out_of_the_cache(cli, home, stash, first_use, monkeypatch):
    monkeypatch.setenv("PATH", "")
    cache = home / ".cache/lcc/stash"
    ours = set(os.listdir(cache))
    (cache / hashlib.sha256(b"theirs").hexdigest()).write_bytes(b"theirs")
    cli(*first_use, stdin="{}")
    assert set(os.listdir(stash)) == ours
    assert len(os.listdir(cache)) == len(ours) + 1
    assert lcc.recall(hashlib.sha256(b"theirs").hexdigest()[:12]) == b"theirs"
    shutil.rmtree(home / ".cache")
    cli("stash", "verify")
    for name, _, is_whole in outputs_of("files"):
        assert is_whole(lcc.restore(name, output="whole").content)


def test_a_user_who_chose_the_cache_folder_keeps_it(cli, stash, monkeypatch):
    monkeypatch.setenv("LCC_STASH_DIR", "~/.cache/lcc/stash")
    cli("stash", "verify")
    assert not stash.exists()


def test_old_arrays_that_open_alike_are_searched_apart(cli):
    with closing(
        sqlite3.connect(platformdirs.user_data_path("lcc", False) / "ledger.db")
    ) as ledger:
        shared = "UPDATE passes SET session = ?1, output_session = ?1 WHERE output LIKE '%array%'"
        with ledger:
            ledger.execute(shared, ("0" * 32,))
    assert "filesarrayshort_3" in cli("search", "short_3 wrote").stdout
    assert "sqlitearray" not in cli("search", "short_3 wrote").stdout


@pytest.mark.parametrize("damage", [b"", b"junk" * 2000], ids=["emptied", "overwritten"])
def test_the_cache_is_carried_over_though_the_ledger_is_damaged(cli, home, stash, damage):
    (platformdirs.user_data_path("lcc", False) / "ledger.db").write_bytes(damage)
    cli("stash", "ls")
    assert set(os.listdir(stash)) == set(os.listdir(home / ".cache/lcc/stash"))


@pytest.mark.parametrize(
    ("sentence", "name", "detail"),
    [
        ("compacted", "COMPACTED", ""),
        ("restored", "RESTORED", ""),
        ("not worth it", "NOT_WORTH_IT", ""),
        ("skipped: the stash is full", "SKIPPED", "the stash is full"),
        ("summary: only 3% could go", "SUMMARY", "only 3% could go"),
        ("failed: the stash could not be written", "STASH_FAILED", ""),
        ("failed: the output could not be written", "OUTPUT_FAILED", ""),
    ],
)
def test_the_outcomes_of_an_old_ledger_get_their_names(cli, sentence, name, detail):
    path = platformdirs.user_data_path("lcc", False) / "ledger.db"
    with closing(sqlite3.connect(path)) as ledger, ledger:
        ledger.execute("UPDATE passes SET outcome = ?", (sentence,))
        (count,) = ledger.execute("SELECT count(*) FROM passes").fetchone()
    cli("stash", "verify")
    with closing(sqlite3.connect(path)) as ledger:
        rows = ledger.execute("SELECT outcome, detail FROM passes").fetchall()
    assert rows == [(name, detail)] * count
