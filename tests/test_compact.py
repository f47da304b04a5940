"""The main job, as a user meets it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import lcc
import sessions as s
from lcc.testing import TranscriptBuilder

EVERYTHING = {"provider": "recency", "reduce": 1}


def test_a_copy_is_half_the_size_and_comes_with_a_resume_command(cli, home):
    folder = home / ".claude" / "projects" / re.sub("[^A-Za-z0-9]", "-", os.getcwd())
    source = s.write(s.records_in(s.SAMPLE), folder / f"{s.SESSION}.jsonl")
    before = source.read_bytes()
    result = cli("compact", "--copy", "-r", "report.json")
    (copy,) = set(folder.iterdir()) - {source}
    report = json.loads(Path("report.json").read_bytes())
    assert source.read_bytes() == before
    assert f"claude --resume {copy.stem}" in result.said
    assert result.stdout == ""
    assert (report["schema"], report["provider"]) == ("lcc-pass-report/1", "specialist")
    assert 0.5 <= report["reduction"] < 0.6
    assert report["worth_it"] and report["structural_check"] == "PASS"
    assert "no semantic guarantee" in report["semantic_guarantee"]
    assert all(decision["reason"] for decision in report["decisions"])
    assert {record["sessionId"] for record in s.records_in(copy)} == {copy.stem}


def test_with_no_input_the_newest_session_of_this_folder_is_taken(cli, home):
    day = home / ".codex/sessions/2026/11/03"
    for age, (name, cwd) in enumerate(
        [("other", "/srv"), ("new", os.getcwd()), ("old", os.getcwd())]
    ):
        path = s.write(s.codex(s.talk().messages, cwd=cwd), day / f"rollout-{name}.jsonl")
        os.utime(path, (1e9 - age, 1e9 - age))
    said = cli("compact").said
    assert "rollout-new.jsonl" in said
    assert re.search(r"Resume with: codex resume [0-9a-f-]{36}$", said)


def test_no_session_in_this_folder_is_an_error(cli):
    assert "found no Claude Code or Codex session" in cli("compact", code=2).said


@pytest.mark.parametrize("shape", [list, s.chat, s.responses, s.rows])
@pytest.mark.parametrize("wrapped", [False, True])
def test_an_array_comes_back_in_its_own_shape(cli, shape, wrapped):
    messages = shape(s.talk().messages)
    given = {"model": "m", "input" if shape is s.responses else "messages": messages}
    given = given if wrapped else messages
    small = cli("compact", "-", stdin=json.dumps(given)).stdout_bytes
    assert s.ids_in(small)
    assert type(json.loads(small)) is type(given)
    assert json.loads(cli("restore", "-", stdin=small).stdout_bytes) == given


def test_a_pass_that_is_not_worth_it_writes_only_when_asked(cli, stash):
    source = s.write(s.claude(s.talk().messages))
    assert "Not worth it" in cli("compact", source, "--reduce", "0.1").said
    assert list(Path().iterdir()) == [source]
    assert not stash.exists()
    cli("compact", source, "--reduce", "0.1", "-o", "out.jsonl", "-r", "report.json")
    assert s.ids_in(Path("out.jsonl").read_bytes())
    assert json.loads(Path("report.json").read_bytes())["worth_it"] is False


def test_max_tokens_is_a_ceiling_and_an_unreachable_one_is_reported(cli):
    report = lcc.compact(s.talk(12).messages, max_tokens=2000).report
    assert 1200 < report.tokens_after <= 2000
    assert report.target_met
    result = cli("compact", "-", "--max-tokens", "10", stdin=json.dumps(s.talk().messages))
    assert "was not reached" in result.said
    assert all(map(s.is_stub, s.outputs(json.loads(result.stdout))))


def test_an_unreachable_share_spares_the_most_needed_but_stays_worth_it():
    builder = s.talk(20, 20).user(s.log("spoken", 450)).chat()
    report = lcc.compact(builder.messages, provider="rules").report
    everything = lcc.compact(builder.messages, provider="rules", reduce=0.9).report
    assert not report.target_met and report.worth_it
    assert everything.reduction - 0.07 < report.reduction < everything.reduction


PROTECTED = {
    "the newest error": lambda b, text: b.call("Bash", text, failed=True, command="make"),
    "the newest plan or to-do list": lambda b, text: b.call("TodoWrite", text, todos=[]),
    "the body of a skill": lambda b, text: b.call("Bash", text, command="cat skills/x/SKILL.md"),
    "the user's answer to a question": lambda b, text: b.call("AskUserQuestion", text),
    "a fresh recall": lambda b, text: b.call("mcp__lcc__recall", text, id="a4685c71f6e6"),
    "named by --keep-tool": lambda b, text: b.call("mcp__db__query", text),
    "matches --keep-regex": lambda b, text: b.call("Bash", text + "TICKET-42"),
    "already removed by the client": lambda b, text: b.call("Bash", "<persisted-output>" + text),
    "a prompt typed while the tool ran is part of it": lambda b, text: b.call(
        "Bash",
        text + "<system-reminder>The user sent the following message: stop</system-reminder>",
    ),
}


@pytest.mark.parametrize("why", PROTECTED)
def test_protected_outputs_stay(why):
    builder = PROTECTED[why](s.talk(1), s.log("precious")).chat()
    options = {"keep_tool": ["mcp__db__*"], "keep_regex": [r"TICKET-\d+"]}
    result = lcc.compact(builder.messages, **EVERYTHING, **options)
    first, second = s.outputs(result.messages)
    assert s.is_stub(first)
    assert s.log("precious") in second
    assert why in [d.reason for d in result.report.decisions if d.protected]


def test_only_the_newest_error_and_plan_are_protected():
    builder = TranscriptBuilder()
    for name in ("old", "new"):
        builder.call("Bash", s.log(name), failed=True).call("update_plan", s.log(f"plan{name}"))
    kept = s.outputs(lcc.compact(builder.chat().messages, **EVERYTHING).messages)
    assert list(map(s.is_stub, kept)) == [True, True, False, False]


def test_recent_parts_pending_calls_and_tiny_outputs_stay():
    builder = s.talk(0).call("Write", None, content=s.log("pending")).call("Bash", "ok")
    for step in range(5):
        builder.call("Bash", s.log(f"late{step}"))
    result = lcc.compact(builder.messages, inputs=True, **EVERYTHING)
    assert list(map(s.is_stub, s.outputs(result.messages))) == [False, True, True, *[False] * 3]
    assert "pending_39" in result.text
    result = lcc.compact(builder.assistant("Seen.").messages, preserve_recent=0, **EVERYTHING)
    assert list(map(s.is_stub, s.outputs(result.messages))) == [False, *[True] * 5]


def test_part_of_an_output_leaves_behind_a_stub_with_its_lines():
    text = s.log("long", 400)
    result = lcc.compact(s.talk(0).call("Bash", text).chat().messages, provider="rules")
    (cut,) = s.outputs(result.messages)
    stub = r"\[removed: \d+ lines, [\d.]+ KB · lcc recall (\w+) --lines (\d+-\d+)\]\n"
    assert 0.4 < len(cut) / len(text) < 0.6
    assert re.sub(stub, lambda m: lcc.recall(m[1], lines=m[2]).decode(), cut) == text


@pytest.mark.parametrize("shape", [list, s.responses])
def test_each_block_of_a_result_gets_its_own_blob_images_too(shape):
    content = [{"type": "text", "text": s.log("page")}, s.IMAGE]
    messages = shape(s.talk(0).call("screenshot", content).chat().messages)
    result = lcc.compact(messages, **EVERYTHING)
    assert list(map(lcc.recall, s.ids_in(result.content))) == [s.log("page").encode(), s.PNG]
    assert lcc.restore(result.content).messages == messages


def test_an_image_that_could_not_be_rebuilt_stays():
    linked = {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}
    messages = s.talk(0).call("screenshot", [linked]).chat().messages
    assert lcc.compact(messages, **EVERYTHING).messages == messages


@pytest.mark.parametrize("shape", [list, s.responses, s.chat, s.rows])
def test_inputs_leave_only_on_request_and_calls_always_stay(shape):
    body = s.log("тело")
    messages = shape(s.talk(0).call("Write", "ok", file_path="/a.py", content=body).chat().messages)
    assert lcc.compact(messages, **EVERYTHING).messages == messages
    result = lcc.compact(messages, inputs=True, **EVERYTHING)
    assert "/a.py" in result.text
    assert lcc.recall(s.ids_in(result.content)[0]) == body.encode()
    assert lcc.restore(result.content).messages == messages


def test_thinking_is_stashed_and_taken_out_only_if_the_history_changes():
    builder = s.talk().thinking("The shard count looks wrong.").chat()
    assert lcc.compact(builder.messages, reduce=0).messages == builder.messages
    result = lcc.compact(builder.messages)
    (thinking,) = (d for d in result.report.decisions if d.kind == "thinking")
    assert "signature" not in result.text
    assert result.report.thinking_removed == 1
    assert lcc.recall(thinking.id) == b"The shard count looks wrong."


def test_a_second_pass_stashes_no_stub_and_says_when_nothing_is_left(cli, stash):
    first = lcc.compact(s.talk(3, 300).messages, provider="rules")
    second = lcc.compact(first.content, **EVERYTHING)
    assert "--lines" in first.text and "--lines" not in second.text
    assert set(s.ids_in(first.content)) <= set(s.ids_in(second.content))
    assert not any(s.ids_in(blob.read_bytes()) for blob in stash.iterdir())
    third = cli("compact", "-", *s.ALL, stdin=second.content)
    assert "Nothing to do" in third.said
    assert third.stdout_bytes == second.content


def test_quoted_stubs_are_ordinary_text_even_real_ones():
    real = s.outputs(lcc.compact(s.talk(1).messages, **EVERYTHING).messages)[0]
    invented = "[removed: 120 lines, 4.3 KB · lcc recall a4685c71f6e6]"
    builder = s.talk(0)
    for text in (
        real,
        invented,
        f"{real}\n{s.log('a')}",
        f"{s.log('b')}{invented[:-1]} --lines 1-2]",
    ):
        builder.call("Bash", text)
    small = lcc.compact(builder.chat().messages, **EVERYTHING)
    assert lcc.restore(small.content).messages == builder.messages


def test_an_old_recall_gets_its_id_again():
    (first,) = s.ids_in(lcc.compact(s.talk(1).messages, **EVERYTHING).content)
    builder = s.talk(0).call("mcp__lcc__recall", lcc.recall(first).decode(), id=first)
    for _ in range(10):
        builder.call("Bash", "ok")
    assert s.ids_in(lcc.compact(builder.messages, **EVERYTHING).content) == [first]


def test_a_dry_run_stores_and_writes_nothing(cli, home):
    source = s.write(s.claude(s.talk().messages))
    assert "Dry run" in cli("compact", source, "-o", "out.jsonl", "--dry-run").said
    assert (list(home.iterdir()), list(Path().iterdir())) == ([], [source])


@pytest.mark.parametrize("flag", ["-o", "-r"])
@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_the_input_is_never_overwritten(cli, flag, link):
    target = source = s.write(s.claude(s.talk().messages))
    before = source.read_bytes()
    if link:
        link(source, target := Path("link.jsonl"))
    assert "is the input" in cli("compact", source, flag, target, code=2).said
    assert source.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--reduce", "50"], "give a share from 0 to 1"),
        (["--reduce", "nan"], "give a share from 0 to 1"),
        (["--reduce", "0.5", "--max-tokens", "9"], "one target"),
        (["--provider", "nobody"], "no provider named 'nobody'"),
        (["--provider", "bm25", "--rules-mode", "lossless"], "goes with the provider rules"),
        (["--keep-regex", "("], "not a regular expression"),
        (["-o", "missing/out.json"], "its folder does not exist"),
        (["-o", "same", "-r", "same"], "also the output"),
    ],
)
def test_bad_options_name_their_cause(cli, options, cause):
    assert cause in cli("compact", "-", *options, stdin=json.dumps(s.talk().messages), code=2).said


def test_the_provider_may_be_named_before_the_command(cli):
    given = json.dumps(s.talk().messages)
    assert "(bm25," in cli("--provider", "bm25", "compact", "-", stdin=given).said
    assert "(specialist," in cli("compact", "-", "--provider", "specialist-v3", stdin=given).said


def test_the_same_input_gives_the_same_stubs_whatever_the_hash_seed(process, monkeypatch):
    for provider in ("specialist", "rules"):
        results = set()
        for seed in "12":
            monkeypatch.setenv("PYTHONHASHSEED", seed)
            small = process("compact", "-", "--provider", provider, stdin=s.SAMPLE.read_bytes())
            results.add(json.dumps(s.sent(small.stdout)))
        assert len(results) == 1


@pytest.mark.parametrize("read_price", [0.1, 0.5])
def test_the_payback_follows_the_price_settings(monkeypatch, read_price):
    monkeypatch.setenv("LCC_CACHE_READ_PRICE", str(read_price))
    report = lcc.compact(s.talk().messages, provider="recency").report
    rewriting = report.tokens_after * (1.25 - read_price)
    each_request = (report.tokens_before - report.tokens_after) * read_price
    assert report.payback_requests == pytest.approx(rewriting / each_request + 0.5, abs=0.7)


@pytest.mark.skipif(os.name != "posix", reason="/dev/stdout")
def test_files_behind_stdin_and_stdout_are_not_replaced():
    source, notes = s.write(s.claude(s.talk().messages)), Path("notes.txt")
    before, command = source.read_bytes(), [sys.executable, "-m", "lcc", "compact", "-"]
    notes.write_text("mine\n")
    for option, code in ((["-r", source], 2), (["-o", "/dev/stdout"], 0)):
        with source.open() as stdin, notes.open("a") as stdout:
            done = subprocess.run([*command, *option], stdin=stdin, stdout=stdout)
        assert done.returncode == code
    assert source.read_bytes() == before
    assert notes.read_text("utf-8").startswith("mine\n{")


def test_another_session_is_never_overwritten(cli, home):
    other = s.write(s.claude(s.talk(1).messages), home / ".claude/projects/p/other.jsonl")
    assert "one of your sessions" in cli("compact", s.SAMPLE, "-o", other, code=2).said
