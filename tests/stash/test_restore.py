"""Restore puts back all that it can, also in edited, joined and forked input."""

import json
import shutil

import pytest

import lcc
import sessions as s
from sessions import EVERYTHING
from stash_state import TEXT, ledger_in, put, stashed


def short_log(name, ending="\n"):
    text = "\n".join(s.log(f"{name}{number}", 12) for number in range(12)).rstrip() + ending
    return text, lcc.compact(text.encode(), provider="random").text


def test_stubs_that_the_original_stashed_are_followed(stash):
    inner = f"[removed: 700 tokens · lcc recall {put(stash, TEXT.encode())[:12]}]"
    outer = put(stash, inner.encode())[:12]
    assert lcc.recall(outer) == TEXT.encode()
    theirs = s.talk(0).call("Bash", f"[removed: 19 tokens · lcc recall {outer}]").messages
    assert s.outputs(lcc.restore(theirs).messages) == [TEXT]


def test_stubs_from_another_machine_are_restored_though_this_one_stashed_the_same(monkeypatch):
    monkeypatch.setenv("LCC_STASH", "shared")
    theirs = lcc.compact(s.talk().messages, provider="recency", reduce=1)
    monkeypatch.setenv("LCC_DATA_DIR", "this-machine")
    stashed(s.log("step3"), s.log("step4"))
    assert lcc.restore(theirs.content).messages == s.talk().messages


@pytest.mark.parametrize("ending", ["\n", ""], ids=["final line feed", "none"])
@pytest.mark.parametrize("ledger", ["kept", "lost"])
def test_joined_texts_are_all_restored(cli, home, ending, ledger):
    (a, a_short), (b, b_short) = short_log("a", ending), short_log("b", ending)
    c_short = lcc.compact(s.log("c").encode(), **EVERYTHING).text
    if ledger == "lost":
        ledger_in(home).unlink()
    joined = a_short + b_short + c_short + a_short
    assert cli("restore", "-", stdin=joined).stdout == a + b + s.log("c") + a


@pytest.mark.parametrize(
    "edit",
    [
        lambda lines: [line for line in lines if line != next(filter(s.ids_in, lines))],
        lambda lines: lines[len(lines) // 2 :] + lines[: len(lines) // 2],
        lambda lines: list(filter(s.ids_in, lines))[::-1],
        lambda lines: [line if s.ids_in(line) else line.upper() for line in lines],
    ],
    ids=["a stub deleted", "a section moved", "only the stubs", "all else rewritten"],
)
def test_each_stub_of_an_edited_text_is_restored_on_its_own(cli, edit):
    lines = edit(short_log("a")[1].splitlines(keepends=True))
    expected = [
        lcc.recall(s.ids_in(line)[0], lines=line.split()[-1][:-1]).decode()
        if s.ids_in(line)
        else line
        for line in lines
    ]
    assert cli("restore", "-", stdin="".join(lines)).stdout == "".join(expected)


@pytest.mark.parametrize("ledger", ["kept", "lost"])
def test_restore_gives_what_it_can_and_names_the_rest(cli, home, stash, ledger):
    small = lcc.compact(s.talk(3).messages, **EVERYTHING).content
    lost = s.ids_in(small)[1]
    next(stash.glob(f"{lost}*")).unlink()
    if ledger == "lost":
        ledger_in(home).unlink()
    result = cli("restore", "-", stdin=small, code=1)
    first, second, third = s.outputs(json.loads(result.stdout))
    assert (first, third) == (s.log("step0"), s.log("step2")) and s.is_stub(second)
    assert f"cannot restore {lost}" in result.said and "quoted" not in result.said
    with pytest.raises(lcc.RecallError, match=lost) as raised:
        lcc.restore(small)
    assert raised.value.result.report.missing == (lost,)
    assert raised.value.result.content == result.stdout_bytes


def test_a_text_is_restored_as_far_as_its_blobs_go(cli, stash):
    (a, a_short), (_, b_short) = short_log("a"), short_log("b")
    next(stash.glob(f"{s.ids_in(b_short)[0]}*")).unlink()
    assert cli("restore", "-", stdin=a_short + b_short, code=1).stdout == a + b_short


@pytest.mark.parametrize("ledger", ["kept", "lost"])
def test_a_quoted_stub_stays_after_a_fork(home, ledger):
    small = lcc.compact(s.as_lines(s.claude(s.talk(1).messages)), **EVERYTHING).content
    builder = s.TranscriptBuilder()
    builder.messages = s.sent(small)
    (stub,) = s.outputs(builder.messages)
    builder.call("Bash", stub, command=f"echo '{stub}'" if ledger == "lost" else "cat notes")
    fork = [record | {"sessionId": "another"} for record in s.claude(builder.messages)]
    if ledger == "lost":
        ledger_in(home).unlink()
    assert s.outputs(s.sent(lcc.restore(s.as_lines(fork)).content)) == [s.log("step0"), stub]


def test_lost_blobs_are_restored_from_the_sessions_own_history(home, stash):
    path = s.write(s.claude(s.talk().messages), home / f".claude/projects/p/{s.SESSION}.jsonl")
    lcc.compact(path, **EVERYTHING)
    shutil.rmtree(stash)
    ledger_in(home).unlink()
    assert s.outputs(s.sent(lcc.restore(path, output="whole").content)) == s.outputs(
        s.talk().messages
    )
