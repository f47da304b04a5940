"""Claude Code's session files fold, as copies and as checkpoints, and come back whole."""

import json
import random
import re

import pytest

import lcc
import sessions as s
from lcc.plugin import Copy, Folds, Note, Saved, Source
from lcc_transcripts.claude import reader

DEEPEST = {"provider": "rules", "deep": True, "keep_share": 0}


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


def folded(path, **options):
    """The bytes after the deepest pass, once a restore has been seen to undo it."""
    before = live_records(path.read_bytes())
    path = lcc.compact(path, **DEEPEST | options).path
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
