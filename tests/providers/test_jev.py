"""`jev` and `laya` against a server on loopback."""

import json
import socket
import threading
import time
from pathlib import Path

import pytest

import lcc
import sessions as s
from jev_server import KEY, judge
from lcc.testing import ProviderContract
from loopback import Reply, Server
from secret_forms import FORMS


@pytest.fixture(autouse=True)
def server(home, monkeypatch):
    with Server(judge) as running:
        monkeypatch.setenv("TYPESAFE_API_KEY", KEY)
        monkeypatch.setenv("TYPESAFE_BASE_URL", running.url + "/")
        monkeypatch.setenv("LAYA_BASE_URL", running.url)
        yield running


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr(time, "sleep", (asked := []).append)
    return asked


def jev(builder=None, **options):
    return lcc.compact((builder or s.talk()).messages, provider="jev", **options)


class TestJev(ProviderContract):
    name = "jev"


class TestLaya(ProviderContract):
    name = "laya"


def test_answers_are_a_ranking_and_the_report_counts_what_was_sent(server):
    result = jev(goal="the stalled import")
    (request,) = server.requests
    assert result.report.reduction >= 0.5
    assert s.outputs(result.messages)[0] == s.log("step0")
    assert request.headers["Authorization"] == f"Bearer {KEY}"
    assert request.body["state"]["goal"] == "the stalled import"
    sent = result.report.network
    assert (sent.destination, sent.requests, sent.bytes) == (server.url, 1, len(request.raw))


def test_plain_text_is_judged_too():
    text = "\n".join(s.log(f"step{n}", 9) for n in range(8))
    assert s.log("step0", 9) in lcc.compact(text.encode(), provider="jev").text


def test_a_dry_run_shows_exactly_what_would_be_sent(cli, server):
    arguments = ("compact", s.write(s.claude(s.talk(70).messages)), "--provider", "jev")
    shown = cli(*arguments, "--dry-run").stdout_bytes.splitlines()
    assert server.requests == []
    cli(*arguments)
    assert len(shown) == 2
    assert shown == sorted(request.raw for request in server.requests)


# Built from pieces, so that no scanner takes this file for a leak.
SECRETS = [
    ("AKIA", "QWERTYUIOPASDFGH"),
    ("ghp_", "abcdefghijklmnopqrstuvwxyzABCDEFGHIJ"),
    ("sk-ant-api03-", "Zm9vYmFy12YmF6cXV4Zm9vYmFy"),
    ("DB_PASSWORD=", "hunter-two"),
    ('"client_secret": "', "correct horse"),
    ("Authorization: Bearer ", "opaque.value"),
    ("postgres://app:", "swordfish"),
    ("-----BEGIN RSA PRIVATE " + "KEY-----\n" + "filler\n" * 900, "keymaterial"),
    ("", KEY),
    ("", "0f1e2d3c4b5a6978" * 2),
    ("", "q8Zr/Kd2mXw+Tb7LpVn4/Hs9YcEu1GfJa6RoWi3N"),
]


@pytest.mark.parametrize(("lead", "secret"), SECRETS, ids=range(len(SECRETS)))
def test_secrets_are_masked_in_outputs_commands_and_the_goal(server, lead, secret):
    text = lead + secret + ("@db/app" if "://" in lead else '"')
    builder = s.talk(0).call("Bash", f"{text}\n{s.log('a')}", command=text)
    jev(builder.call("Bash", s.log("b") + text).chat(), goal=text)
    assert server.requests
    assert not any(secret.encode() in request.raw for request in server.requests)


def test_no_form_of_secret_is_sent(server):
    builder = s.talk(0)
    for number, form in enumerate(FORMS):
        builder.call("Bash", s.log("a", 8) + form.replace("§", f"zq{number}x"), command="./show")
    jev(builder.chat())
    sent = [text for r in server.requests for text in r.body["state"]["excerpts"].values()]
    assert len(sent) == len(FORMS)
    assert [text for text in sent if "zq" in text] == []


@pytest.mark.parametrize("lines", [60, 600], ids=["an excerpt's cut", "several runs"])
def test_a_cut_does_not_part_a_secret_from_its_name(server, lines):
    text = "password: |\n" + "  swordfish and more\n" * lines
    numbered = "".join(f"{n:6}→{line}\n" for n, line in enumerate(text.splitlines(), 1))
    jev(s.talk(0).call("Bash", numbered, command="./show").chat(), goal=text)
    assert server.requests
    assert not any(b"swordfish" in request.raw for request in server.requests)


def test_batches_stay_within_the_token_limits(server):
    builder = s.talk(0)
    for step in range(60):
        builder.call("Bash", f"{step} " + "错误信息" * 300)
    jev(builder.chat())
    states = [json.dumps(r.body["state"], ensure_ascii=False).encode() for r in server.requests]
    assert len(states) > 1 and max(map(len, states)) < 3 * 32_000


def test_a_batch_that_is_too_large_is_split(server):
    too_large = Reply({"detail": {"error_type": "max_tokens_exceeded"}}, 400)
    server.answer = lambda request: (
        judge(request) if len(request.body["questions"]) < 3 else too_large
    )
    assert not jev().report.degraded
    assert [len(request.body["questions"]) for request in server.requests] == [6, 3, 1, 2, 3, 1, 2]


@pytest.mark.parametrize(
    ("headers", "shortest", "longest"),
    [
        ({}, 0.375, 0.5),
        ({"Retry-After": "1.5"}, 1.5, 1.5),
        ({"Retry-After": "9", "retry-after-ms": "250"}, 0.25, 0.25),
        ({"Retry-After": "-3"}, 0.375, 0.5),
    ],
)
def test_a_rate_limit_is_retried_after_the_hinted_wait(server, waits, headers, shortest, longest):
    server.answer = lambda request: judge(request) if waits else Reply(b"", 429, headers)
    assert not jev().report.degraded
    assert len(waits) == 1 and shortest <= waits[0] <= longest


def answering(**noul):
    return lambda request: Reply({"answers": dict.fromkeys(request.body["questions"], noul)})


FAILURES = {
    "key was refused (401)": (lambda _: Reply({"detail": {"message": f"bad {KEY}"}}, 401), 1),
    "no credits (402)": (lambda _: Reply({"error_type": "billing_error"}, 402), 1),
    "firewall": (lambda _: Reply("<!DOCTYPE html><title>Blocked</title>", 403), 1),
    "rejected (422)": (lambda request: Reply({"detail": [{"input": request.body}]}, 422), 1),
    "rate limit was hit (429)": (lambda _: Reply(b"", 429), 3),
    "(429)": (lambda _: Reply(b"", 429, {"Retry-After": "60"}), 1),
    "server failed (529)": (lambda _: Reply(b"", 529), 3),
    "redirects (307)": (lambda _: Reply(b"", 307, {"Location": "/elsewhere"}), 1),
    "answer was missing": (answering(), 1),
    "out of range": (answering(noul=7.0), 1),
    "not JSON": (lambda _: Reply("fine"), 1),
}


@pytest.mark.parametrize("cause", FAILURES)
def test_a_failure_names_its_cause_and_the_rest_is_ranked_locally(cli, server, waits, home, cause):
    server.answer, tries = FAILURES[cause]
    source = s.write(s.claude(s.talk().messages))
    said = cli("compact", source, "--provider", "jev", "-r", "report.json").said
    report = json.loads(Path("report.json").read_bytes())
    assert cause in said and cause in report["degradation_reason"]
    assert report["degraded"] and report["worth_it"]
    assert len(server.requests) == tries
    written = [path.read_bytes() for path in home.rglob("*") if path.is_file()]
    assert not any(KEY.encode() in data for data in [said.encode(), *written])


def test_a_timeout_and_a_dead_server_degrade(server, waits, monkeypatch):
    released = threading.Event()
    server.answer = lambda _: released.wait() and Reply()
    monkeypatch.setenv("LCC_JEV_DEADLINE", "0.4")
    assert "timed out" in jev().report.degradation_reason
    released.set()
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("TYPESAFE_BASE_URL", f"http://127.0.0.1:{unused.getsockname()[1]}")
        monkeypatch.delenv("LCC_JEV_DEADLINE")
        assert "cannot reach" in jev().report.degradation_reason


@pytest.mark.parametrize(
    ("variable", "value", "remedy"),
    [
        ("TYPESAFE_API_KEY", " ", "set TYPESAFE_API_KEY"),
        ("TYPESAFE_API_KEY", "two words", "characters that no key has"),
        ("TYPESAFE_BASE_URL", "http://example.invalid", "must be https://"),
        ("LCC_DISABLE_NETWORK", "1", "Unset it"),
    ],
)
def test_named_but_unable_is_an_error_with_a_remedy(monkeypatch, variable, value, remedy):
    monkeypatch.setenv(variable, value)
    with pytest.raises(lcc.InputError, match=remedy):
        jev(dry_run=True)


def test_laya_is_local_on_loopback_deprecated_and_never_gets_the_jev_key(server, monkeypatch):
    monkeypatch.setenv("LCC_PROVIDER", "laya")
    assert "deprecated" in lcc.compact(s.talk().messages).report.notices[0]
    assert [len(request.body["questions"]) for request in server.requests] == [1] * 6
    assert not any("Authorization" in request.headers for request in server.requests)
    for variable, value in (
        ("LAYA_BASE_URL", "https://example.invalid"),
        ("LCC_DISABLE_NETWORK", "1"),
    ):
        with monkeypatch.context() as changed, pytest.raises(lcc.ConsentError):
            changed.setenv(variable, value)
            lcc.compact(s.talk().messages, dry_run=True)
