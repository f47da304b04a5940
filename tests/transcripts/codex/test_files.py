"""Codex's rollouts and configuration, without Codex itself."""

import os
import random
import tomllib
import uuid
from pathlib import Path

import pytest

import lcc
import sessions as s
from codex_files import compress
from lcc.plugin import Source, estimate_tokens
from lcc.testing import TranscriptBuilder
from lcc_transcripts.codex import client, reader

OTHER = "99999999-2222-4333-8444-555555555555"


def record(kind, **payload):
    return {"type": kind, "payload": payload}


def event(kind, **payload):
    return record("event_msg", type=kind, **payload)


def usage(tokens):
    used = {"input_tokens": tokens, "total_tokens": tokens}
    return event("token_count", info={"last_token_usage": used, "total_token_usage": used})


def thread(*more, name=s.SESSION, **meta):
    """The records of a nearly full thread in the working folder."""
    meta = {"cwd": os.getcwd(), "history_mode": "paginated"} | meta
    header, *items = s.codex(s.talk().messages, name, **meta)
    state = record("world_state", full=True, state={"shell": "bash", "skills": {"a": 1}})
    context = record("turn_context", cwd=meta["cwd"], model="gpt-6.3-astra")
    records = [header, state, context, *items, usage(255_000), *more]
    return [each | {"ordinal": number} for number, each in enumerate(records)]


@pytest.fixture
def save(home):
    def write(records, folder="sessions/2027/01/02", suffix=""):
        name = f"rollout-2027-01-02T00-00-00-{records[0]['payload']['id']}{suffix}.jsonl"
        return s.write(records, home / ".codex" / folder / name)

    return write


def transcript(path):
    return reader.lcc_read_document(Source(path)).transcript


def has_no_logs(found):
    return bool(s.ids_in(found)) and " wrote " not in str(found)


def listed(project=None, session_id=None):
    return [session.path for session in client.lcc_list_sessions(project, session_id)]


def texts(path):
    return [block.text for block in transcript(path).blocks]


def appended(path, kind):
    return [each["payload"] for each in s.records_in(path) if each["type"] == kind][-1]


def test_compact_and_restore_append_to_the_thread(cli, save):
    path = save(thread())
    original, before = path.read_bytes(), texts(path)
    assert cli("compact", *s.ALL).said.endswith(f"codex resume {s.SESSION}")
    assert has_no_logs(texts(path))
    cli("restore", path)
    assert texts(path) == before
    assert path.read_bytes().startswith(original)
    ordinals = [each["ordinal"] for each in s.records_in(path)]
    assert ordinals == list(range(len(ordinals)))


@pytest.mark.parametrize("newline", [b"\n", b""])
def test_any_part_of_an_append_reads_as_before_or_as_after(cli, save, newline):
    path = save(thread())
    original, before = path.read_bytes()[:-1] + newline, texts(path)
    path.write_bytes(original)
    cli("compact", *s.ALL)
    whole, after = path.read_bytes(), texts(path)
    assert after != before
    commit = whole.index(b"\n", whole.index(b'"compacted"'))
    written_on = s.as_lines(s.codex(TranscriptBuilder().user("Next.").messages)[1:])
    cuts = random.Random(1).sample(range(len(original), commit), 200)
    for cut in [*cuts, commit - 1, *range(commit, len(whole), 3)]:
        expected = after if cut >= commit else before
        assert texts_of_bytes(whole[:cut]) == expected
        assert texts_of_bytes(whole[:cut] + b"\n" + written_on) == [*expected, "Next."]


def texts_of_bytes(data):
    return [block.text for block in reader.lcc_read_document(Source(data=data)).transcript.blocks]


def test_the_state_is_merged_and_outlives_a_cut_right_after_the_checkpoint(cli, save):
    path = save(thread(record("world_state", full=False, state={"skills": {"a": None, "b": 2}})))
    cli("compact", *s.ALL)
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.index(b"\n", whole.index(b'"compacted"'))])
    cli("restore", path)
    *_, checkpoint, state, context, _ = s.records_in(path)
    assert (checkpoint["type"], context["type"]) == ("compacted", "turn_context")
    assert state["payload"] == {"full": True, "state": {"shell": "bash", "skills": {"b": 2}}}


def test_what_an_earlier_checkpoint_holds_is_carried_over(cli, save):
    history = s.responses(s.talk().messages)
    earlier = {"window_number": 3, "window_id": "w3", "mcp_resource_origins": {"origins": []}}
    metadata = [{"history_sequence": number} for number in range(len(history))]
    summary = record("compacted", message="Summary", replacement_history=history, **earlier)
    summary["payload"]["replacement_history_metadata"] = metadata
    letter = record("inter_agent_communication", author="/root/a", recipient="/root", content="Hi")
    path = save(thread(summary, letter))
    cli("compact", *s.ALL, "--fold", "none")
    checkpoint = appended(path, "compacted")
    assert len(s.ids_in(checkpoint)) == 6
    assert earlier.items() <= checkpoint.items()
    assert checkpoint["replacement_history_metadata"] == [*metadata, {}]
    assert checkpoint["replacement_history"][-1]["content"][0]["text"] == "Hi"


def test_a_compressed_thread_goes_on_in_a_plain_file(cli, save):
    path = save(thread())
    original = path.read_bytes()
    packed = compress(path)
    cli("compact", *s.ALL)
    assert path.read_bytes().startswith(original) and s.ids_in(texts(path))
    assert "has been unpacked to" in cli("compact", packed, code=2).said
    assert listed(project=Path.cwd()) == [path]


def fork_of(parent):
    base = {"thread_id": s.SESSION, "end_ordinal_exclusive": len(parent)}
    return s.codex([], OTHER, len(parent), history_base=base, cwd=os.getcwd())


def test_a_fork_reads_its_compressed_parent(cli, save):
    parent = compress(save(thread(), "archived_sessions"))
    original = parent.read_bytes()
    fork = save(fork_of(thread()))
    assert cli("compact", *s.ALL).said.endswith(f"codex resume {OTHER}")
    assert has_no_logs(texts(fork)) and parent.read_bytes() == original


def test_a_fork_that_a_model_supplied_opens_no_parent(save):
    save(thread())
    fork = s.as_lines(fork_of(thread()))
    assert texts_of_bytes(fork)
    with pytest.raises(lcc.InputError, match="opens no file"):
        reader.lcc_read_document(Source(data=fork, sealed=True))


def test_a_file_that_its_thread_has_left_gets_a_copy(cli, save):
    first = save(thread())
    second = save(thread(), suffix=f"_{OTHER}")
    original = first.read_bytes()
    assert listed(session_id=s.SESSION) == [second, first]
    assert not cli("compact", first, *s.ALL).said.endswith(s.SESSION)
    assert first.read_bytes() == original


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_a_bare_compact_takes_only_a_conversation_of_this_folder(cli, save, tmp_path):
    link = tmp_path / "link"
    link.symlink_to(Path.cwd())
    wanted = save(thread(record("turn_context", cwd=str(link)), cwd="/srv"))
    os.utime(wanted, (1e9, 1e9))

    def another(*more, **meta):
        return thread(*more, name=str(uuid.uuid4()), **meta)

    context = TranscriptBuilder().user("<environment_context>…").messages
    others = [
        save(another(), "archived_sessions"),
        save(another(source={"subagent": "review"})),
        save(another(record("turn_context", cwd="/srv"))),
        save(another()[:3]),
        save(s.codex(context, OTHER, cwd=os.getcwd())),
        s.write([], wanted.with_name("rollout-empty.jsonl")),
    ]
    assert cli("compact").said.endswith(f"codex resume {s.SESSION}")
    assert set(listed()) == {wanted, *others}
    folders = client.lcc_list_session_places()
    assert all(set(path.parents) & set(folders) for path in others)


@pytest.mark.skipif(os.name == "nt", reason="it uses flock")
def test_a_held_lock_refuses_and_a_leftover_one_does_not(cli, save, home):
    import fcntl

    path = save(thread())
    lock = s.write([], home / ".codex" / "thread-writer-locks" / f"{s.SESSION}.lock")
    original = path.read_bytes()
    with lock.open("rb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "has this thread open" in cli("compact", code=2).said
        assert path.read_bytes() == original and lock.exists()
    cli("compact")
    assert s.ids_in(texts(path))


def tokens(records):
    return lcc.compact(s.as_lines(records)).report.tokens_before


def test_instructions_tools_and_unknown_items_count_once():
    text = s.log("rule", 200)
    plain, size = tokens(thread()), estimate_tokens(text)
    content = [{"type": "input_text", "text": text}]
    message = record("response_item", type="message", role="developer", content=content)
    for records in (
        thread(base_instructions={"text": text}),
        thread(message, base_instructions={"text": text}),
        thread(record("response_item", type="additional_tools", tools=[{"description": text}])),
        thread(record("response_item", type="novel", words=text)),
    ):
        assert tokens(records) - plain == pytest.approx(size, 0.25)
    assert tokens(thread(record("response_item", type="ghost_snapshot", files=text))) == plain


def test_a_truncated_output_counts_as_sent_and_comes_back_whole(cli, save):
    long = s.log("long", 4000)
    records = thread()
    output = next(each for each in records if "output" in each["payload"])
    output["payload"]["output"] = long
    output["metadata"] = {"fallback_token_limit_override": 1000}
    assert tokens(records) < tokens(thread()) + 2500
    path = save(records)
    cli("compact", *s.ALL)
    cli("restore", path)
    copy = Path("copy.jsonl")
    cli("compact", path, "--reduce", "0", "-o", copy)
    for file in (path, copy):
        assert long in texts(file)
        sent = [
            item.get("output", "") for item in appended(file, "compacted")["replacement_history"]
        ]
        assert 4000 < max(map(len, sent)) < 4100


def test_each_response_has_the_model_of_its_turn(cli, save):
    reasoning = record("response_item", type="reasoning", summary=[], encrypted_content="x")
    switch = record("turn_context", model="gpt-5.5", cwd=os.getcwd())
    path = save(thread(reasoning, switch, reasoning, usage(256_000)))
    cli("compact", *s.ALL)
    read = transcript(path)
    assert s.ids_in(texts(path)) and read.model == "gpt-5.5"
    models = ["gpt-6.3-astra", "gpt-5.5"]
    assert [block.model for block in read.blocks if block.kind == "reasoning"] == models
    stretches = reader.lcc_read_history(Source(path))
    assert [used.model for stretch in stretches for used in stretch.usage] == models


def registered(home):
    return tomllib.loads((home / ".codex" / "config.toml").read_text())["mcp_servers"]["lcc"]


def test_setup_passes_on_all_that_botocore_reads(cli, home):
    from botocore import configprovider, credentials

    names = {*credentials.EnvProvider.TOKENS, credentials.EnvProvider.SECRET_KEY}
    names.update(credentials.AssumeRoleWithWebIdentityProvider._CONFIG_TO_ENV_VAR.values())
    for table in (
        configprovider.BOTOCORE_DEFAUT_SESSION_VARIABLES,
        configprovider.DEFAULT_S3_CONFIG_VARS,
    ):
        for _, variables, *_ in table.values():
            names.update([variables] if isinstance(variables, str) else variables or ())
    cli("setup", "codex")
    assert names - set(registered(home)["env_vars"]) == set()


def test_setup_completes_an_older_registration_that_doctor_flags(cli, home, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("LCC_JEV_DEADLINE", "5")
    monkeypatch.setenv("LCC_AUTO_REMOTE", "1")
    cli("setup", "codex")
    path = home / ".codex" / "config.toml"
    own = 'env_vars = ["MINE", { name = "LCC_STASH" }]\nenv = { AWS_REGION = "eu" }\n'
    path.write_text(path.read_text().partition("env_vars")[0] + own)
    assert "does not pass it AWS_ENDPOINT_URL_S3" in cli("doctor", code=1).stdout
    cli("setup", "codex")
    cli("doctor")
    passed_on = registered(home)["env_vars"]
    assert passed_on[:2] == ["MINE", {"name": "LCC_STASH"}]
    assert registered(home)["env"] == {"AWS_REGION": "eu"}
    for name in ("LCC_JEV_DEADLINE", "LCC_PROVIDER", "https_proxy", "CLAUDE_CONFIG_DIR"):
        assert name in passed_on
    assert "LCC_STASH" not in passed_on and "LCC_AUTO_REMOTE" not in passed_on
