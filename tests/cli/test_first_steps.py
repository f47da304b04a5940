"""What a new user is told, on the path that the manual shows."""

import json
import os
import re
from pathlib import Path

import sessions as s


def report_of(cli, *arguments):
    cli("compact", *arguments, "--dry-run", "-r", "report.json")
    return json.loads(Path("report.json").read_bytes())


def test_a_bare_restore_takes_back_a_bare_compact(cli, home):
    header, *items = s.codex(s.talk().messages, cwd=os.getcwd(), history_mode="paginated")
    thread = home / f".codex/sessions/2026/11/03/rollout-2026-11-03T09-00-00-{s.SESSION}.jsonl"
    s.write([header, *items], thread)
    whole = report_of(cli)["tokens_before"]
    cli("compact")
    assert report_of(cli)["tokens_before"] < whole

    assert f"Restoring {thread}" in cli("restore").said
    assert report_of(cli)["tokens_before"] == whole


def test_a_bare_restore_outside_a_project_says_what_to_do(cli):
    assert "Run this in the project's folder, or name a file" in cli("restore", code=2).said


def test_a_pass_that_saves_the_share_has_met_its_target(cli):
    cli("compact", s.SAMPLE, "-o", "small.jsonl")
    report = report_of(cli, "small.jsonl")
    assert report["reduction"] >= 0.5
    assert report["target_met"]


def test_deep_is_suggested_only_where_it_could_take_more(cli):
    session = s.write(s.claude(s.talk(outputs=40, lines=300).messages))
    assert "--deep" in cli("compact", session, "--dry-run").said
    protected = cli("compact", session, "--dry-run", "--keep-tool", "*")
    assert "--deep" not in protected.said


def test_the_picture_draws_a_note_as_what_it_is(cli):
    cli("compact", s.SAMPLE, "-o", "small.jsonl", "-r", "pass.svg")
    picture = Path("pass.svg").read_text("utf-8")
    styles = re.findall(r'<rect class="(\w+)"[^>]*><title>[^<\n]*\nfolded,', picture)
    assert set(styles) == {"gone", "stub"}
