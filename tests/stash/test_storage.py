"""Where the stash and the ledger are kept, what they hold and who can read them."""

import hashlib
import os
import shutil
import stat
from pathlib import Path

import pytest

import lcc
import sessions as s
from stash_state import TEXT


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions")
def test_new_files_are_private_and_an_existing_folder_keeps_its_mode(cli, home):
    Path("mine").mkdir(0o755)
    Path("mine").chmod(0o755)
    source = s.write(s.claude(s.talk().messages))
    cli("compact", source, "-o", "out.jsonl", "-r", "report.json")
    cli("compact", source, "-o", "out.jsonl", "--stash", "mine")
    cli("compact", source, "-o", "out.jsonl", "--stash", "sqlite:///~/new/stash.db")
    made = [*home.rglob("*"), *Path("mine").iterdir(), Path("out.jsonl"), Path("report.json")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in made} == {0o600, 0o700}
    assert stat.S_IMODE(Path("mine").stat().st_mode) == 0o755


def test_the_stash_is_raw_bytes_by_hash_and_the_ledger_holds_no_content(blob, stash, home):
    (path,) = stash.iterdir()
    assert path.name == hashlib.sha256(TEXT.encode()).hexdigest()
    assert b"rest_3" not in next(home.rglob("ledger.db")).read_bytes()


def test_a_cleaner_that_empties_the_cache_takes_nothing(home):
    small = lcc.compact(s.talk().messages)
    for cache in (".cache", "Library/Caches"):
        shutil.rmtree(home / cache, ignore_errors=True)
    assert lcc.restore(small.content).messages == s.talk().messages
