"""Recall, search and restore, and what happens when the stash lets them down."""

import hashlib
import json
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import lcc
import sessions as s

TEXT = "first\nsecond\x0cstill second\u2028too\nОшибка: третья\r\n" + s.log("rest")
TWINS = (b"df6dd7b53250", b"821e12ad30fe")
"""Their SHA-256 digests share the first 12 digits."""


def stashed(*texts, name="Begin."):
    builder = s.TranscriptBuilder().user(name)
    for text in texts:
        builder.call("Bash", text)
    return lcc.compact(builder.chat().messages, provider="recency", reduce=1).content


@pytest.fixture
def blob():
    return s.ids_in(stashed(TEXT))[0]


def put(stash, data):
    stash.mkdir(parents=True, exist_ok=True)
    (stash / (digest := hashlib.sha256(data).hexdigest())).write_bytes(data)
    return digest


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


def test_a_regular_expression_cannot_hang_recall(cli):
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
    result = lcc.compact(s.write(s.claude(messages)), provider="recency", reduce=1)
    shutil.rmtree(stash)
    assert lcc.recall(s.ids_in(result.content)[-1]) == s.PNG
    assert len(list(stash.iterdir())) == 1
    assert s.sent(lcc.restore(result.path).content) == messages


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


def test_the_ledger_tells_recall_which_stash_to_ask():
    small = lcc.compact(s.talk().messages, stash="sqlite:///elsewhere.db")
    os.chdir("..")
    assert lcc.restore(small.content).messages == s.talk().messages


def test_a_stash_alone_is_enough_on_another_machine(home):
    small = lcc.compact(s.talk(2, 300).messages, stash="portable")
    shutil.rmtree(home)
    assert lcc.restore(small.content, stash="portable").messages == s.talk(2, 300).messages


def test_stubs_that_the_original_stashed_are_followed(stash):
    inner = f"[removed: 700 tokens · lcc recall {put(stash, TEXT.encode())[:12]}]"
    outer = put(stash, inner.encode())[:12]
    assert lcc.recall(outer) == TEXT.encode()
    theirs = s.talk(0).call("Bash", f"[removed: 19 tokens · lcc recall {outer}]").messages
    assert s.outputs(lcc.restore(theirs).messages) == [TEXT]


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


def test_search_covers_one_session_unless_told_otherwise(cli):
    Path("first.json").write_bytes(stashed(s.log("apple"), name="One."))
    stashed(s.log("pear"), name="Two.")
    assert cli("search", "apple").stdout == ""
    assert "apple_0" in cli("search", "apple", "--session", "first.json").stdout
    assert "apple_0" in cli("search", "apple", "--all").stdout
    os.chdir("..")
    assert "nothing has been compacted in this folder" in cli("search", "pear", code=2).said


def test_search_follows_a_session_through_its_copies():
    builder = s.talk().thinking("Suspect the checksum cache.").chat()
    first = lcc.compact(s.write(s.claude(builder.messages)), reduce=0.3)
    second = lcc.compact(first.path)
    assert [hit.text for hit in lcc.search("checksum", second.path)] == [
        "Suspect the checksum cache."
    ]


@pytest.mark.skipif(os.name != "posix", reason="POSIX pipes and signals")
def test_a_closed_pipe_and_ctrl_c_end_cleanly():
    import signal

    (blob,) = s.ids_in(stashed(s.log("big", 50_000)))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "lcc", "recall", blob], **pipes) as reader:
        reader.stdout.read(10)
        reader.stdout.close()
        assert reader.stderr.read() == b""
    with subprocess.Popen([sys.executable, "-m", "lcc", "compact", "-"], **pipes) as waiting:
        waiting.stdin.write(json.dumps(s.talk(9, 999).messages).encode())  # returns once it reads
        waiting.send_signal(signal.SIGINT)
        out, said = waiting.communicate()
    assert (out, said.strip(), waiting.returncode) == (b"", b"Aborted!", 1)


def test_stubs_from_another_machine_are_restored_though_this_one_stashed_the_same(monkeypatch):
    monkeypatch.setenv("LCC_STASH", "shared")
    theirs = lcc.compact(s.talk().messages, provider="recency", reduce=1)
    monkeypatch.setenv("LCC_DATA_DIR", "this-machine")
    stashed(s.log("step3"), s.log("step4"))
    assert lcc.restore(theirs.content).messages == s.talk().messages
