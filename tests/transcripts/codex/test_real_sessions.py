"""The real Codex goes on from lcc's checkpoints and copies."""

import json
import os
import random
import shlex
import signal

import pytest

import codex_client as x
import lcc
import sessions as s
from codex_files import compress
from lcc.plugin import Session
from lcc_transcripts.codex.client import lcc_lock_session
from loopback import Reply, Server

pytestmark = pytest.mark.clients

NEARLY_FULL = 255_000


def logs(client, *names):
    for name in names:
        (client.work / name).write_text(s.log(name, 250))
    return [f"cat {name}" for name in names]


def work(codex, name, **options):
    """One turn with reasoning, three long outputs and three short ones."""
    first, second, third = logs(codex, *(name + k for k in "abc"))
    batch = [x.call("exec_command", cmd=first), x.call("exec_command", cmd=second)]
    batch.append(x.script(f"text((await tools.exec_command({{cmd: {third!r}}})).output)"))
    later = [[x.call("exec_command", cmd=f"echo {name} {n}")] for n in range(3)]
    codex.prompt(
        f"Look at {name}.", [x.reason(), x.say(f"Reading {name}."), *batch], *later, **options
    )


def fill(codex):
    codex.api.input_tokens = NEARLY_FULL
    codex.prompt("Anything else?")
    codex.api.input_tokens = 1000


def compact(codex, program, *arguments):
    """Returns the command that lcc says to resume with."""
    said = codex.run(program, "compact", "--min-reduction", "0", *map(str, arguments)).stderr
    return said.rpartition("Resume with:\n")[2].strip()


def stashed(body):
    """The ids in a request's stubs and notes."""
    return s.ids_in([x.results(body), x.notes(body)])


def apart_from_outputs(body):
    items = [item for item in body["input"] if not x.is_note(item)]
    return [{key: value for key, value in item.items() if key != "output"} for item in items]


def added_since(before, after):
    """Check that only calls left or returned, behind notes. Returns the texts of new messages."""
    earlier, later = apart_from_outputs(before), apart_from_outputs(after)
    stayed = [item for item in earlier if item in later]
    assert stayed == [item for item in later if item in earlier]
    assert stayed == earlier or x.notes(after)
    said_earlier = [item for item in earlier if "role" in item]
    said_later = [item for item in later if "role" in item]
    assert said_later[: len(said_earlier)] == said_earlier
    return [item.get("content", [{}])[0].get("text") for item in said_later[len(said_earlier) :]]


def carry_on(codex, *how, before=None):
    """Resume, and check that nothing but tool traffic changed since the request `before`."""
    before = before or codex.api.turns[-1]
    summaries = len(codex.api.summaries)
    done = codex.run("codex", *x.HEADLESS, *(how or ("resume", codex.thread)), "Carry on.")
    codex.thread = json.loads(done.stdout.split("\n")[0])["thread_id"]
    after = codex.api.turns[-1]
    assert len(codex.api.summaries) == summaries
    assert added_since(before, after) == ["Done.", "Carry on."]
    return after


def follow(codex, printed):
    """Run the command that lcc printed, and check that the smaller history is sent."""
    *steps, resume = printed.split(" && ")
    for step in steps:
        codex.run(*shlex.split(step))
    after = carry_on(codex, *shlex.split(resume)[1:])
    assert stashed(after)
    return after


def append(codex, kind, payload, **more):
    ordinal = s.records_in(codex.file)[-1]["ordinal"] + 1
    record = {"timestamp": "2027-01-01T00:00:00.000Z", "ordinal": ordinal, "type": kind}
    with codex.file.open("ab") as file:
        file.write(s.as_lines([record | {"payload": payload} | more]))


def test_a_nearly_full_thread_keeps_its_id_over_rounds_and_a_restore(codex, program):
    outputs = []
    for name in ("one", "two", "three"):
        work(codex, name)
        outputs += x.results(codex.api.turns[-1])[-6:]
        fill(codex)
        thread, original = codex.thread, codex.file.read_bytes()
        assert compact(codex, program) == f"codex resume {thread}"
        assert codex.file.read_bytes().startswith(original)
        assert stashed(carry_on(codex, "resume", "--last"))
        assert codex.thread == thread
    codex.run(program, "restore", codex.file)
    assert x.results(carry_on(codex)) == outputs
    assert len(list(codex.home.glob("sessions/**/*.jsonl"))) == 1


DEEPEST = ("--provider", "recency", "--deep", "--keep-share", "0")


def test_codex_resumes_a_folded_checkpoint(codex, program):
    whole = {}
    for name in ("one", "two"):
        work(codex, name)
        fill(codex)
        for item in codex.api.turns[-1]["input"]:
            if not x.is_note(item):
                whole.setdefault(item["id"], item)
        assert compact(codex, program, *DEEPEST) == f"codex resume {codex.thread}"
        after = carry_on(codex)
        assert f"{name}a_7" not in json.dumps(after) and len(x.results(after)) < 6
        assert f"`cat {name}a`" in x.notes(after)[-1]
    codex.run(program, "restore", codex.file)
    assert carry_on(codex)["input"][: len(whole)] == list(whole.values())
    assert not codex.api.summaries


@pytest.mark.parametrize("how", [(), ("--copy",)], ids=["checkpoint", "copy"])
def test_codex_takes_no_note_for_a_turn(codex, program, how):
    (codex.work / "shot.png").write_bytes(s.PNG)
    work(codex, "one")
    codex.run("codex", *x.HEADLESS, "resume", codex.thread, "-i", "shot.png", "--", "See this.")
    with codex.server() as server:
        server.ask("thread/resume", threadId=codex.thread)
        server.ask("thread/shellCommand", threadId=codex.thread, command="seq 71000 71400")
        server.wait_for(method="turn/completed")
    work(codex, "two")
    assert "71200" in json.dumps(codex.api.turns[-1])
    codex.thread = compact(codex, program, *DEEPEST, *how).split()[-1]
    codex.prompt("Carry on.")
    folded = codex.api.turns[-1]
    assert "71200" not in json.dumps(x.notes(folded)) and "input_image" not in json.dumps(folded)
    assert "seq 71000" not in json.dumps(folded) and len(x.notes(folded)) > 1

    with codex.undone(), codex.server() as server:
        server.ask("thread/resume", threadId=codex.thread)
        turns = server.ask("thread/turns/list", threadId=codex.thread, sortDirection="asc")["data"]
        listed = server.ask("thread/list", sourceKinds=["exec"])["data"]
        assert len(turns) == 5 and "lcc stashed" not in json.dumps([turns, listed])
        assert {thread["preview"] for thread in listed} == {"Look at one."}
    with codex.undone():
        assert x.notes(carry_on(codex, "fork", codex.thread)) == x.notes(folded)

    codex.summarise()
    assert x.notes(codex.api.summaries[-1]) == x.notes(folded)
    summary = [r["payload"] for r in s.records_in(codex.file) if r["type"] == "compacted"][-1]
    assert "external_lcc" not in json.dumps(summary)
    prompts = [message["text"] for message in summary["retained_context"]["user_messages"]]
    assert len(prompts) == 4
    assert "See this." in json.dumps(summary["replacement_history"])


def test_instructions_that_were_sent_twice_are_then_sent_once(codex, program):
    codex.prompt("Hello.")
    told = ("world_state", "turn_context")
    codex.start_from([record for record in s.records_in(codex.file) if record["type"] not in told])
    work(codex, "one")
    assert json.dumps(codex.api.turns[-1]).count("<skills_instructions>") == 2
    compact(codex, program, *DEEPEST)
    codex.prompt("Carry on.")
    after = codex.api.turns[-1]
    assert json.dumps(after).count("<skills_instructions>") == 1
    assert [item["content"][0]["text"] for item in after["input"][-2:]] == ["Done.", "Carry on."]


def test_the_goal_the_name_and_subagents_are_still_there(codex, program):
    spawn = x.call(
        "spawn_agent", "collaboration", task_name="aide", message="Hi", fork_turns="none"
    )
    codex.prompt("Delegate.", [spawn], [x.call("wait_agent", "collaboration")])
    with codex.server() as server:
        server.ask("thread/name/set", threadId=codex.thread, name="imports")
        server.ask("thread/goal/set", threadId=codex.thread, objective="Mend it", status="paused")
    work(codex, "one")
    thread = codex.thread
    assert compact(codex, program) == f"codex resume {thread}"
    assert stashed(carry_on(codex, "resume", "imports"))
    assert codex.thread == thread
    again = x.call("followup_task", "collaboration", target="aide", message="Once more")
    codex.prompt("Ask it again.", [again], [x.call("wait_agent", "collaboration")])
    assert any("Once more" in json.dumps(body) for body in codex.api.subagent_turns)
    with codex.server() as server:
        assert server.ask("thread/goal/get", threadId=thread)["goal"]["objective"] == "Mend it"


def test_a_later_summary_finds_the_state_that_it_would_have_without_lcc(codex, program):
    tool = {"type": "function", "name": "mine", "description": "Mine", "inputSchema": {}}
    with codex.server() as server:
        codex.thread = server.ask("thread/start", dynamicTools=[tool])["thread"]["id"]
        server.ask("turn/start", threadId=codex.thread, input=[{"type": "text", "text": "Hi"}])
        server.wait_for(method="turn/completed")
    codex.prompt("Never push. " * 400, [x.say("I will not.") | {"phase": "final_answer"}])
    questions = [{"question": "Delete it?", "answer": "No"}]
    answer = {"turn_id": "t", "call_id": "c", "questions": questions, "acceptance_order": 4}
    append(codex, "retained_context", {"type": "verified_answer"} | answer)
    work(codex, "one")

    def state_after_summary():
        codex.summarise()
        records = s.records_in(codex.file)
        state = [r["payload"] for r in records if r["type"] == "compacted"][-1]
        del state["resume_metadata"]["last_started_turn_id"]
        usage = state["latest_token_usage_record"]["thread_token_usage"]
        totals = [r["payload"]["info"] for r in records if r["payload"].get("info")][-1]
        keys = ("retained_context", "resume_metadata", "window_number", "first_window_id")
        texts = [item.get("content") for item in state["replacement_history"]]
        return [state[key] for key in keys], usage, totals["total_token_usage"], texts

    for name in ("two", "three"):  # the second time, on top of Codex's own checkpoint
        with codex.undone():
            expected = state_after_summary()
        assert compact(codex, program) == f"codex resume {codex.thread}"
        assert state_after_summary() == expected
        work(codex, name)


@pytest.mark.parametrize("mid_turn", [False, True])
def test_a_thread_that_codex_had_summarised(codex, program, mid_turn):
    work(codex, "one")
    codex.api.input_tokens = NEARLY_FULL
    if not mid_turn:
        codex.prompt("Anything else?")
    work(codex, "two")
    assert len(codex.api.summaries) == 1
    work(codex, "three")
    seen = codex.api.turns[-1]
    with codex.undone():
        follow(codex, compact(codex, program, "--copy"))
    codex.api.turns.append(seen)
    assert "onea_7" not in json.dumps(follow(codex, compact(codex, program, "--reduce", "1")))


def test_forks_made_before_and_after_a_checkpoint(codex, program):
    work(codex, "one")
    parent, parents_request = codex.thread, codex.api.turns[-1]
    work(codex, "two", verb="fork")
    work(codex, "three", verb="fork")
    fork, forks_request = codex.thread, codex.api.turns[-1]

    codex.thread = parent
    compact(codex, program, codex.file)
    assert stashed(carry_on(codex, "fork", parent, before=parents_request))
    assert not stashed(carry_on(codex, "resume", fork, before=forks_request))

    seen = codex.api.turns[-1]
    with codex.undone():
        copy = follow(codex, compact(codex, program, codex.file, "--reduce", "1", "--copy"))
    codex.api.turns.append(seen)
    checkpoint = follow(codex, compact(codex, program, codex.file, "--reduce", "1"))
    assert codex.thread == fork
    assert "onea_7" not in json.dumps([copy, checkpoint])


def test_going_back_to_an_earlier_turn_after_a_checkpoint(codex, program):
    work(codex, "one")
    work(codex, "two")
    seen = codex.api.turns[-1]
    compact(codex, program)
    codex.prompt("A mistake.")
    with codex.server() as server:
        server.ask("thread/resume", threadId=codex.thread)
        last = server.ask("thread/turns/list", threadId=codex.thread, sortDirection="desc")
        server.ask("thread/revert", threadId=codex.thread, beforeTurnId=last["data"][0]["id"])
    assert stashed(carry_on(codex, before=seen))
    os.utime(codex.file)  # the thread's first file, which Codex has left for a second
    assert compact(codex, program, "--reduce", "1") == f"codex resume {codex.thread}"
    assert "twoa_7" not in json.dumps(carry_on(codex))


@pytest.mark.parametrize("world_state", [True, False])
def test_a_thread_of_an_older_codex_with_a_rollback(codex, program, world_state):
    work(codex, "one")
    records = []
    for record in s.records_in(codex.file):
        if record["type"] == "session_meta":
            del record["payload"]["history_mode"]
        if world_state or record["type"] != "world_state":
            records.append({key: record[key] for key in ("timestamp", "type", "payload")})
    codex.start_from(records)
    fill(codex)
    if not world_state:
        records = s.records_in(codex.file)
        codex.start_from([record for record in records if record["type"] != "world_state"])

    def texts(body):
        return [item.get("content") for item in body["input"]]

    with codex.undone():
        codex.start_from([r for r in s.records_in(codex.file) if "info" not in r["payload"]])
        codex.prompt("Carry on.")
        expected = texts(codex.api.turns[-1])
    assert compact(codex, program, "--fold", "none") == f"codex resume {codex.thread}"
    with codex.undone():
        codex.prompt("Carry on.")
    assert stashed(codex.api.turns[-1])
    assert texts(codex.api.turns[-1]) == expected and not codex.api.summaries

    undo = {"type": "thread_rolled_back", "num_turns": 1}
    marker = {"timestamp": records[0]["timestamp"], "type": "event_msg", "payload": undo}
    codex.start_from([*s.records_in(codex.file), marker])
    believed = outputs_by_lcc(codex.file)
    codex.prompt("Carry on.")
    assert "Anything else?" not in json.dumps(codex.api.turns[-1])
    assert x.results(codex.api.turns[-1]) == believed


def outputs_by_lcc(path):
    """The outputs that lcc takes to be live, each as `x.results` gives it."""
    copy = lcc.compact(path.read_bytes(), reduce=0).content
    items = []
    for record in s.records_in(copy):
        if record["type"] == "response_item":
            items.append(record["payload"])
        items += record["payload"].get("replacement_history", [])
    return x.results({"input": items})


def test_an_archived_thread_and_a_compressed_one(codex, program):
    work(codex, "one")
    thread = codex.thread
    codex.run("codex", "archive", thread)
    follow(codex, compact(codex, program, *codex.home.glob("archived_sessions/*.jsonl")))
    work(codex, "two")
    packed = compress(codex.file)
    original = packed.read_bytes()
    assert "twoa_7" not in json.dumps(follow(codex, compact(codex, program, "--reduce", "1")))
    assert codex.thread == thread and packed.read_bytes() == original


def test_a_copy_written_elsewhere_of_a_nearly_full_thread(codex, program):
    work(codex, "one")
    fill(codex)
    follow(codex, compact(codex, program, codex.file, "-o", "small.jsonl"))


def test_a_long_output_stays_as_codex_truncates_it(codex, program):
    codex.prompt("Hello.")
    texts = [s.log("é€", 900), "", s.log("b", 900), s.log("c", 9)]
    parts = [{"type": "input_text", "text": text} for text in texts]
    for output, limit in [(s.log("€", 8000), 12_000), (parts, None), (s.log("d", 900), 1000)]:
        call = x.call("exec_command", cmd="./report")
        result = {"type": "function_call_output", "call_id": call["call_id"], "output": output}
        append(codex, "response_item", call)
        append(codex, "response_item", result, metadata={"fallback_token_limit_override": limit})
    work(codex, "one")
    body = codex.api.turns[-1]
    sent = x.results(body)
    assert all("tokens truncated" in text for text in sent[:3])

    counted = lcc.compact(codex.file.read_bytes()).report.tokens_before
    in_request = lcc.compact(json.dumps(body).encode()).report.tokens_before
    assert counted == pytest.approx(in_request, 0.02)

    keep = ("--keep-regex", r"(€|\b[bcd])_1 wrote")
    kept = x.results(follow(codex, compact(codex, program, *keep)))
    assert kept[:3] == sent[:3]
    stubbed = x.results(follow(codex, compact(codex, program, "--reduce", "1", "--fold", "none")))
    assert s.ids_in(stubbed[0])
    folded = follow(codex, compact(codex, program, *s.ALL))
    assert '{\\"cmd\\": \\"./report' not in json.dumps(folded)
    codex.run(program, "restore", codex.file)
    assert x.results(carry_on(codex)) == sent


@pytest.mark.parametrize("newline", [b"\n", b""])
def test_an_append_that_is_cut_off_leaves_the_whole_history(codex, program, newline):
    work(codex, "one")
    fill(codex)
    before = codex.api.turns[-1]
    original = codex.file.read_bytes().removesuffix(b"\n") + newline
    codex.file.write_bytes(original)
    compact(codex, program)
    whole = codex.file.read_bytes()
    assert len(whole) > len(original)

    def end_of(kind):
        return whole.index(b"\n", whole.index(f'"type":"{kind}"'.encode(), len(original)))

    counted, commit, settled = end_of("event_msg"), end_of("compacted"), end_of("turn_context")
    chance = random.Random(len(newline))
    cuts = [chance.randrange(counted, len(whole)) for _ in range(25)]
    edges = [commit - 1, commit, settled]
    for cut in cuts + edges:
        with codex.undone():
            codex.file.write_bytes(whole[:cut])
            believed = outputs_by_lcc(codex.file)
            if commit <= cut < settled:
                # As after a kill in its own compaction, Codex states its context once more.
                codex.prompt("Carry on.")
                after = codex.api.turns[-1]
                assert added_since(before, after)[-1] == "Carry on." and not codex.api.summaries
            else:
                after = carry_on(codex, before=before)
            assert x.results(after) == believed == outputs_by_lcc(codex.file)
            assert bool(stashed(after)) == (cut >= commit)
            if cut in edges:
                assert x.results(carry_on(codex)) == believed
    for cut in (counted - 9, commit - 9, commit + 9):
        with codex.undone():
            codex.file.write_bytes(whole[:cut])
            compact(codex, program, "--reduce", "1")
            assert stashed(carry_on(codex, before=before))


def test_a_line_torn_by_a_crash_is_skipped_as_codex_skips_it(codex, program):
    work(codex, "one")
    with codex.file.open("ab") as file:
        file.write('{"timestamp":"2027","type":"response_item","payload":{"text":"é'.encode()[:-1])
    work(codex, "two")
    follow(codex, compact(codex, program))


def test_an_open_thread_is_refused_until_its_process_is_killed(codex, program):
    work(codex, "one")
    with codex.server() as server:
        server.ask("thread/resume", threadId=codex.thread)
        original = codex.file.read_bytes()
        said = " ".join(codex.run(program, "compact", code=2).stderr.split())
        assert f"process {server.pid} (codex) has this thread open" in said
        assert codex.file.read_bytes() == original
        os.kill(server.pid, signal.SIGKILL)
    assert (codex.home / "thread-writer-locks" / f"{codex.thread}.lock").exists()
    follow(codex, compact(codex, program))


def test_codex_cannot_open_a_thread_while_lcc_appends(codex, monkeypatch):
    codex.prompt("Hello.")
    monkeypatch.setenv("CODEX_HOME", str(codex.home))
    with lcc_lock_session(Session("codex", codex.thread, codex.file)):
        refused = codex.run("codex", *x.HEADLESS, "resume", codex.thread, "Hi.", code=1)
    assert "active writer" in refused.stderr
    carry_on(codex)


def test_a_thread_belongs_to_the_folder_of_its_last_turn(codex, program):
    work(codex, "one")
    other, link = codex.work.with_name("other"), codex.work.with_name("link")
    other.mkdir()
    link.symlink_to(other)
    codex.run("codex", *x.HEADLESS, "-C", link, "resume", codex.thread, "Moved.")
    assert "found no" in codex.run(program, "compact", code=2).stderr
    codex.work = other
    assert compact(codex, program) == f"codex resume {codex.thread}"
    assert stashed(carry_on(codex, "-C", link, "resume", codex.thread))


def recall_first(body):
    assert "Get back the exact text" in json.dumps(body)
    return [
        x.call("recall", "mcp__lcc", id=s.ids_in(x.notes(body)[0].partition("`cat onea`")[2])[0])
    ]


def test_codex_recalls_and_searches_after_setup_alone(codex, program):
    assert "mcp_servers.lcc" in codex.run(program, "setup", "codex").stderr
    assert "FIX" not in codex.run(program, "doctor").stdout
    work(codex, "one")
    compact(codex, program, *s.ALL)
    search = x.call("search", "mcp__lcc", query="oneb_42 wrote")
    codex.prompt("What was in it?", recall_first, [search])
    *_, recalled, found = x.results(codex.api.turns[-1])
    assert s.log("onea", 250) in recalled
    assert "oneb_42 wrote 332598 rows" in found
    codex.run(program, "setup", "codex", "--remove")
    assert "lcc" not in (codex.home / "config.toml").read_text()


class Bucket(dict):
    """As much of S3 as a pass and a recall need."""

    def __call__(self, request):
        if request.method == "PUT":
            self[request.path] = request.raw
            return Reply()
        if "list-type" in request.path:
            return Reply(self.listing(request.path.partition("prefix=")[2].split("&")[0]))
        return Reply(self[request.path])

    def listing(self, prefix):
        entries = ""
        for path, data in list(self.items()):
            key = path.removeprefix("/blobs/")
            if key.startswith(prefix):
                entries += f"<Contents><Key>{key}</Key><Size>{len(data)}</Size>"
                entries += "<LastModified>2027-01-01T00:00:00Z</LastModified></Contents>"
        return f"<ListBucketResult>{entries}</ListBucketResult>"


@pytest.mark.parametrize("named_by", ["variable", "profile"])
def test_the_server_uses_the_s3_endpoint_of_the_shell(codex, program, named_by):
    with Server(Bucket()) as s3, Server(lambda request: Reply(status=403)) as proxy:
        codex.env |= {"LCC_STASH": "s3://blobs", "AWS_ACCESS_KEY_ID": "mine"}
        codex.env |= {"AWS_SECRET_ACCESS_KEY": "dummy"}
        if named_by == "variable":
            codex.env["AWS_ENDPOINT_URL_S3"] = s3.url
        else:
            (codex.work / "aws").write_text(f"[profile work]\nendpoint_url = {s3.url}\n")
            codex.env |= {"AWS_CONFIG_FILE": str(codex.work / "aws")}
            codex.env |= {"AWS_DEFAULT_PROFILE": "work"}
        work(codex, "one")
        codex.thread = compact(codex, program, *s.ALL).split()[-1]
        # An older registration. Its proxy keeps a request for any other endpoint on loopback.
        with (codex.home / "config.toml").open("a") as config:
            config.write(
                f'[mcp_servers.lcc]\ncommand = "{program}"\nargs = ["mcp"]\nrequired = true\n'
                'omit_tools_from = ["deferred"]\n'
                'env_vars = ["LCC_STASH", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]\n'
                f'env = {{ HTTPS_PROXY = "{proxy.url}" }}\n'
            )
        codex.prompt("What was in it?", [x.call("recall", "mcp__lcc", id="0" * 12)])
        assert "run `lcc setup` for it" in x.results(codex.api.turns[-1])[-1]
        codex.run(program, "setup", "codex")
        s3.requests.clear()
        codex.prompt("And now?", recall_first)
        assert "Credential=mine/" in s3.requests[-1].headers["Authorization"]
        assert s.log("onea", 250) in x.results(codex.api.turns[-1])[-1]
