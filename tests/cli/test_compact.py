"""`lcc compact`: its input, its options and what it reports."""

import json
import os
import re
from pathlib import Path

import pytest

import sessions as s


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
    assert report["worth_it"]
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
    assert "found no Claude Code, Codex, OpenCode or pi session" in cli("compact", code=2).said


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


def test_a_dry_run_stores_and_writes_nothing(cli, home):
    source = s.write(s.claude(s.talk().messages))
    assert "Dry run" in cli("compact", source, "-o", "out.jsonl", "--dry-run").said
    assert (list(home.iterdir()), list(Path().iterdir())) == ([], [source])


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
