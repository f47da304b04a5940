"""The table of modes counts what a real pass would leave, though it writes only the default's."""

import json

import pytest

import conversations as c
import lcc
import sessions as s
from lcc_transcripts.claude.document import SessionFile


def conversation():
    steps = c.work(12)
    steps[2].thinking = "Weighing it."
    steps[3].uses[0].output = [{"type": "text", "text": "A picture."}, s.IMAGE]
    opening = {"role": "user", "content": [{"type": "text", "text": "Find the stall."}]}
    return [opening, *c.messages_of(steps)]


def modes_of(cli, path, *options):
    found = json.loads(cli("measure-session", path, "--json", *options).stdout)
    return {mode["mode"]: mode for mode in found["modes"]}


@pytest.mark.parametrize("as_records", [s.claude, s.codex])
@pytest.mark.parametrize("fold", ["none", "messages"])
def test_a_mode_has_the_figures_of_its_pass(cli, as_records, fold):
    path = s.write(as_records(conversation()))
    mode = modes_of(cli, path, "--reduce", "1", "--fold", fold)["recency"]
    report = lcc.compact(path.read_bytes(), fold=fold, **s.EVERYTHING).report
    assert not mode["is_default"]
    assert mode["tokens_after"] == report.tokens_after < report.tokens_before
    assert mode["messages_kept"] == report.messages_kept
    assert bool(mode["messages_lost"]) == (fold == "messages")


def test_the_default_fails_if_its_output_would(cli, monkeypatch):
    path = s.write(s.claude(conversation()))
    monkeypatch.setattr(SessionFile, "render", lambda *_: [path.read_bytes()])
    modes = modes_of(cli, path)
    assert [name for name, mode in modes.items() if mode["failures"]] == ["specialist"]
