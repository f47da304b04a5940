"""Real sessions, whole and uncut, and exact token counts."""

import json
import lzma
import os
from pathlib import Path
from statistics import median

import pytest

import lcc
import sessions as s

pytestmark = pytest.mark.corpus

CORPUS = Path(os.environ.get("LCC_TEST_CORPUS", "none")).resolve()
LOGS = sorted(path for client in ("claude-code", "codex") for path in CORPUS.glob(f"{client}/*.xz"))
CLAUDE_LOGS = [path for path in LOGS if path.parent.name == "claude-code"]


def items(data):
    """By a key of its own, every message, call and result that a file holds, live or not."""
    for number, record in enumerate(s.records_in(data)):
        payload = record.get("payload", {})
        if record["type"] in ("user", "assistant"):
            for message in s.without_thinking([record["message"]]):
                yield record["uuid"], message
        elif record["type"] in ("response_item", "compacted"):
            yield payload.get("type", "") + payload.get("call_id", "") or number, payload


@pytest.fixture
def vocabulary(cli):
    cli("tokenizer", "fetch", "--from", os.environ["LCC_TEST_VOCABULARY"])


def test_the_corpus_is_there():
    assert len(LOGS) >= 200


@pytest.mark.parametrize("log", LOGS, ids=lambda path: f"{path.parent.name}/{path.name[:6]}")
def test_a_log_compacts_and_restores(log):
    source = Path("session.jsonl")
    source.write_bytes(data := lzma.decompress(log.read_bytes()))
    small = lcc.compact(source, output="small.jsonl", inputs=True)
    assert source.read_bytes() == data
    source.unlink()
    live = [item for _, item in items(lcc.compact(data, provider="recency", reduce=0).content)]
    assert [item for _, item in items(lcc.restore("small.jsonl").content)] == live
    assert small.report.messages_kept == small.report.messages > 0
    logged = [json.dumps(item) for _, item in items(data)]
    assert set(map(json.dumps, live)) <= set(logged)
    assert logged[-1] in map(json.dumps, live)


def conversation(data):
    """What Claude Code sends, with the responses numbered in their turn."""
    responses = {}
    found = []
    for record in s.records_in(lcc.compact(data, provider="recency", reduce=0).content):
        if record["type"] == "attachment":
            found.append(record["attachment"])
        elif record["type"] in ("user", "assistant"):
            for message in s.without_thinking([record["message"]]):
                number = responses.setdefault(record["message"].get("id"), len(responses))
                found.append((number, message))
    return found


@pytest.mark.parametrize("log", CLAUDE_LOGS[::6], ids=lambda path: path.name[:6])
def test_a_checkpoint_of_claude_code_folds_three_times_and_restores(home, log):
    data = lzma.decompress(log.read_bytes())
    path = s.write([], home / f".claude/projects/p/{s.SESSION}.jsonl")
    path.write_bytes(data)
    for options in ({}, {"deep": True}, {"deep": True, "fold": "messages", "keep_share": 0}):
        lcc.compact(path, provider="rules", **options)
    lcc.restore(path)
    assert conversation(path.read_bytes()) == conversation(data)


@pytest.mark.parametrize("log", LOGS[::9], ids=lambda path: f"{path.parent.name}/{path.name[:6]}")
def test_the_input_map_equals_the_recorded_usage(cli, log):
    data, usage = lzma.decompress(log.read_bytes()), {}
    for record in s.records_in(data):
        if record["type"] == "assistant":
            used = record["message"].get("usage") or {}
            names = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
            advice = [each for each in used.get("iterations") or () if each["type"] != "message"]
            if total := sum(each.get(name) or 0 for each in (used, *advice) for name in names):
                usage[record["message"]["id"]] = total
        elif info := record.get("payload", {}).get("info"):
            response = json.dumps(info["total_token_usage"])
            usage.setdefault(response, info["last_token_usage"]["input_tokens"])
    found = json.loads(cli("measure-session", "-", "--input-map", "--json", stdin=data).stdout)
    assert sum(found["input_map"]["recorded"].values()) == sum(usage.values()) > 0


def test_the_estimate_is_within_three_percent_on_the_median_session(cli):
    def totals():
        options = {"provider": "recency", "dry_run": True}
        reports = [
            lcc.compact(lzma.decompress(log.read_bytes()), **options).report for log in LOGS[::4]
        ]
        return {r.token_count_method for r in reports}, [r.tokens_before for r in reports]

    approximate, estimates = totals()
    cli("tokenizer", "fetch", "--from", os.environ["LCC_TEST_VOCABULARY"])
    exact, counts = totals()
    assert (approximate, exact) == ({"approximate"}, {"exact"})
    errors = [a / b - 1 for a, b in zip(estimates, counts, strict=True)]
    assert median(map(abs, errors)) < 0.03
    assert median(errors) > 0 and min(errors) > -0.03


def test_exact_counts_equal_tiktokens_own(vocabulary, home, monkeypatch):
    import tiktoken

    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(home / ".cache/lcc/tokenizer"))
    text = (
        "It's <|endoftext|> HTTPServer 12345 错误\r\n  Ошибка\n\n" * 9
        + s.SAMPLE.read_text("utf-8") * 2
    )
    report = lcc.compact(text.encode(), require_exact_tokens=True).report
    assert report.tokens_before == len(tiktoken.get_encoding("o200k_base").encode_ordinary(text))


@pytest.mark.parametrize("text", [" " * 10**6, "a" * 40_000, "x" * 10**7, "\ud83d" * 500], ids=len)
def test_degenerate_text_is_counted_exactly_without_a_panic(vocabulary, text):
    report = lcc.compact(s.talk(0).call("Bash", text).chat().messages).report
    assert report.token_count_method == "exact" and report.worth_it


def test_a_damaged_vocabulary_is_not_used(vocabulary, home):
    next((home / ".cache/lcc/tokenizer").iterdir()).write_text("aGk= 0\n")
    assert "damaged" in lcc.compact(s.talk().messages).report.approximate_because
