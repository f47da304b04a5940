"""What `lcc_transcripts` offers to the author of another reader."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import lcc_transcripts
import sessions as s
from lcc.testing import ReaderContract, TranscriptBuilder
from lcc_transcripts import Builder, describe_call

MANUAL = (s.ROOT / "docs" / "writing-readers.md").read_text("utf-8")
EXAMPLE = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1]


def acme_log():
    talk = TranscriptBuilder().user("Why does the import stall?")
    for step in range(4):
        talk.call("peek", s.log(f"step{step}"), path=f"jobs/{step}.log")
    records = [{"acme": 1, "id": "7f3a", "cwd": "/srv/shop"}]
    for message in talk.chat().messages:
        records.append({"message": message})
    return s.as_lines(records)


@pytest.fixture
def example(install):
    install("readers", "acme", EXAMPLE)


@pytest.mark.usefixtures("example")
class TestTheExampleReader(ReaderContract):
    name = "acme"
    sample = acme_log()


def test_the_example_reader_compacts_and_restores(example, cli):
    Path("log").write_bytes(acme_log())
    cli("compact", "log", *s.ALL, "-o", "small")
    assert len(s.ids_in(Path("small").read_text("utf-8"))) == 4
    cli("restore", "small", "-o", "whole")
    assert s.records_in(Path("whole")) == s.records_in(Path("log"))


def test_the_names_are_pinned_and_documented():
    names = ["Builder", "Line", "describe_call", "dump_line", "opens_with", "read_lines"]
    assert lcc_transcripts.__all__ == names
    for name in names:
        assert getattr(lcc_transcripts, name).__name__ == name
        assert f"`{name}" in MANUAL
    assert not hasattr(lcc_transcripts, "Blocks")


def test_the_builder_has_each_member_that_the_manual_lists():
    section = MANUAL.partition("## The builder")[2].partition("## Tools")[0]
    members = re.findall(r"(?m)^\| `(\w+)", section)
    assert len(members) == 14
    for member in members:
        assert hasattr(Builder(), member)


def test_importing_a_client_imports_nothing_heavy():
    code = "import sys, lcc_transcripts.codex.client; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    own = {name for name in modules if name.startswith("lcc_transcripts.")}
    assert own == {"lcc_transcripts.codex", "lcc_transcripts.codex.client"}
    assert not modules & {"msgspec", "psutil", "subprocess", "tomlkit"}


def call_of(builder, tool):
    use = {"type": "tool_use", "id": "1", "name": tool, "input": {"path": "a.py"}}
    builder.content((0,), "assistant", [use])
    return builder.blocks[-1].call


def test_tool_kinds_apply_to_one_builder_and_come_before_the_table():
    kinds = {"peek": "read", "view": "other"}
    builder = Builder("shop", tool_kinds=kinds)
    peek = call_of(builder, "peek")
    assert (peek.kind, peek.paths) == ("read", (str(Path("shop/a.py")),))
    assert peek == describe_call("1", "peek", {"path": "a.py"}, "shop", kinds)
    assert call_of(builder, "view").kind == "other"
    assert call_of(builder, "Write").kind == "edit"
    assert call_of(Builder(), "peek").kind == "other"
    assert call_of(Builder(), "view").kind == "read"


def test_chat_messages_take_edits_and_the_given_records_stay():
    function = {"name": "bash", "arguments": '{"command": "make"}'}
    records = [
        {
            "role": "assistant",
            "content": "On it.",
            "tool_calls": [{"id": "1", "function": function}],
        },
        {"role": "tool", "tool_call_id": "1", "content": "built"},
    ]
    before = json.dumps(records)
    builder = Builder()
    for index, message in enumerate(records):
        builder.chat_message((index,), message)
    said, call, output = builder.transcript().blocks
    assert (said.text, call.text, output.call.target) == ("On it.", "make", "make")
    edited = builder.apply_edits(records, {output.id: "stub"})
    assert edited == [records[0], records[1] | {"content": "stub"}]
    assert json.dumps(records) == before
