"""Claude Code's session files fold, as copies and as checkpoints, and come back whole."""

import json
import random
import re
import shutil

import pytest

import lcc
import sessions as s
from lcc.plugin import Copy, Folds, Note, Saved, Source
from lcc_transcripts.claude import reader

DEEPEST = {"provider": "rules", "deep": True, "keep_share": 0}
TIGHTEST = {"provider": "rules", "max_tokens": 1, "min_reduction": 0}


class Session:
    """Records in one chain, with one block of a response in each, as the client writes them."""

    def __init__(self, prefix="r", parent=None):
        self.records = []
        self._prefix = prefix
        self.leaf = parent

    def add(self, **fields):
        name = f"{self._prefix}{len(self.records)}"
        self.records.append(
            {"uuid": name, "parentUuid": self.leaf, "sessionId": s.SESSION} | fields
        )
        self.leaf = name
        return self

    def user(self, content, **more):
        return self.add(type="user", message={"role": "user", "content": content}, **more)

    def says(self, response, *blocks):
        for block in blocks:
            message = {"id": f"msg_{response}", "role": "assistant", "content": [block]}
            self.add(type="assistant", message=message | {"model": "claude-opus-5-6"})
        return self

    def result(self, name, output=None, **more):
        block = {"type": "tool_result", "tool_use_id": name, "content": output or s.log(name)}
        return self.user([block], **more)

    def call(self, name, tool="Bash", output=None, **more):
        return self.says(name, use(name, tool)).result(name, output, **more)

    def attach(self, kind, rendered=None, **fields):
        more = {"rendered": [{"content": rendered}], "renderedRole": "user"} if rendered else {}
        return self.add(type="attachment", attachment={"type": kind} | fields, **more)

    def turn(self, name):
        """Parallel calls, one of which is a plan and stays, and results between calls."""
        thinking = {"type": "thinking", "thinking": "", "signature": "signed"}
        self.user(f"Look at {name}.")
        self.says(name, thinking, text(f"Reading {name}."), use(f"{name}a"))
        self.says(name, use(f"{name}p", "ExitPlanMode"), use(f"{name}b"))
        self.attach("hook_success", hookEvent="PreToolUse", content=name)
        self.result(f"{name}a").result(f"{name}p", "Approved.").result(f"{name}b")
        self.says(f"{name}2", use(f"{name}c")).result(f"{name}c")
        self.add(type="system", subtype="informational", content=name)
        self.says(f"{name}2", use(f"{name}d")).result(f"{name}d")
        return self.says(f"{name}3", text(f"Done with {name}."))

    def settle(self):
        """Add the newest call, which stays as an example, and talk that takes the recent places."""
        self.call(f"{self._prefix}last", output="ok")
        for number in range(3):
            self.says(f"{self._prefix}talk{number}", text("Noted.")).user("Go on.")
        return self.says(f"{self._prefix}end", text("Done."))


def text(words):
    return {"type": "text", "text": words}


def use(name, tool="Bash"):
    return {"type": "tool_use", "id": name, "name": tool, "input": {"command": f"run {name}"}}


def read(data):
    return reader.lcc_read_document(Source(data=data))


def sent(data):
    """What is sent, with a picture as its media type."""
    found = []
    for block in read(data).transcript.blocks:
        if block.is_sent and block.kind != "thinking":
            found.append(block.image.media_type if block.image else block.text)
    return found


def live_records(data):
    """The live records without thinking and lcc's own, each response numbered in its turn."""
    records = []
    numbers = {}
    for record in s.records_in(b"".join(read(data).render({}, Copy()))):
        if record.get("subtype") == "compact_boundary":
            continue
        if record.get("content") == "Compacted by lcc" or '"thinking"' in json.dumps(record):
            continue
        if record["type"] == "assistant":
            record["message"]["id"] = numbers.setdefault(record["message"]["id"], len(numbers))
        for key in ("uuid", "parentUuid", "sessionId", "isSidechain", "lccFirstMessageId"):
            record.pop(key, None)
        records.append(record)
    return records


@pytest.fixture(params=["checkpoint", "copy"])
def write(request, home):
    folder = home / ".claude" / "projects" / "p" if request.param == "checkpoint" else home
    return lambda session: s.write(session.records, folder / f"{s.SESSION}.jsonl")


def folded(path, options=DEEPEST):
    """The bytes after the deepest pass, once a restore has been seen to undo it."""
    before = live_records(path.read_bytes())
    path = lcc.compact(path, **options).path
    data = path.read_bytes()
    assert live_records(lcc.restore(path).path.read_bytes()) == before
    return data


def test_every_record_comes_back_in_order_after_several_rounds(write):
    path = write(Session().turn("one").settle())
    whole = Session().turn("one").settle()
    for name, fold in (("two", "calls"), ("three", "messages"), ("four", "calls")):
        path = lcc.compact(path, **DEEPEST, fold=fold).path
        assert "run onea" not in sent(path.read_bytes())
        leaf = [record["uuid"] for record in s.records_in(path) if "uuid" in record][-1]
        with path.open("ab") as file:
            file.write(s.as_lines(Session(name, leaf).turn(name).settle().records))
        later = Session(name, whole.leaf).turn(name).settle()
        whole.records += later.records
        whole.leaf = later.leaf
    assert "run onep" in sent(path.read_bytes())
    restored = lcc.restore(path).path.read_bytes()
    assert live_records(restored) == live_records(s.as_lines(whole.records))


def test_a_note_is_a_row_for_the_plugin_but_no_prompt(write):
    records = live_records(folded(write(Session().turn("one").settle())))
    (note,) = [record for record in records if s.ids_in(record)]
    assert note["message"]["role"] == "user" and "isMeta" not in note
    assert note["isVisibleInTranscriptOnly"] and note["origin"]["kind"] == "plugin"


@pytest.mark.parametrize("command", ["compact", "restore"])
def test_every_prefix_of_a_checkpoint_reads_as_before_or_after(home, command):
    path = home / ".claude" / "projects" / "p" / f"{s.SESSION}.jsonl"
    old = s.write(Session().turn("one").settle().records, path).read_bytes()
    lcc.compact(path, **DEEPEST)
    if command == "restore":
        old = path.read_bytes()
        lcc.restore(path)
    appended = path.read_bytes()[len(old) :]
    before, after = sent(old), sent(old + appended)
    assert ("run onea" in before) != ("run onea" in after)

    switch = appended.index(b"\n", appended.index(b"compact_boundary"))
    cuts = random.Random(0).sample(range(len(appended)), 40)
    for line_end in re.finditer(b"\n", appended):
        cuts += [line_end.start(), line_end.end()]
    for cut in cuts:
        assert sent(old + appended[:cut]) == (before if cut < switch else after), cut


def test_parts_that_the_plugin_saved_come_back_as_whole_responses():
    session = Session().user("Look.").says("one", text("Reading."), use("kept")).result("kept")
    document = read(s.as_lines(session.says("end", text("Done.")).records))

    def saved(role, block, **more):
        part = {"message": {"role": role, "content": [block]}} | more
        return Saved(json.dumps({"joins_previous": True, "joins_next": True} | part))

    def result(name):
        return saved("user", {"type": "tool_result", "tool_use_id": name, "content": name})

    inserted = {
        1: [saved("user", text("A report."), injected=True)],
        2: [saved("assistant", use("a"))],
        3: [saved("assistant", use("b")), result("a")],
        4: [result("b"), saved("assistant", use("c")), saved("assistant", use("d"))],
    }
    inserted[4] += [result("c"), result("d"), Note("[a note]")]
    data = b"".join(document.with_folds(Folds(inserted=inserted)).render({}, Copy()))
    responses = [record["message"].get("id") for record in live_records(data)]
    assert responses == [None, None, 0, 0, 0, 0, None, None, None, 1, 1, None, None, None, 2]
    assert [block.role for block in read(data).transcript.blocks[:2]] == ["user", "system"]


def notification(task, result=""):
    lines = ["<task-notification>", f"<task-id>{task}</task-id>", "<status>completed</status>"]
    return "\n".join(
        [*lines, f"<result>\n{result or s.log(task)}</result>", "</task-notification>"]
    )


def has(data, words):
    """Whether the words are sent outside a note."""
    return any(words in each for each in sent(data) if not each.startswith("[lcc "))


def with_bulk():
    session = Session().user("Start.").attach("skill_listing", s.log("skills"))
    session.says("first", text("Yes.")).user([text("See this."), s.IMAGE])
    session.attach("hook_success", hookEvent="Stop")
    session.attach("file", s.log("attached"), filename="/app/notes.txt")
    session.attach("file", s.log("rules"), filename="/app/CLAUDE.md")
    session.attach("task_reminder", s.log("stale")).attach("task_reminder", s.log("current"))
    session.attach("hook_additional_context", s.log("repeated")).call("one")
    session.attach("hook_additional_context", s.log("repeated")).call("two")
    session.attach("queued_command", prompt=[s.IMAGE, text("Mind staging.")], commandMode="prompt")
    session.attach("queued_command", prompt=notification("old"), commandMode="task-notification")
    report = notification("new")
    session.attach("queued_command", report, prompt=report, commandMode="task-notification")
    output = f"<local-command-stdout>\n{s.log('printed')}</local-command-stdout>"
    session.add(type="system", subtype="local_command", content=output)
    session.user(notification("between"))
    return session.user(f"Base directory for this skill: /\n{s.log('skill')}", isMeta=True).settle()


def test_bulk_and_repeats_fold_and_instructions_and_typed_words_stay(write):
    data = folded(write(with_bulk()))
    for name in ("attached", "stale", "old", "new", "printed", "between"):
        assert not has(data, f"{name}_7 wrote"), name
    assert "image/png" not in sent(data)
    for name in ("skills", "rules", "current", "repeated"):
        assert sent(data).count(s.log(name)) == 1, name
    assert has(data, "skill_7") and has(data, "See this.") and has(data, "Mind staging.")


def test_a_prompt_typed_mid_turn_stays_when_other_messages_fold(write):
    data = folded(write(with_bulk()), TIGHTEST | {"fold": "messages"})
    assert has(data, "Mind staging.") and not has(data, "See this.")


def test_a_checkpoint_with_folded_bulk_is_restored_without_the_stash(home, stash):
    session = with_bulk()
    lines = {"type": "text", "file": {"content": s.log("derived"), "startLine": 1}}
    session.attach("file", filename="/app/old.txt", content=lines, version="older")
    many = use("many") | {"input": {"old": "a" * 300, "new": "b" * 300}}
    session.says("many", many).result("many")
    later = Session("later", session.leaf).settle()
    path = s.write(session.records + later.records, home / f".claude/projects/p/{s.SESSION}.jsonl")
    before = sent(path.read_bytes())
    lcc.compact(path, **DEEPEST)
    assert not has(path.read_bytes(), "derived_7") and not has(path.read_bytes(), "aaaa")
    assert b"lcc-blob" not in lcc.compact(path, output="copy.jsonl", reduce=0).content
    shutil.rmtree(stash.parent)
    assert sent(lcc.restore(path, output="whole.jsonl").content) == before


@pytest.mark.parametrize(
    ("tool", "record"),
    [
        ("Bash", {"backgroundTaskId": "job"}),
        ("Agent", {"isAsync": True, "agentId": "job"}),
        ("SendMessage", {"resumedAgentId": "job", "pin": {"id": "job"}}),
    ],
)
def test_a_task_folds_once_it_has_ended_and_its_notification_after_it(write, tool, record):
    session = Session().user("Start.").attach("date", "Today.")
    other = {key: "other" if value == "job" else value for key, value in record.items()}
    session.call("ended", tool, toolUseResult=record).call("running", tool, toolUseResult=other)
    report = notification("job")
    wrapped = f"<system-reminder>\n{report}\n</system-reminder>"
    session.attach("queued_command", wrapped, prompt=report, commandMode="task-notification")
    session.records[-1]["renderedRole"] = "system"
    path = write(session.call("example", tool).settle())
    before = live_records(path.read_bytes())

    path = lcc.compact(path, **DEEPEST).path
    data = path.read_bytes()
    assert has(data, "run running") and not has(data, "run ended")
    assert has(data, "<task-id>job</task-id>\n<status>completed") and not has(data, "job_7 wrote")
    path = lcc.compact(path, **DEEPEST, min_reduction=0).path
    assert has(path.read_bytes(), "run running") and not has(path.read_bytes(), "<task-id>job")
    assert live_records(lcc.restore(path).path.read_bytes()) == before


def test_calls_from_which_the_client_rebuilds_its_state_stay(write):
    session = Session().user("Start.")
    for _ in range(2):
        number = len(session.records)
        session.call(f"cron{number}", "CronCreate").call(f"unknown{number}", "NewTool")
        session.call(f"tree{number}", "Agent", toolUseResult={"worktreePath": "/app/tree"})
        named = use(f"named{number}", "Agent") | {"input": {"name": f"scout{number}"}}
        session.says(f"named{number}", named).result(f"named{number}")
        session.call(f"update{number}", "TaskUpdate", toolUseResult={"taskId": "1"})
    data = lcc.compact(write(session.settle()), **DEEPEST).path.read_bytes()
    assert {"run cron1", "run unknown1", "run tree1", "scout1"} <= set(sent(data))
    assert "run update1" not in sent(data)


def test_the_newest_notice_of_a_change_stays_while_the_files_old_text_does(write):
    written = use("write", "Write") | {"input": {"file_path": "/app/a", "content": "old"}}
    session = Session().user("Start.").attach("date", "Today.")
    session.says("write", written).result("write", "Written.")
    for name, filename in (("older", "/app/a"), ("newer", "/app/a"), ("other", "/app/b")):
        session.attach("edited_text_file", s.log(name), filename=filename).call(f"after{name}")
    data = sent(folded(write(session.settle())))
    assert s.log("newer") in data and s.log("older") not in data and s.log("other") not in data


def test_a_summary_stays_and_what_it_preserved_folds(write):
    session = Session().turn("one").turn("two")
    uuids = [record["uuid"] for record in session.records]
    metadata = {"preservedMessages": {"anchorUuid": "s1", "uuids": uuids[len(uuids) // 2 :]}}
    later = Session("s").add(type="system", subtype="compact_boundary", compactMetadata=metadata)
    later.user(notification("summary"), isCompactSummary=True).settle()
    session.records += later.records
    data = sent(folded(write(session)))
    assert notification("summary") in data and "Look at two." in data and "run twoa" not in data


def test_a_subagents_file_folds_within_its_sidechain(home):
    records = Session().turn("one").settle().records
    path = s.write([record | {"isSidechain": True, "agentId": "a1"} for record in records])
    data = folded(path)
    assert "run onea" not in sent(data)
    linked = [record for record in s.records_in(data) if "uuid" in record]
    assert all(record["isSidechain"] and record["agentId"] for record in linked)


@pytest.mark.parametrize(
    ("compacted_at", "largest", "window"),
    [(0, 150_000, 0), (90_000, 50_000, 90_000), (0, 250_000, 365_000), (167_000, 500_000, 500_000)],
)
def test_the_window_is_where_the_client_compacted_unless_it_has_gone_past(
    compacted_at, largest, window
):
    session = Session().user("Start.")
    if compacted_at:
        metadata = {"trigger": "auto", "preTokens": compacted_at}
        session.add(type="system", subtype="compact_boundary", compactMetadata=metadata)
    session.settle().records[-1]["message"]["usage"] = {"cache_read_input_tokens": largest}
    assert read(s.as_lines(session.records)).transcript.window == window
