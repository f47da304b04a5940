"""The specialist, its training, and `lcc eval`."""

import json
import lzma
import os
import random
import shutil
from pathlib import Path

import pytest

import hard_cases
import lcc
import lcc_providers_specialist
import reuse_cases
import sessions as s

PACKAGE = Path(lcc_providers_specialist.__file__).parent
CORPUS = Path(os.environ.get("LCC_TEST_CORPUS", "none")).resolve()


def history(seed, steps=40):
    """An agent that goes on using names from its first output, and from none of the others."""
    draw = random.Random(seed)
    builder = s.TranscriptBuilder().user("Migrate the shards.")
    builder.call("Read", s.log(f"plan{seed}"), file_path="/shards.md")
    for step in range(steps):
        name = f"plan{seed}_{step}" if step >= steps // 2 else "nothing"
        builder.call("Bash", s.log(f"noise{draw.random():.6f}x", 12), command=f"./move {name}")
    return builder.messages


@pytest.fixture
def folder():
    for seed in range(3):
        as_records = s.codex if seed == 1 else s.claude
        s.write(as_records(history(seed)), f"logs/{seed}/session.jsonl")
    s.write(s.claude(s.talk().messages), "logs/short.jsonl")
    Path("logs/notes.txt").write_text("Not a session.")
    Path("logs/broken.jsonl").write_bytes(s.as_lines(s.claude(history(9))) + s.TOO_DEEP)
    return "logs"


def test_the_shipped_model_is_small_and_holds_no_text():
    import onnx

    model = onnx.load(PACKAGE / "model.onnx")
    (trees,) = model.graph.node
    assert (PACKAGE / "model.onnx").stat().st_size < 2 * 1024**2
    texts = set()
    for attribute in trees.attribute:
        texts.update(attribute.strings)
    assert texts == {b"LEAF", b"BRANCH_LEQ"}


def test_auto_uses_rules_and_says_so_if_the_model_fails_its_hash_check(process, monkeypatch):
    copy = shutil.copytree(PACKAGE, Path("site", PACKAGE.name))
    (copy / "model.onnx").write_bytes((copy / "model.onnx").read_bytes() + b"\0")
    monkeypatch.setenv("PYTHONPATH", str(copy.parent.resolve()))
    given = json.dumps(s.talk().messages).encode()
    said = process("compact", "-", stdin=given).said
    assert "(rules:stashed" in said and "fails its hash check" in said
    refused = process("compact", "-", "--provider", "specialist", stdin=given, code=1)
    assert "hash check" in refused.said


@pytest.mark.parametrize("content", [None, b"not a model"])
def test_a_named_model_that_cannot_load_is_an_error(content):
    if content:
        Path("mine.onnx").write_bytes(content)
    with pytest.raises(lcc.InputError, match=r"mine\.onnx"):
        lcc.compact(s.talk().messages, specialist_model="mine.onnx")


def test_what_is_said_elsewhere_goes_before_what_is_not():
    builder = s.talk(0).call("Bash", s.log("only")).call("Bash", s.log("echoed"))
    builder.assistant(s.log("echoed")).chat()
    first, second = s.outputs(lcc.compact(builder.messages, reduce=0.25).messages)
    assert "lcc recall" in second and first == s.log("only")


@pytest.mark.parametrize("cut", hard_cases.CUTS)
def test_the_hard_cases_survive(cut):
    assert hard_cases.lost("specialist", cut) == []


@pytest.mark.parametrize("kind", reuse_cases.KINDS)
def test_the_predictions_keep_the_names_that_the_agent_is_working_on(kind):
    """With any constant in place of the predictions, most of these names leave."""
    kept = []
    for case in reuse_cases.cases_of(kind):
        result = lcc.compact(case.messages, provider="specialist", reduce=0.5)
        assert result.report.target_met
        for name in case.needed:
            kept.append(name in result.text)
    assert sum(kept) / len(kept) >= 0.75


@pytest.mark.corpus
def test_the_predictions_beat_any_constant_on_real_sessions(cli):
    """The floors are about halfway between the shipped model and the best constant.

    On this sample the model's areas are 0.993 for values and for lines, and a constant's are at
    most 0.980 and 0.971. The model was trained on these logs, so the test finds a broken model or
    broken features, and says nothing about other sessions.
    """
    Path("logs").mkdir()
    logs = sorted([*CORPUS.glob("claude-code/*.xz"), *CORPUS.glob("codex/*.xz")])
    for log in logs[::6]:
        Path("logs", f"{log.parent.name}-{log.stem}").write_bytes(lzma.decompress(log.read_bytes()))

    found = json.loads(cli("eval", "logs", "--provider", "specialist", "--json").stdout)

    (score,) = found["providers"]
    assert found["sessions"] == 36, "the sample has changed, so measure the floors again"
    assert score["values_area"]["mean"] >= 0.986
    assert score["lines_area"]["mean"] >= 0.982


def test_a_user_can_train_a_model_and_use_it(cli, folder):
    cli("train", folder, "-o", "mine.onnx")
    before = history(7)[:50]
    small = lcc.compact(before, specialist_model="mine.onnx", reduce=0.6)
    assert small.report.provider == "specialist"
    assert all(f"plan7_{n} wrote" in small.text for n in range(24, 34))


def test_training_on_too_little_says_so(cli):
    assert "training needs" in cli("train", s.SAMPLE, "-o", "mine.onnx", code=2).said


@pytest.mark.usefixtures("one_core")
def test_eval_tells_a_provider_that_keeps_what_is_needed_from_one_that_does_not(cli, folder, home):
    names = ("--provider", "recency", "--provider", "bm25")
    found = json.loads(cli("eval", folder, *names, "--json", "--plot", "curves.svg").stdout)
    counts = [
        found[key] for key in ("sessions", "cases", "files_short", "files_skipped", "files_broken")
    ]
    (recency,) = (score for score in found["providers"] if score["provider"] == "recency")
    assert counts == [3, 6, 1, 1, 1]
    assert recency["values_kept"] == {"mean": 0, "low": 0, "high": 0}
    assert [point["values"] for point in recency["curve"]] == [1, 0, 0, 0, 0, 0, 0]
    assert recency["values_area"]["mean"] == pytest.approx(1 / 12, abs=1e-4)
    assert recency["lookups_found"] > 0 and recency["lookup_tokens_median"] > 0
    assert Path("curves.svg").read_text("utf-8").count("<polyline") == 4
    assert not list(home.iterdir())
    kept = json.loads(cli("eval", folder, *names, "--keep-tool", "Read", "--json").stdout)
    assert [score["values_area"]["mean"] for score in kept["providers"]] == [1, 1]


def test_eval_compares_the_clients_own_summary_with_a_pass(cli):
    messages = history(1, 80)
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "b", "parentUuid": None}
    text = "Next: " + " ".join(f"plan1_{n}" for n in range(30, 35))
    summary = s.claude_record("s", "b", "user", text, isCompactSummary=True)
    later = s.TranscriptBuilder().assistant(" ".join(f"plan1_{n}" for n in range(30, 40))).messages
    path = s.write([*s.claude(messages[:81]), boundary, summary, *s.claude(later, "s", "v")])
    found = json.loads(
        cli("eval", path, "--provider", "rules", "--keep-tool", "Read", "--json").stdout
    )
    assert found["summaries"]["summary_values_kept"] == 0.5
    assert found["summaries"]["pass_values_kept"] == 1
    assert "favours the summary" in " ".join(cli("eval", path).stdout.split())


def test_eval_with_nothing_to_replay_is_an_error(cli):
    assert "found no session" in cli("eval", s.SAMPLE, code=2).said
