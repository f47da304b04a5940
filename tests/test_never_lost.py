"""Cleaners, moves, damage and typos cost no byte that left a context."""

import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from importlib import import_module
from pathlib import Path

import pytest

import lcc
import sessions as s
from loopback import Reply, Server

EVERYTHING = {"provider": "recency", "reduce": 1}
GC = ("stash", "gc", "--apply", "--older-than", "0", "--grace", "0")
DAMAGE = {
    "cut in half": lambda data: data[: len(data) // 2],
    "cut in its header": lambda data: data[:60],
    "emptied": lambda data: b"",
    "overwritten": lambda data: b"junk" * 2000,
    "a page of NULs": lambda data: data[:4096] + bytes(len(data) - 4096),
}


def ledger_in(home):
    return next(home.rglob("ledger.db"))


def session_with_stubs(home):
    """A compacted session in Claude Code's folder, with no original beside it."""
    source = s.write(s.claude(s.talk().messages), home / ".claude/projects/p/source.jsonl")
    path = source.with_name(f"{s.SESSION}.jsonl")
    lcc.compact(source, output=path, **EVERYTHING)
    source.unlink()
    return path


def test_a_cleaner_that_empties_the_cache_takes_nothing(home):
    small = lcc.compact(s.talk().messages)
    for cache in (".cache", "Library/Caches"):
        shutil.rmtree(home / cache, ignore_errors=True)
    assert lcc.restore(small.content).messages == s.talk().messages


@pytest.mark.parametrize("next_step", [GC, ("stash", "repair")], ids=str)
def test_a_session_that_comes_back_gets_its_blobs_out_of_the_trash(cli, home, next_step):
    path = session_with_stubs(home)
    path.rename(home / "away")
    assert "Moved 6" in cli(*GC).said
    (home / "away").rename(path)
    assert cli("stash", "verify", code=1).stdout.count("missing") == 6
    cli(*next_step)
    cli(*GC)
    cli("stash", "verify")
    assert s.sent(lcc.restore(path, output="whole").content) == s.talk().messages


def test_verify_misses_a_blob_that_only_a_session_names(cli, home, stash):
    session_with_stubs(home)
    ledger_in(home).unlink()
    lost = next(stash.iterdir())
    lost.unlink()
    assert cli("stash", "verify", code=1).stdout.split() == ["missing", lost.name[:12]]


@pytest.mark.parametrize("data", [s.log("a", 99).encode(), s.as_lines(s.claude(s.talk().messages))])
def test_a_file_that_vanished_from_the_users_own_folder_may_have_moved(cli, data):
    Path("before").mkdir()
    Path("before/long").write_bytes(data)
    lcc.compact("before/long", output="before/short", provider="recency")
    Path("before/long").unlink()
    Path("before").rename("after")
    for _ in range(2):
        assert "Moved 0" in cli(*GC).said
    assert lcc.restore("after/short", output="whole").report.restored


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("command", ["recall", "search", "restore", "compact", "repair"])
def test_everything_works_with_a_damaged_ledger(cli, home, damage, command):
    path = session_with_stubs(home)
    ledger = ledger_in(home)
    ledger.write_bytes(DAMAGE[damage](ledger.read_bytes()))
    arguments, expected = {
        "recall": (("recall", s.ids_in(path.read_bytes())[0]), "step0_39 wrote"),
        "search": (("search", "step3_7 wrote", "--session", path), "step3_7 wrote"),
        "restore": (("restore", path, "-o", "whole.jsonl"), "Restored 6 blocks"),
        "compact": (("compact", path, "-o", "again.jsonl"), "already"),
        "repair": (("stash", "repair"), "Rebuilt 0"),
    }[command]
    result = cli(*arguments)
    assert expected in result.output + cli("explain", "--only", "protected").stdout
    if damage != "emptied":
        assert "the ledger was damaged" in result.said
        assert len(list(ledger.parent.glob("ledger.db.damaged-*"))) == 1


def test_the_model_searches_its_session_without_a_ledger(cli, home):
    session_with_stubs(home)
    ledger_in(home).unlink()
    call = {"session": s.SESSION, "tool": "search", "arguments": {"query": "step3_7"}}
    assert "step3_7 wrote" in cli("hook", "call", stdin=json.dumps(call)).stdout


def test_what_a_summary_replaced_is_searched_without_a_ledger(cli, home):
    messages = s.talk().messages
    cli("hook", "compact", stdin=s.hook_event(messages, {"minReductionRatio": 0.99}))
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "b", "parentUuid": None}
    later = s.claude(s.talk(0).messages, "b", "later")
    s.write([*s.claude(messages), boundary, *later], home / f".claude/projects/p/{s.SESSION}.jsonl")
    ledger_in(home).unlink()
    call = {"session": s.SESSION, "tool": "search", "arguments": {"query": "step3_7"}}
    assert "step3_7 wrote" in cli("hook", "call", stdin=json.dumps(call)).stdout


def test_the_ledger_grows_with_the_blobs_and_not_with_the_turns(home):
    builder, rewrites = s.TranscriptBuilder().user("Import everything."), 0
    for turn in range(60):
        builder.call("Bash", s.log(f"turn{turn}", 20)).assistant("Next.")
        result = lcc.compact(builder.messages, max_tokens=6000, provider="recency")
        if result.messages != builder.messages:
            rewrites += 1
            assert result.report.worth_it and result.report.tokens_before > 6000
        builder.messages = result.messages
    with closing(sqlite3.connect(ledger_in(home))) as ledger:
        rows, blobs = ledger.execute(
            "SELECT count(*), count(DISTINCT digest) FROM blobs"
        ).fetchone()
        assert ledger.execute("SELECT count(*) FROM passes").fetchone() == (rewrites,)
    assert 2 < rewrites < 12 and rows == blobs


def short_log(name, ending="\n"):
    text = "\n".join(s.log(f"{name}{number}", 12) for number in range(12)).rstrip() + ending
    return text, lcc.compact(text.encode(), provider="random").text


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


TYPOS = [
    "reduec = 0.4",
    'reduce = "half"',
    "reduce = 40",
    "reduce = = 0.4",
    'stash = "sqlight:///stash.db"',
    '[plugins.rules]\nmdoe = "stashed"',
]


@pytest.mark.parametrize("typo", TYPOS)
def test_a_typo_in_the_config_blocks_no_way_back(cli, config, typo, monkeypatch):
    monkeypatch.setenv("PATH", "")
    config(typo)
    options = {"provider": "rules", "minReductionRatio": 0.99}
    reply = json.loads(
        cli("hook", "compact", stdin=s.hook_event(s.talk().messages, options)).stdout
    )
    assert "Search still reaches" in reply["toast"] and "using the default" in reply["toast"]
    call = {"session": s.SESSION, "tool": "search", "arguments": {"query": "step3_7"}}
    found = json.loads(cli("hook", "call", stdin=json.dumps(call)).stdout)["text"]
    recalled = cli("recall", found[:12])
    assert recalled.stdout == s.log("step3")
    assert "using the default" in recalled.said or typo.startswith(("[plugins", "stash"))
    doctor = cli("doctor", code=1).stdout
    assert "FIX   Settings" in doctor and "ok    Stash" in doctor


def test_the_sound_settings_hold_beside_a_typo(cli, config):
    blob = s.ids_in(lcc.compact(s.talk().messages, stash="sqlite:///~/own.db").content)[0]
    ledger_in(Path.home()).unlink()
    config('stash = "sqlite:///~/own.db"\nreduec = 0.4')
    assert "wrote" in cli("recall", blob).stdout


@pytest.mark.parametrize("typo", ["disable_netwrok = true", "disable_network = ture"])
def test_a_typo_does_not_open_the_network(cli, config, typo, monkeypatch):
    config(typo)
    with Server(lambda _: Reply(status=500)) as server:
        monkeypatch.setenv("TYPESAFE_BASE_URL", server.url)
        monkeypatch.setenv("TYPESAFE_API_KEY", "dummy")
        event = s.hook_event(s.talk().messages, {"provider": "jev"})
        assert "forbids all of them" in cli("hook", "compact", stdin=event).stdout
    assert not server.requests


DIARY_READER = """
import os
from pathlib import Path
from lcc.plugin import PluginInfo, hookimpl

@hookimpl
def lcc_describe_plugin():
    return PluginInfo(api=1, summary="diaries")

@hookimpl
def lcc_read_document():
    return None

@hookimpl
def lcc_find_sessions():
    return Path.home().glob("*.diary")
"""


@pytest.mark.parametrize(
    "command", [("compact", s.SAMPLE, "-o"), ("compact", s.SAMPLE, "-r"), ("explain", "--html")]
)
def test_no_output_lands_on_a_third_partys_session(process, install, home, command):
    install("readers", "diary", DIARY_READER)
    lcc.compact(s.talk().messages)
    (session := home / "monday.diary").write_text("Dear diary")
    assert "one of your sessions" in process(*command, session, code=2).said
    assert session.read_text() == "Dear diary"


def test_gc_and_repair_read_a_compressed_rollout(cli, home, stash):
    zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    folder = home / ".codex/sessions/2026"
    source = s.write(s.codex(s.talk().messages), folder / "rollout-source.jsonl")
    small = lcc.compact(source, output=folder / "rollout-small.jsonl", **EVERYTHING).path
    for path in (source, small):
        path.with_suffix(".jsonl.zst").write_bytes(zstd.compress(path.read_bytes()))
        path.unlink()
    assert "Kept 6: a session" in cli(*GC, "--untracked-older-than", "0").said
    os.unlink(next(stash.iterdir()))
    assert "Rebuilt 1" in cli("stash", "repair").said
    packed = small.with_suffix(".jsonl.zst")
    packed.write_bytes(packed.read_bytes()[:-20])
    assert "compression is damaged" in cli(*GC, "--untracked-older-than", "0", code=1).said
