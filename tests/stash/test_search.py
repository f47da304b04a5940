"""What search finds, and what it says that it could not search."""

import json
import shutil

import pytest

import lcc
import sessions as s
from stash_state import stashed


def test_search_says_what_it_could_not_search(cli, stash):
    small = stashed(s.log("apple"), s.log("pear"))
    lost = s.ids_in(small)[0]
    next(stash.glob(f"{lost}*")).unlink()
    for query in ("apple_3", "pear_3"):
        said = cli("search", query).said
        assert f"1 of 2 stashed blocks could not be searched ({lost})" in said
        assert "No match" not in said
    with pytest.raises(lcc.RecallError, match="incomplete"):
        lcc.search("apple", small)


def test_the_model_hears_what_could_not_be_searched(cli, stash):
    cli("hook", "compact", stdin=s.hook_event(s.talk().messages))
    shutil.rmtree(stash)
    call = {"session": s.SESSION, "tool": "search", "arguments": {"query": "wrote"}}
    assert "could not be searched" in cli("hook", "call", stdin=json.dumps(call)).stdout


def test_search_puts_exact_matches_first_and_ranks_by_words(cli):
    lines = "the pool was not exhausted\nconnection refused\nConnection pool exhausted\n"
    (blob,) = s.ids_in(stashed(s.log("a", 3) + lines + s.log("b")))
    assert cli("search", "connection pool").stdout == f"{blob}:6: Connection pool exhausted\n"
    found = cli("search", "exhausted", "connections").stdout.splitlines()
    assert (found[0], len(found)) == (f"{blob}:6: Connection pool exhausted", 3)
    assert "No match" in cli("search", "p.*l$").said


@pytest.mark.parametrize(
    ("line", "query"),
    [
        ("Превышено время ожидания соединения", "соединение ожидание"),
        ("数据库连接超时，请稍后重试", "超时 数据库"),
        ("Le cafe\u0301 ferme\u0301 re\u0301ouvre", "café réouvre"),
        ("Δεν βρέθηκε το αρχείο", "ΑΡΧΕΊΟ"),
        ("x" * 5000 + " needle_42 " + "y" * 5000, "needle_42"),
    ],
    ids=["ru", "zh", "nfd", "el", "long line"],
)
def test_search_works_in_any_script(line, query):
    (hit,) = lcc.search(query, stashed(s.log("a") + line))
    assert hit.line == 41
    assert line[len(line) // 2 - 3 :][:6] in hit.text and len(hit.text) < 250
