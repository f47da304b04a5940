"""The verdict of `lcc measure-session`: whole sessions with lcc, beside what really happened."""

import copy
import json
import random
import runpy
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import pytest

import lcc
import sessions as s
from lcc.plugin import Measurement, page_of

MADE_UP = runpy.run_path(str(s.ROOT / "docs" / "long_session.py"))
WINDOW = 60_000
Log = partial(MADE_UP["Log"], window=WINDOW, system_prompt=10_000)
DOLLARS = {"read": 0.5e-6, "write": 10e-6, "output": 25e-6}
"""For a token of Opus 4.6, with the one-hour cache."""


@pytest.fixture(autouse=True)
def quick_provider(monkeypatch):
    monkeypatch.setenv("LCC_PROVIDER", "recency")


def work(log, calls, name="step", lines=150):
    log.prompt(f"Now do the {name} part.")
    for number in range(calls):
        log.call("Bash", s.log(f"{name}{number}", lines), command=f"./run {number}")
    log.answer("Done.")
    return log


def measure(cli, log, *options):
    return json.loads(cli("measure-session", log.write("a.jsonl"), "--json", *options).stdout)


def verdict_of(cli, log, *options):
    return measure(cli, log, *options)["verdict"]


def said(cli, *arguments):
    return " ".join(cli("measure-session", *arguments).stdout.split())


def usages(log):
    return [record["message"]["usage"] for record in log.records if record["type"] == "assistant"]


def logged_dollars(log):
    total = 0
    for usage in usages(log):
        total += usage["cache_read_input_tokens"] * DOLLARS["read"]
        total += usage["cache_creation_input_tokens"] * DOLLARS["write"]
        total += usage["output_tokens"] * DOLLARS["output"]
    return total


def test_a_long_session_opens_with_the_summaries_and_the_waiting_that_lcc_spares(cli, home):
    log = work(Log(), 45)
    found = verdict_of(cli, log)
    recorded, replayed = found["recorded"], found["replayed"]
    assert (recorded["summaries"], recorded["waiting_seconds"]) == (2, 200)
    assert (replayed["summaries"], replayed["waiting_seconds"]) == (0, 0)
    assert found["would_help"] and replayed["passes"] >= 2
    assert max(point["replayed"] for point in found["timeline"]["points"]) < WINDOW + 3000
    opening = said(cli, "a.jsonl").partition("Whole sessions")[0]
    assert "between runs" not in opening
    assert "lcc would have spared you 2 summaries and 3 minutes of waiting" in opening
    assert f"${replayed['dollars']:.2f} against ${recorded['dollars']:.2f}" in opening
    assert not list(home.iterdir())


def test_a_short_session_costs_what_it_logged_and_lcc_would_not_help(cli):
    log = work(Log(), 4)
    found = verdict_of(cli, log)
    assert found["recorded"]["dollars"] == pytest.approx(logged_dollars(log), abs=1e-4)
    assert found["replayed"]["dollars"] == found["recorded"]["dollars"]
    assert not found["would_help"]
    words = said(cli, "a.jsonl")
    assert "lcc would not have helped" in words and "a window of 167,000 tokens" in words


def test_a_pass_just_before_the_end_is_said_not_to_pay(cli):
    found = verdict_of(cli, work(Log(window=167_000), 20), "--window", WINDOW)
    assert found["replayed"]["passes"] == 1 and found["replayed"]["bill_ratio"] > 1
    assert "would not have helped" in said(cli, "a.jsonl", "--window", WINDOW)


def test_the_bill_with_lcc_follows_from_the_sizes_and_the_passes(cli):
    log = work(Log(), 30)
    found = verdict_of(cli, log)
    timeline = found["timeline"]
    expected = sum(usage["output_tokens"] for usage in usages(log)) * DOLLARS["output"]
    cached = 0
    for point in timeline["points"]:
        if point["request"] in timeline["passes"]:
            cached = log.system_prompt
        expected += cached * DOLLARS["read"] + (point["replayed"] - cached) * DOLLARS["write"]
        cached = point["replayed"]
    assert timeline["passes"] and found["replayed"]["dollars"] == pytest.approx(expected, rel=0.002)
    summary = WINDOW * DOLLARS["read"] + 4500 * DOLLARS["output"]
    assert found["recorded"]["dollars"] == pytest.approx(logged_dollars(log) + summary, rel=0.002)


@pytest.mark.parametrize("calls, lines", [(55, 150), (25, 370)])
def test_the_replay_makes_its_passes_where_a_window_does(cli, calls, lines):
    log = work(Log(window=10**6), calls, lines=lines)
    timeline = verdict_of(cli, log, "--window", WINDOW)["timeline"]
    window = lcc.Window(WINDOW, model=log.model)
    messages, passes, used, request = [], [], None, 0
    for record in log.records:
        if record["type"] == "assistant":
            report = window.report
            messages = window.fit(messages, used=used)
            if window.report is not report:
                passes.append(request)
            used = timeline["points"][request]["replayed"]
            request += 1
        messages.append({key: record["message"][key] for key in ("role", "content")})
    assert len(passes) >= 2 and passes == timeline["passes"]


@pytest.mark.parametrize("has_answered, passes", [(True, 1), (False, 0)])
def test_a_prompt_typed_while_a_call_runs_ends_no_turn(cli, has_answered, passes):
    log = work(Log(window=10**6), 17)
    log.call("Bash", "ok", command="true")
    if has_answered:
        log.answer("Done.")
    log.prompt("And the docs.")
    log.answer("Yes.")
    window = round(log.size / 0.9)
    assert verdict_of(cli, log, "--window", window)["replayed"]["passes"] == passes


@pytest.mark.parametrize("pause, passes", [(600, 0), (7200, 1)])
def test_a_pass_is_made_while_the_cache_is_cold_and_cuts_the_bill(cli, pause, passes):
    log = work(Log(window=167_000), 16)
    log.wait(pause)
    found = verdict_of(cli, work(log, 3, "later"))
    assert found["replayed"]["passes"] == passes
    assert found["would_help"] == (found["replayed"]["bill_ratio"] < 0.9) == bool(passes)


def test_a_miss_of_the_cache_that_the_clock_does_not_explain_is_billed_on_both_sides(cli):
    log = work(Log(), 8)
    log.cached = 0
    found = verdict_of(cli, work(log, 2, "later"))
    assert found["model_error"] == 0 and found["replayed"]["bill_ratio"] == 1


def test_the_error_of_the_model_is_reported_and_does_not_reach_the_ratio(cli):
    log = work(Log(), 8)
    usage = usages(log)[-2]
    usage["input_tokens"] = usage["cache_read_input_tokens"]  # neither read nor written
    usage["cache_read_input_tokens"] = 0
    found = verdict_of(cli, log)
    assert found["model_error"] > 0.1 and found["replayed"]["bill_ratio"] == 1


def test_a_summary_that_the_user_asked_for_becomes_a_pass(cli):
    log = work(Log(window=167_000), 16)
    log.summarise("manual")
    timeline = verdict_of(cli, work(log, 2, "later"))["timeline"]
    assert timeline["passes"] == timeline["summaries"] == [17]


@pytest.mark.parametrize("opening", ["", "Command running in background with ID: b1\n"])
def test_the_last_result_before_a_summary_can_leave_in_a_later_pass(cli, opening):
    log = Log()
    log.prompt("Read the large one.")
    log.call("Bash", opening + s.log("large", 1800), command="./large")
    log.summarise()
    found = verdict_of(cli, work(log, 12), "--window", WINDOW)
    timeline = found["timeline"]
    assert timeline["points"][timeline["passes"][0]]["replayed"] < 30_000


def test_a_session_that_no_pass_can_shrink_keeps_its_summaries(cli):
    found = verdict_of(cli, work(Log(), 30), "--keep-tool", "Bash")
    assert found["replayed"]["summaries"] >= found["recorded"]["summaries"] == 1
    assert not found["would_help"]


def test_a_summary_of_history_that_the_log_lacks_stays_in_the_replay(cli):
    log = Log()
    log.size += 48_000
    found = verdict_of(cli, work(log, 14))
    assert found["replayed"]["summaries"] == found["recorded"]["summaries"] == 1
    assert found["replayed"]["bill_ratio"] == 1


def test_small_requests_after_a_summary_are_not_taken_for_misses_of_the_cache(cli):
    log = Log(window=167_000)
    log.prompt(s.log("pasted", 2000))
    work(log, 2).summarise()
    work(log, 12, "later", lines=5)
    for usage in usages(log)[1:]:
        usage["cache_read_input_tokens"] -= 3  # as in real logs
        usage["input_tokens"] += 3
    assert verdict_of(cli, log, "--window", 167_000)["replayed"]["bill_ratio"] < 1.1


def test_a_rewind_to_before_a_pass_shrinks_the_replay_too(cli):
    log = work(Log(window=10**6), 22)
    log.size = log.cached = 11_000
    found = verdict_of(cli, work(log, 2, "later"), "--window", WINDOW)
    last = found["timeline"]["points"][-1]
    assert found["replayed"]["passes"] == 1 and last["replayed"] == last["recorded"]


def test_the_cheaper_setting_costs_and_keeps_less_than_the_richer_one(cli):
    log, chance = Log(window=100_000), random.Random(1)
    for _ in range(5):
        MADE_UP["work_on_a_task"](log, chance)
    found = verdict_of(cli, log, "--keep-share", 0.1)
    cheaper, richer = found["other_settings"]
    assert (cheaper["keep_share"], richer["keep_share"]) == (0.05, 0.2)
    assert cheaper["bill_ratio"] < richer["bill_ratio"]
    assert cheaper["values_kept"] < richer["values_kept"]


@pytest.mark.parametrize("fetched_again", [False, True])
@pytest.mark.parametrize("in_summary", [False, True])
def test_a_need_is_kept_only_by_a_context_that_held_it(cli, in_summary, fetched_again):
    names = " ".join(f"needle_{number}x" for number in range(6))
    log = Log(window=167_000)
    log.prompt("Look around.")
    log.call("Grep", names, pattern="needle")
    work(log, 12, lines=3)
    log.summarise(text=names if in_summary else "Nothing.")
    if fetched_again:
        log.call("Grep", names, pattern="needle")
    log.call("Bash", "ok", command=names)
    log.answer("Done.")
    found = verdict_of(cli, log, "--window", 167_000)
    assert found["values_needed"] == 6
    assert found["recorded"]["values_kept"] == in_summary
    assert found["replayed"]["values_kept"] == 1


@pytest.mark.usefixtures("one_core")
def test_a_model_of_unknown_price_has_a_ratio_and_no_money(cli):
    Path("logs").mkdir()
    work(Log(model="acme-1"), 30).write("logs/a.jsonl")
    words = said(cli, "logs/a.jsonl")
    assert "times the real one" in words and "$" not in words and "acme" not in words
    assert "$" in said(cli, "logs/a.jsonl", "--model", "claude-sonnet-4-6")
    priced = work(Log(), 4)
    priced.write("logs/b.jsonl")
    assert f"${logged_dollars(priced):.2f} at list prices, for the 1 session" in said(cli, "logs")


def test_requests_of_a_subagent_or_an_adviser_are_billed_and_are_not_the_context(cli):
    log = work(Log(), 4)
    plain = verdict_of(cli, log)
    usage = usages(log)[1]
    adviser = {"type": "advisor_message", "input_tokens": 100_000}
    usage["iterations"] = [usage | {"type": "message"}, adviser]
    usage["input_tokens"] = 100_000
    log.records.insert(5, s.claude_record("side", None, "assistant", "Hm.", isSidechain=True))
    found = verdict_of(cli, log, "--model", log.model)
    assert found["timeline"] == plain["timeline"]
    more = found["recorded"]["dollars"] - plain["recorded"]["dollars"]
    assert more == pytest.approx(100_000 * 5e-6 + 150_000 * DOLLARS["read"], abs=0.001)


def test_a_pass_that_lcc_really_made_is_no_summary(cli, home):
    log = work(Log(), 30)
    session = log.records[0]["sessionId"]
    path = log.write(s.write([], home / ".claude/projects/p" / f"{session}.jsonl"))
    cli("compact", path, *s.ALL)
    leaf = [record for record in s.records_in(path) if "leafUuid" in record][-1]["leafUuid"]
    path.write_bytes(path.read_bytes() + s.as_lines(s.claude(s.talk(1).messages, leaf, "later")))
    found = json.loads(cli("measure-session", path, "--json").stdout)["verdict"]
    assert (found["recorded"]["summaries"], found["recorded"]["passes"]) == (1, 1)


@pytest.mark.usefixtures("one_core")
def test_what_a_fork_or_a_copy_repeats_of_another_log_counts_once(cli):
    Path("logs").mkdir()
    parent = work(Log(), 30)
    fork = copy.deepcopy(parent)
    shared = logged_dollars(parent)
    work(parent, 6, "first").write("logs/parent.jsonl")
    parent.write("logs/copy.jsonl")
    alone = verdict_of(cli, parent)
    fork.wait(1)
    work(fork, 2, "second").write("logs/fork.jsonl")
    report = json.loads(cli("measure-session", "logs", "--json").stdout)
    found = report["verdict"]
    assert (found["sessions"], report["sessions_without_usage"]) == (2, 0)
    assert found["requests"] == alone["requests"] + 3
    assert found["recorded"]["summaries"] == alone["recorded"]["summaries"] > 0
    more = found["recorded"]["dollars"] - alone["recorded"]["dollars"]
    assert more == pytest.approx(logged_dollars(fork) - shared, abs=1e-3)


def test_a_codex_rollout_is_replayed_across_an_encrypted_summary(cli):
    header, *items = s.codex(s.talk(50, 150).messages)
    records = [header, {"type": "turn_context", "payload": {"model": "gpt-5.5"}}]
    size, cached, clock = 10_000, 0, 0
    for item in items:
        clock += 20
        if size > WINDOW and item["payload"]["type"] == "function_call":
            history = [items[0]["payload"], {"type": "compaction", "encrypted_content": "sealed"}]
            checkpoint = {"type": "compacted", "payload": {"replacement_history": history}}
            clock += 40
            records.append(checkpoint | {"timestamp": at(clock)})
            size, cached = 14_000, 8000
        records.append(item | {"timestamp": at(clock)})
        if item["payload"]["type"] == "function_call":
            tokens = {"input_tokens": size, "cached_input_tokens": cached, "output_tokens": 100}
            info = {"last_token_usage": tokens, "model_context_window": WINDOW * 95 // 90}
            records.append({"type": "event_msg", "payload": {"type": "token_count", "info": info}})
            size, cached = size + 2000, size
    path = s.write(records)
    assert "lets lcc work only between runs" in said(cli, path)
    found = json.loads(cli("measure-session", path, "--json").stdout)["verdict"]
    assert (found["recorded"]["summaries"], found["recorded"]["waiting_seconds"]) == (1, 60)
    assert (found["unreadable_summaries"], found["sessions_with_window_assumed"]) == (1, 0)
    assert found["replayed"]["summaries"] == 0 and found["replayed"]["dollars"] > 0
    assert abs(found["model_error"]) < 0.001


def at(seconds):
    return f"2026-03-02T09:{seconds // 60:02}:{seconds % 60:02}Z"


def test_an_input_without_usage_gets_no_verdict_and_keeps_its_table(cli):
    Path("array.json").write_text(json.dumps(s.talk().messages))
    words = said(cli, "array.json", "--plot", "chart.svg", "--html", "page.html")
    assert "No verdict on 1 session with no recorded usage" in words
    assert "recency (default)" in words
    assert "nothing to draw" in Path("chart.svg").read_text("utf-8")


READER = """
import copy
import json
from lcc import InputError
from lcc.plugin import Block, Copy, PluginInfo, Stretch, Transcript, Usage, hookimpl

def blocks_of(texts):
    roles = ("user", "assistant")
    return tuple(Block(n, n, "message", roles[n % 2], text) for n, text in enumerate(texts))

class Document:
    def __init__(self, data):
        self.data = data
        self.transcript = Transcript(blocks_of(json.loads(data)["acme"][-1]))
    def name_copy(self, output):
        return Copy(output)
    def render(self, edits, copy):
        return [self.data]

@hookimpl
def lcc_describe_plugin():
    return PluginInfo(api=1, summary="Acme")

@hookimpl
def lcc_read_document(source):
    return Document(source.read()) if b"acme" in source.read() else None

@hookimpl
def lcc_read_history(source):
    for texts in json.loads(source.read())["acme"]:
        if not texts:
            raise InputError("a secret")
        usage = [Usage(n, 500 + 100 * n, 0, 0) for n in range(1, len(texts), 2)]
        yield Stretch(Transcript(blocks_of(texts)), tuple(usage))
"""


@pytest.mark.usefixtures("one_core")
def test_another_reader_needs_to_give_only_the_sizes_of_its_requests(install, cli):
    install("readers", "acme", READER)
    Path("logs").mkdir()
    texts = [f"Message {number}. " * 30 for number in range(44)]
    Path("logs/a.json").write_text(json.dumps({"acme": [texts[:40], texts[40:]]}))
    Path("logs/b.json").write_text(json.dumps({"acme": [[], texts[40:]]}))
    done = cli("measure-session", "logs", "--json", "--plot", "chart.svg")
    found = json.loads(done.stdout)
    assert (found["sessions"], found["replays_failed"]) == (2, 1)
    verdict = found["verdict"]
    assert verdict["requests"] == 22
    assert verdict["recorded"]["summaries"] == verdict["untimed_summaries"] == 1
    assert 4400 < verdict["timeline"]["window"] < 5000  # where it summarised
    assert ">requests<" in Path("chart.svg").read_text("utf-8")


def test_a_remote_provider_is_never_asked_and_a_local_one_stands_in(cli, monkeypatch):
    monkeypatch.setenv("LCC_PROVIDER", "jev")
    found = measure(cli, work(Log(), 30))
    assert [mode["mode"] for mode in found["modes"] if mode["is_default"]] == ["specialist"]
    assert found["verdict"]["replayed"]["passes"] > 0


def test_the_table_marks_the_default_mode_and_gives_the_most_that_each_could_save(cli, monkeypatch):
    monkeypatch.delenv("LCC_PROVIDER")
    monkeypatch.setenv("LCC_RULES_MODE", "lossless")
    modes = {mode["mode"]: mode for mode in measure(cli, work(Log(), 14))["modes"]}
    assert [name for name in modes if modes[name]["is_default"]] == ["rules:lossless"]
    everything = lcc.compact(Path("a.jsonl"), dry_run=True, **s.EVERYTHING).report
    assert modes["recency"]["most_median"] == pytest.approx(everything.reduction, abs=0.02)
    assert modes["recency"]["reduction_median"] < 0.6 < everything.reduction
    assert modes["rules:lossless"]["most_median"] == 0


def test_the_chart_has_both_courses_with_a_mark_for_each_summary_and_pass(cli):
    found = verdict_of(cli, work(Log(), 45), "--plot", "chart.svg", "--html", "page.html")
    chart = ElementTree.parse("chart.svg")
    marks = [title.text for title in chart.iterfind(".//{*}title")]
    assert (marks.count("summary"), marks.count("pass")) == (2, found["replayed"]["passes"])
    lines = [line.get("points") for line in chart.iterfind(".//{*}polyline")]
    assert len(set(lines)) == 2
    assert all(line in Path("page.html").read_text("utf-8") for line in lines)


def test_a_measurement_from_before_the_verdict_still_opens(cli):
    found = measure(cli, work(Log(), 4))
    for name in (
        "verdict",
        "sessions_without_usage",
        "replays_failed",
        "sessions_compacted_by_hand",
    ):
        del found[name]
    for mode in found["modes"]:
        del mode["is_default"], mode["most_median"]
    page = page_of(msgspec.convert(found, Measurement))
    assert found["schema"] == "lcc-measurement/1"
    assert len(page.sections[-1].table.rows) == len(found["modes"])
