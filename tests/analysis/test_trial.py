"""`lcc trial` against scripted models on loopback."""

import json
import os
import re
import time
from pathlib import Path

import platformdirs
import pytest

import scripted_models as models
import sessions as s
from lcc.plugin import digest_of
from loopback import Reply, Server
from scripted_models import GAP, ModelApi, write_sessions

APIS = ["anthropic", "openai"]
KEY = "quiet-little-word"
SMALL = ("--window", 16_000, "--provider", "rules")
PROMPTS = 4 * (4 + 1) + 1
"""For four questions on one session: those and a step in each arm, and the summary."""


@pytest.fixture
def server():
    with Server(ModelApi()) as server:
        yield server


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr(time, "sleep", (asked := []).append)
    return asked


@pytest.fixture
def trial(cli, server):
    """Runs a trial on the folder `logs`, which holds one session unless the test has filled it."""

    def run(*more, api="openai", questions=4, agree=("--yes",), **options):
        if not Path("logs").exists():
            write_sessions("logs", 1)
        route = ("--api", api, "--url", server.url, "--model", "/models/private.gguf")
        result = cli(
            "trial", "logs", *route, *SMALL, "--questions", questions, *agree, *more, **options
        )
        if "--json" in more and result.stdout:
            result.report = json.loads(result.stdout)
            result.arms = {arm["arm"]: arm for arm in result.report["arms"]}
        return result

    return run


def accuracy(result, kind="all"):
    shares = {}
    for name, arm in result.arms.items():
        row = next(row for row in arm["accuracy"] if row["kind"] == kind)
        shares[name] = row["right"] / row["asked"]
    return shares


def error(status, message, headers=(), **more):
    return Reply({"error": {"message": message, **more}}, status, dict(headers))


def data_files():
    folder = platformdirs.user_data_path("lcc", False)
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize("api", APIS)
def test_it_tells_a_model_that_recalls_from_one_that_does_not_and_one_that_guesses(
    trial, server, api
):
    results = []
    for server.answer.model in (models.perfect, models.never_recalls, models.guesses):
        results.append(trial("--json", "--fresh", api=api, questions=8))
    perfect, forgetful, guessing = results

    assert len({result.report["questions_digest"] for result in results}) == 1
    kinds = [row["kind"] for row in perfect.arms["lcc"]["accuracy"]]
    assert kinds == ["value", "line", "stashed", "instruction", "all"]
    assert accuracy(perfect, "stashed") == {"full": 1, "lcc": 1, "lcc_no_tools": 0, "summary": 0}
    assert accuracy(perfect)["full"] == accuracy(perfect)["lcc"] == 1
    assert set(accuracy(perfect, "instruction").values()) == {1}
    recalls = perfect.report["recalls"]
    assert recalls["had_to"] == recalls["looked"] == recalls["found"] == recalls["right"] >= 2

    assert accuracy(forgetful)["full"] == 1
    assert accuracy(forgetful)["lcc"] == accuracy(forgetful)["lcc_no_tools"] < 1
    assert forgetful.report["recalls"]["looked"] == 0
    assert set(accuracy(guessing).values()) == {0}
    page = " ".join(trial(api=api, questions=8).stdout.split())
    assert "says nothing about lcc" in page and "may have cut them short" in page

    for result, extra in ((perfect, 2 * recalls["had_to"]), (forgetful, 0)):
        count = 8 + extra
        tokens = {"responses": count, "input": 100 * count, "cached": 30 * count}
        assert result.arms["lcc"]["tokens"] == tokens | {"output": 7 * count}
    spent = sum(result.report["total_tokens"]["input"] for result in results)
    assert spent == 100 * len(server.requests)


def test_differences_are_paired_and_have_intervals_over_sessions(trial, server):
    write_sessions("logs", 5)
    first_lines = [models.session(seed)[0]["content"][0]["text"] for seed in (0, 1)]

    def recalls_in_two_sessions(seen):
        is_awake = seen.context.startswith(tuple(first_lines))
        return models.perfect(seen) if is_awake else models.never_recalls(seen)

    server.answer.model = recalls_in_two_sessions
    report = trial("--json", questions=40).report
    assert (report["sessions"], report["questions"]) == (5, 40)
    stashed = {d["against"]: d for d in report["differences"] if d["kind"] == "stashed"}
    assert (stashed["full"]["mean"], stashed["lcc_no_tools"]["mean"]) == (-0.6, 0.4)
    interval = stashed["lcc_no_tools"]["interval"]
    assert (interval["low"], interval["high"]) == (0, 0.8)
    assert "+40 [+0, +80]" in trial(questions=40).stdout
    assert {d["interval"] for d in trial("--json", questions=16).report["differences"]} == {None}


@pytest.mark.parametrize(
    "step, fault",
    [
        (lambda note: ("Edit", {"file_path": "a.py", "new_string": f"x\n{note}"}), "copied_stub"),
        (lambda note: ("Edit", {"path": "a.py", "new": "x"}), "wrong_names"),
        (lambda note: ("Patch", {}), "wrong_names"),
        (lambda note: '<tool_call>{"name": "Edit"}</tool_call>', "call_as_text"),
        (lambda note: "Next:\n- Read `/srv/a.py`", "call_as_text"),
    ],
)
def test_it_counts_what_folding_causes_in_the_next_step(trial, server, step, fault):
    def upset_by_notes(seen):
        note = re.search(r"\[lcc stashed .*", seen.context)
        if not seen.prompt.startswith("Carry on"):
            return "unknown"
        if "search" in seen.tools and not seen.calls:
            return "search", {"query": "schema"}
        return step(note[0]) if note else ("Read", {"file_path": "/srv/a.py", "limit": 3})

    server.answer.model = upset_by_notes
    arms = trial("--json", questions=1).arms
    clean = {"taken": 1, "made_a_call": 1, "copied_stub": 0, "call_as_text": 0, "wrong_names": 0}
    assert arms["full"]["steps"] == arms["summary"]["steps"] == clean
    upset = clean | {fault: 1, "made_a_call": int(fault != "call_as_text")}
    assert arms["lcc"]["steps"] == arms["lcc_no_tools"]["steps"] == upset


def test_calls_are_sent_with_all_their_arguments_and_a_mark_for_the_cache(trial, server):
    trial(api="anthropic", questions=1)
    summary, question = (request.body for request in server.requests[:2])
    assert question["messages"][1]["content"][0]["input"]["limit"] == 14
    assert question["tools"][1]["input_schema"]["properties"]["limit"] == {"type": "number"}
    assert "cache_control" in question["messages"][-1]["content"][-2]
    for body in (summary, question):
        body["messages"][-1]["content"].pop()
    assert summary == question


def test_a_model_that_calls_for_ever_is_stopped_and_cannot_recall_without_the_tool(trial, server):
    server.answer.model = lambda seen: ("recall", {"id": [*s.ids_in(seen.context), "x"][0]})
    arms = trial("--json", questions=1).arms
    assert (arms["lcc"]["tokens"]["responses"], arms["lcc"]["cut_off"]) == (11, 1)
    assert arms["lcc_no_tools"]["tried_other_tools"] == 1
    for request in server.requests:
        seen = models.seen_in(request.body)
        if "recall" not in seen.tools:
            assert not any("Call of" in result for result in seen.results)


def test_no_question_has_two_answers_or_shows_its_own(cli):
    builder = s.TranscriptBuilder().user("Go.")
    poor = {
        "the port for the billing service is {}\n": ("port_8841", "port_1732"),
        "order_total = {}(order, total, taxes)\n": ("orderTotal",),
    }
    for form, values in poor.items():
        for value in values:
            builder.call("Bash", form.format(value) + "word\n" * 300, command="make")
    builder.call("Bash", "the release was tagged as kiwi_7731\n" + "word\n" * 300, command="make")
    for _ in range(30):
        builder.call("Bash", "word\n" * 60, command="make")
    builder.call("Bash", "Done.", command="./ship port_8841 port_1732 orderTotal kiwi_7731")
    listed = cli("trial", s.write(s.claude(builder.messages)), "--dry-run", *SMALL).stdout
    assert re.findall("Answer: (.*)", listed) == ["kiwi_7731"]
    assert f"the release was tagged as {GAP}" in listed


def test_a_longer_value_is_not_the_answer(trial, server):
    server.answer.model = lambda seen: (
        f"{models.never_recalls(seen)}9" if GAP in seen.prompt else "Done."
    )
    assert accuracy(trial("--json", questions=1))["full"] == 0


def test_it_says_what_goes_where_and_sends_nothing_without_a_yes(trial, server, monkeypatch):
    monkeypatch.setenv("LCC_AUTO_REMOTE", "1")
    for reply in ("n\n", ""):
        said = trial(agree=(), stdin=reply, code=2).said
        assert "nothing was sent" in said
    assert f"{server.url} (on this machine), with no key" in said
    assert str(Path("logs/0.jsonl").resolve()) in said
    assert f"in {PROMPTS} requests" in said
    trial("--dry-run")
    monkeypatch.setenv("LCC_DISABLE_NETWORK", "1")
    assert "LCC_DISABLE_NETWORK" in trial(code=2).said
    assert not server.requests and not data_files()

    monkeypatch.delenv("LCC_DISABLE_NETWORK")
    server.answer.model = models.never_recalls
    assert f"Replies: 20 of {PROMPTS}" in trial(agree=(), stdin="y\n").said
    assert len(server.requests) == PROMPTS
    announced = int(re.search(r"about ([\d,]+) input tokens", said)[1].replace(",", ""))
    assert 1 < sum(len(request.raw) for request in server.requests) / announced < 4


def test_a_remote_provider_is_not_asked_on_standing_consent(cli, server, monkeypatch):
    monkeypatch.setenv("LCC_AUTO_REMOTE", "1")
    monkeypatch.setenv("TYPESAFE_API_KEY", "dummy")
    monkeypatch.setenv("TYPESAFE_BASE_URL", server.url)
    assert "Answer:" in cli("trial", write_sessions("logs", 1), "--dry-run", *SMALL[:2]).stdout
    assert not server.requests


def test_a_named_remote_provider_gets_nothing_before_a_yes(trial, server, monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", "dummy")
    monkeypatch.setenv("TYPESAFE_BASE_URL", server.url)
    for options in ((), ("--dry-run",), ("--dry-run", "--yes")):
        said = trial("--provider", "jev", *options, agree=(), stdin="n\n", code=2).said
        assert not server.requests and "before you are asked" in said


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": ["mysql", "--password", "hunter2hunter2", "orders"]},
        {"command": ["curl", "-u", "bob:hunter2hunter2", "orders"]},
        {"env": [{"name": "DB_PASSWORD", "value": "hunter2hunter2", "for": "orders"}]},
        {"password": {"value": "hunter2hunter2"}, "for": "orders"},
    ],
)
def test_an_argument_is_masked_if_only_those_beside_it_show_a_secret(trial, server, arguments):
    messages = models.session(0)
    messages[3]["content"][0]["input"] |= arguments
    s.write(s.claude(messages), "logs/0.jsonl")
    trial(questions=1)
    sent = b"".join(request.raw for request in server.requests)
    assert b"hunter2" not in sent and b"orders" in sent


def test_a_placeholder_for_a_key_is_not_masked_in_the_session(trial, server, monkeypatch):
    monkeypatch.setenv("MY_KEY", "ledger")
    trial("--key-env", "MY_KEY", questions=1)
    assert b"Move the ledger" in server.requests[0].raw


def test_secrets_and_the_key_are_in_no_request_report_or_file(trial, server, stash, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    monkeypatch.setenv("LCC_STASH", "my-stash")
    messages = models.session(0, extra=f"\nDB_PASSWORD=hunter2hunter2\nsaw {KEY} there")
    for place in (3, 51):
        messages[place]["content"][0]["input"]["auth"] = {"password": "swordfish-99"}
    log = s.write(s.claude(messages), "logs/secret-project.jsonl")
    before = log.read_bytes()

    def curious(seen):
        if "search" in seen.tools and not seen.calls:
            return "search", {"query": "DB_PASSWORD"}
        return seen.context

    server.answer.model = curious
    options = ("--key-env", "MY_KEY")
    shown = trial(*options, "--html", "page.html").stdout + Path("page.html").read_text("utf-8")
    shown += trial(*options, "--json").stdout + trial(*options, "--markdown").stdout
    sent = b"".join(request.raw for request in server.requests).decode()
    (journal,) = data_files()
    for secret in ("hunter2", "swordfish", KEY):
        assert secret not in sent + shown + journal.read_text("utf-8")
    assert re.search(r"[0-9a-f]{12}:\d+: DB_PASSWORD=\[masked\]", sent)
    for private in ("secret-project", "private.gguf", "127.0.0.1", "/srv/", "ledger", s.SESSION):
        assert private not in shown
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert log.read_bytes() == before and not stash.exists() and not Path("my-stash").exists()
    assert os.name != "posix" or journal.stat().st_mode & 0o077 == 0


def test_a_model_cannot_recall_from_the_users_own_stashes(trial, server, home, stash):
    digest = digest_of(b"not masked")
    for folder in (stash, home / ".cache/lcc/stash"):
        folder.mkdir(parents=True)
        (folder / digest).write_bytes(b"not masked")
    server.answer.model = lambda seen: "No." if seen.calls else ("recall", {"id": digest[:12]})
    trial(questions=1)
    sent = b"".join(request.raw for request in server.requests)
    assert b"is not in the stash" in sent and b"not masked" not in sent


@pytest.mark.parametrize(
    "api, variable, header, value",
    [
        ("anthropic", "ANTHROPIC_API_KEY", "x-api-key", KEY),
        ("anthropic", "ANTHROPIC_AUTH_TOKEN", "Authorization", f"Bearer {KEY}"),
        ("openai", "OPENAI_API_KEY", "Authorization", f"Bearer {KEY}"),
    ],
)
def test_the_usual_key_goes_only_to_its_own_address(
    trial, server, monkeypatch, api, variable, header, value
):
    monkeypatch.setenv(variable, KEY)
    server.answer.fault = lambda request: error(401, f"{request.headers[header]} is no key")
    assert "name one with --key-env" in trial(api=api, code=1).said
    assert KEY not in str(server.requests[0].headers)
    monkeypatch.setenv(f"{api.upper()}_BASE_URL", f"{server.url}/v1")
    said = trial(api=api, code=1).said
    assert server.requests[1].headers[header] == value
    assert f"the key in {variable} was refused (401)" in said and KEY not in said


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    "reply, tries, message",
    [
        (error(404, "model: nope"), 1, 'check --model, --url and --api (404): "model: nope"'),
        (error(400, "Your credit is too low"), 1, '(400): "Your credit is too low"'),
        (error(429, "Quota", code="insufficient_quota"), 1, "spending limit was hit (429)"),
        (error(429, "Slow", {"retry-after": "900"}), 1, "a wait of 900 s"),
        (error(500, "Oops", {"x-should-retry": "false"}), 1, "the server failed (500)"),
        (error(529, "Overloaded"), 5, 'overloaded (529): "Overloaded", 5 times in a row'),
        (Reply("<html>"), 1, "is not one of the API"),
        (Reply(status=307, headers={"Location": "/elsewhere"}), 1, "redirects"),
    ],
    ids=lambda value: getattr(value, "status", ""),
)
def test_a_failure_is_named_and_no_finished_answer_is_paid_for_twice(
    trial, server, waits, api, reply, tries, message
):
    model = server.answer
    model.model = models.never_recalls
    model.fault = lambda request: reply if len(model.answered) == 4 else None
    said = trial(api=api, questions=1, code=1).said
    assert message in said and "Finished answers are kept" in said
    assert len(server.requests) == 4 + tries

    model.fault = lambda request: None
    resumed = trial("--json", api=api, questions=1)
    assert "4 results are kept" in resumed.said and accuracy(resumed)["full"] == 1
    assert len(model.answered) == len(set(model.answered)) == 9


def test_it_waits_as_long_as_the_api_asks(trial, server, waits):
    replies = [error(429, "Slow", {"retry-after": "7"}), error(503, "Busy"), error(409, "Locked")]
    server.answer.fault = lambda request: replies.pop(0) if replies else None
    assert "Trying again in 7.0 s" in trial(questions=1).said
    assert waits[0] == 7 and 0.75 <= waits[1] <= 1 and 1.5 <= waits[2] <= 2


def test_a_server_that_is_gone_is_named(trial, server, waits):
    server.__exit__()
    assert f"cannot reach {server.url}" in trial(code=1).said


def test_a_server_that_knows_only_the_old_name_of_the_limit_gets_that(trial, server):
    refusal = error(422, "Extra inputs are not permitted: max_completion_tokens")
    server.answer.fault = lambda r: refusal if "max_completion_tokens" in r.body else None
    trial(questions=1)
    assert [request.body.get("max_tokens") for request in server.requests[:3]] == [None, 1600, 1600]


@pytest.mark.parametrize(
    "reply",
    [
        error(400, "prompt is too long: 9000 tokens > 8192 maximum"),
        error(400, "Too many.", code="context_length_exceeded"),
        error(400, "the request exceeds the available context size"),
        Reply("<html>", 413),
    ],
)
def test_a_session_that_is_too_long_for_the_model_is_left_out(trial, server, reply):
    write_sessions("logs", 2)
    opening = models.session(0)[0]["content"][0]["text"].encode()
    server.answer.fault = lambda request: reply if opening in request.raw else None
    result = trial("--json", questions=9)
    assert (result.report["sessions"], result.report["sessions_refused"]) == (1, 1)
    assert "left out 1 session" in result.said and "as --window" in result.said


def test_an_answer_whose_recalls_overfill_the_model_is_cut_off(trial, server):
    too_long = error(400, "prompt is too long")
    server.answer.fault = lambda r: too_long if models.seen_in(r.body).calls else None
    result = trial("--json", questions=1)
    assert result.arms["lcc"]["cut_off"] == 1 and accuracy(result)["lcc"] == 0


def test_it_resumes_after_ctrl_c_and_a_torn_line_although_the_sessions_have_changed(
    trial, server, monkeypatch
):
    def interrupt(_seconds):
        raise KeyboardInterrupt

    write_sessions("logs", 1, lines=10)  # so that the window leaves room for a later cut
    model = server.answer
    model.model = models.never_recalls
    model.fault = lambda request: error(503, "Busy") if len(model.answered) == 12 else None
    monkeypatch.setattr(time, "sleep", interrupt)
    assert "interrupted. Finished answers are kept" in trial(code=1).said

    (journal,) = data_files()
    journal.write_bytes(journal.read_bytes() + b'\n{"key":"ab')
    write_sessions("logs", 6)
    grown = s.claude(models.session(0, lines=10)) + s.claude(models.session(9), "u80", "v")
    s.write(grown, "logs/0.jsonl")
    model.fault = lambda request: None
    first = trial("--json").report
    assert len(model.answered) == len(set(model.answered)) == PROMPTS
    assert trial("--json", agree=()).report == first
    trial(questions=5)
    assert len(model.answered) == PROMPTS + 4


def test_saved_answers_that_cannot_be_read_are_not_paid_for_again_unasked(trial, server):
    server.answer.model = models.never_recalls
    trial()
    (journal,) = data_files()
    journal.write_text(journal.read_text("utf-8").replace('"', "'"), "utf-8")
    assert f"{journal} cannot be read" in trial(code=1).said
    assert len(server.answer.answered) == PROMPTS
    trial("--fresh")
    assert len(server.answer.answered) == 2 * PROMPTS


def test_a_new_session_takes_no_questions_from_a_trial_that_has_begun(trial, server):
    server.answer.model = models.never_recalls
    first = trial("--json", questions=9).report
    write_sessions("logs", 2)
    assert trial("--json", questions=9, agree=()).report == first


def test_it_skips_copies_short_sessions_and_those_that_lcc_has_compacted(cli):
    write_sessions("logs", 2)
    Path("logs/copy.jsonl").write_bytes(Path("logs/0.jsonl").read_bytes())
    Path("logs/notes.txt").write_text("Not a session.")
    s.write(s.claude(s.talk().messages), "logs/short.jsonl")
    cli(
        "compact",
        s.write(s.claude(models.session(7, 80))),
        *SMALL[2:],
        "--fold",
        "none",
        "-o",
        "logs/small.jsonl",
    )
    listed = cli("trial", "logs", "--dry-run", *SMALL).stdout
    assert len(re.findall(r"(?m)^# .*jsonl", listed)) == 2 and "small.jsonl" not in listed
    assert (
        "found no session to ask about"
        in cli("trial", "logs/short.jsonl", "--dry-run", code=2).said
    )


@pytest.mark.parametrize(
    "options, message",
    [
        ((), "either --api or --via"),
        (("--api", "openai", "--via", "claude"), "either --api or --via"),
        (("--via", "claude", "--url", "URL"), "--via takes neither"),
        (("--via", "codex"), "cannot go through Codex"),
        (("--via", "nothing"), "no client named 'nothing'"),
        (("--api", "openai", "--url", "ftp://127.0.0.1"), "must be https://"),
        (("--api", "openai", "--url", f"URL?key={KEY}"), "no password or query"),
        (("--api", "openai", "--url", "URL", "--key-env", KEY), "the name of a variable"),
    ],
)
def test_bad_options_are_refused(cli, server, options, message):
    options = [option.replace("URL", server.url) for option in options]
    said = cli("trial", s.SAMPLE, "--model", "m", *options, code=2).said
    assert message in said and KEY not in said and not server.requests
