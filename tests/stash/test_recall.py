"""Recall, also from a stash that is damaged, wiped or on another machine."""

import os
import shutil

import pytest

import lcc
import sessions as s
from stash_state import TEXT, put, stashed

TWINS = (b"df6dd7b53250", b"821e12ad30fe")
"""Their SHA-256 digests share the first 12 digits."""


def test_recall_gives_the_bytes_or_lines_or_matches(cli, blob):
    assert cli("recall", blob).stdout_bytes == TEXT.encode()
    assert cli("recall", blob.upper(), "--lines", "2").stdout == "second\x0cstill second\u2028too\n"
    assert lcc.recall(blob, lines="43-99") == lcc.recall(blob, lines="43-") != b""
    assert lcc.recall(blob, grep=r"^Ош\w+: \w+$").decode() == "3:Ошибка: третья\r\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--lines", "9-2"], "has lines 1-43"),
        (["--lines", "0"], "has lines 1-43"),
        (["--lines", "44"], "has lines 1-43"),
        (["--lines", "a-b"], "not a range"),
        (["--grep", "(?x)((a){9 999}){9 999}"], "verbose flag"),
        (["--grep", "["], "not a regular expression"),
        (["--grep", "((a{999}){999}){999}"], "too large"),
    ],
)
def test_a_bad_part_is_an_error(cli, blob, options, cause):
    assert cause in cli("recall", blob, *options, code=2).said


def test_a_regular_expression_cannot_hang_recall(cli, monkeypatch):
    monkeypatch.setattr("lcc._core.patterns.SECONDS", 0.05)
    (blob,) = s.ids_in(stashed(("a" * 200 + "!\n") * 50))
    assert "takes too long" in cli("recall", blob, "--grep", "(a|aa)+$", code=2).said


@pytest.mark.parametrize("name", ["../../etc/passwd", "abc", "a4685c71f6e6/..", "*" * 12])
def test_an_id_is_hex_and_nothing_else(cli, name):
    assert "is not an id" in cli("recall", name, code=2).said


def test_an_unknown_id_says_what_to_try(cli, home):
    assert "lcc stash repair" in cli("recall", "a4685c71f6e6", code=2).said
    assert not list(home.iterdir())


def test_an_ambiguous_prefix_lists_the_candidates(cli, stash):
    first, second = (put(stash, data) for data in TWINS)
    assert first[:12] == second[:12]
    said = cli("recall", first[:12], code=2).said
    assert first in said and second in said
    assert cli("recall", second).stdout_bytes == TWINS[1]


def test_a_damaged_blob_is_never_returned_and_the_next_store_heals_it(cli, blob, stash):
    next(stash.iterdir()).write_bytes(b"rot")
    assert "is damaged" in cli("recall", blob, code=2).said
    stashed(TEXT)
    assert lcc.recall(blob) == TEXT.encode()


def test_a_wiped_cache_is_rebuilt_from_the_source_by_recall_and_restore(stash):
    messages = s.talk().call("shot", [s.IMAGE]).chat().messages
    result = lcc.compact(s.write(s.claude(messages)), **s.EVERYTHING)
    shutil.rmtree(stash)
    assert lcc.recall(s.ids_in(result.content)[-1]) == s.PNG
    assert len(list(stash.iterdir())) == 1
    assert s.sent(lcc.restore(result.path).content) == messages


def test_the_ledger_tells_recall_which_stash_to_ask():
    small = lcc.compact(s.talk().messages, stash="sqlite:///elsewhere.db")
    os.chdir("..")
    assert lcc.restore(small.content).messages == s.talk().messages


def test_a_stash_alone_is_enough_on_another_machine(home):
    small = lcc.compact(s.talk(2, 300).messages, stash="portable")
    shutil.rmtree(home)
    assert lcc.restore(small.content, stash="portable").messages == s.talk(2, 300).messages
