"""`lcc measure-session`."""

import concurrent.futures
import json
import os
from pathlib import Path

import pytest

import lcc
import sessions as s

MARK = "zqmark"
FORMS = [[], ["--json"], ["--markdown"], ["--html", "page.html"]]


def marked():
    builder = s.TranscriptBuilder().user(f"{MARK} prompt").thinking(MARK).assistant(MARK)
    for step in range(4):
        builder.call(f"mcp__{MARK}__tool", s.log(f"{MARK}{step}"), file_path=f"/{MARK}/file")
    return builder.chat().messages


def test_a_file_is_measured_in_every_local_mode_and_nothing_is_stored(cli, home):
    found = json.loads(cli("measure-session", s.SAMPLE, "--json").stdout)
    modes = {mode["mode"]: mode for mode in found["modes"]}
    report = lcc.compact(s.SAMPLE, dry_run=True).report
    assert set(modes) == {
        *("specialist", "mechanical", "bm25", "recency", "random"),
        *("rules:lossless", "rules:recoverable", "rules:stashed"),
    }
    assert (found["messages"], found["tool_calls"]) == (11, 19)
    assert modes["specialist"]["tokens_after"] == report.tokens_after
    assert {(mode["messages_kept"], mode["messages_lost"]) for mode in modes.values()} == {(11, 0)}
    assert not list(home.iterdir())


def test_the_users_own_folders_give_quantiles_and_survive_a_broken_file(cli, home):
    for number, outputs in enumerate((0, 1, 4)):
        s.write(s.claude(s.talk(outputs).messages), home / f".claude/projects/p/{number}.jsonl")
    s.write(s.codex(s.talk(9).messages), home / ".codex/sessions/2026/rollout-a.jsonl")
    s.write([{"other": "format"}] * 2, home / ".claude/projects/p/other.jsonl")
    (home / ".claude/projects/p/broken.jsonl").write_bytes(s.SAMPLE.read_bytes() + s.TOO_DEEP)
    found = json.loads(cli("measure-session", "--json").stdout)
    (recency,) = (mode for mode in found["modes"] if mode["mode"] == "recency")
    assert found["formats"] == {"claude-code": 3, "codex": 1}
    assert (found["files_skipped"], found["files_broken"]) == (1, 1)
    assert recency["share_worth_it"] == 0.75
    assert (
        0 < recency["reduction_q1"] < 0.5 < recency["reduction_median"] < recency["reduction_p90"]
    )


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.usefixtures("one_core")
def test_no_form_of_a_measurement_holds_anything_from_a_session(cli, form):
    records = [r | {"sessionId": MARK, "cwd": f"/{MARK}"} for r in s.claude(marked())]
    whole = s.write(records, f"{MARK}/{MARK}.jsonl")
    s.write(s.codex(marked(), MARK, cwd=MARK), f"{MARK}/rollout-{MARK}.jsonl")
    fork = s.write(s.codex(marked(), history_base={"thread_id": f"{MARK}x"}), f"{MARK}/f.jsonl")
    (broken := Path(MARK, f"{MARK} broken.jsonl")).write_bytes(whole.read_bytes() + s.TOO_DEEP)
    (stranger := Path(MARK, f"{MARK}.json")).write_text(json.dumps({MARK: 1}))
    inputs = {Path(MARK): 0, whole: 0, fork: 2, broken: 2, stranger: 2, Path(MARK, "gone"): 2}
    for path, code in inputs.items():
        result = cli("measure-session", path, "--input-map", *form, code=code)
        page = Path("page.html").read_text("utf-8") if "--html" in form else ""
        assert result.output and MARK not in result.output + page


def test_earlier_history_is_said_to_be_left_out(cli):
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "b", "parentUuid": None}
    path = s.write([*s.claude(marked()), boundary, *s.claude(s.talk().messages, "b", "v")])
    assert "Earlier history is left out" in cli("measure-session", path).stdout


def spent(cli, records):
    return json.loads(cli("measure-session", s.write(records), "--input-map", "--json").stdout)[
        "input_map"
    ]


def test_claude_usage_is_counted_once_for_each_response(cli):
    records = s.records_in(s.SAMPLE)
    usage = {r["message"]["id"]: r["message"]["usage"] for r in records if r["type"] == "assistant"}
    assert len(usage) < sum(record["type"] == "assistant" for record in records)
    found = spent(cli, records)
    assert found["responses"] == len(usage)
    assert found["recorded"] == {
        "cache_read": sum(each["cache_read_input_tokens"] for each in usage.values()),
        "cache_write": sum(each["cache_creation_input_tokens"] for each in usage.values()),
        "uncached": sum(each["input_tokens"] for each in usage.values()),
    }
    assert sum(found["estimated"].values()) == pytest.approx(1, abs=0.001)
    assert found["estimated"]["tool_results"] > found["estimated"]["messages"] > 0


def test_codex_usage_is_counted_once_though_its_event_repeats(cli):
    records, total = s.codex(s.talk().messages), 0
    for given, cached in ((1000, 0), (3000, 900), (3000, 900)):
        total += given
        last = {"input_tokens": given, "cached_input_tokens": cached}
        info = {"last_token_usage": last, "total_token_usage": {"input_tokens": total}}
        records += [{"type": "event_msg", "payload": {"type": "token_count", "info": info}}] * 2
    assert spent(cli, records)["recorded"] == {
        "cache_read": 1800,
        "cache_write": 0,
        "uncached": 5200,
    }


def test_no_more_workers_are_asked_for_than_windows_allows(cli, monkeypatch):
    asked = []

    class Pool(concurrent.futures.ThreadPoolExecutor):
        def __init__(self, workers, *_):
            asked.append(workers)
            super().__init__(1)

    monkeypatch.setattr(concurrent.futures, "ProcessPoolExecutor", Pool)
    monkeypatch.setattr(os, "cpu_count", lambda: 128)
    s.write(s.claude(s.talk(1).messages), "logs/session.jsonl")
    for number in range(70):
        Path("logs", f"{number}.txt").write_text("No session.")
    cli("measure-session", "logs")
    assert asked == [61]
