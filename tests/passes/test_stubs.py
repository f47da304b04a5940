"""What a pass stashes, and the stubs that it leaves."""

import json
import re

import pytest

import lcc
import sessions as s
from sessions import EVERYTHING


def test_part_of_an_output_leaves_behind_a_stub_with_its_lines():
    text = s.log("long", 400)
    result = lcc.compact(s.talk(0).call("Bash", text).chat().messages, provider="rules")
    (cut,) = s.outputs(result.messages)
    stub = r"\[removed: \d+ lines, [\d.]+ KB · lcc recall (\w+) --lines (\d+-\d+)\]\n"
    assert 0.4 < len(cut) / len(text) < 0.6
    assert re.sub(stub, lambda m: lcc.recall(m[1], lines=m[2]).decode(), cut) == text


@pytest.mark.parametrize("shape", [list, s.responses])
def test_each_block_of_a_result_gets_its_own_blob_images_too(shape):
    content = [{"type": "text", "text": s.log("page")}, s.IMAGE]
    messages = shape(s.talk(0).call("screenshot", content).chat().messages)
    result = lcc.compact(messages, **EVERYTHING)
    assert list(map(lcc.recall, s.ids_in(result.content))) == [s.log("page").encode(), s.PNG]
    assert lcc.restore(result.content).messages == messages


def test_thinking_is_stashed_and_taken_out_only_if_the_history_changes():
    builder = s.talk().thinking("The shard count looks wrong.").chat()
    assert lcc.compact(builder.messages, reduce=0).messages == builder.messages
    result = lcc.compact(builder.messages)
    (thinking,) = (d for d in result.report.decisions if d.kind == "thinking")
    assert "signature" not in result.text
    assert result.report.thinking_removed == 1
    assert lcc.recall(thinking.id) == b"The shard count looks wrong."


def test_a_second_pass_stashes_no_stub_and_says_when_nothing_is_left(cli, stash):
    first = lcc.compact(s.talk(3, 300).messages, provider="rules")
    second = lcc.compact(first.content, **EVERYTHING)
    assert "--lines" in first.text and "--lines" not in second.text
    assert set(s.ids_in(first.content)) <= set(s.ids_in(second.content))
    assert not any(s.ids_in(blob.read_bytes()) for blob in stash.iterdir())
    third = cli("compact", "-", *s.ALL, stdin=second.content)
    assert "Nothing to do" in third.said
    assert third.stdout_bytes == second.content


def test_quoted_stubs_are_ordinary_text_even_real_ones():
    real = s.outputs(lcc.compact(s.talk(1).messages, **EVERYTHING).messages)[0]
    invented = "[removed: 120 lines, 4.3 KB · lcc recall a4685c71f6e6]"
    builder = s.talk(0)
    for text in (
        real,
        invented,
        f"{real}\n{s.log('a')}",
        f"{s.log('b')}{invented[:-1]} --lines 1-2]",
    ):
        builder.call("Bash", text)
    small = lcc.compact(builder.chat().messages, **EVERYTHING)
    assert lcc.restore(small.content).messages == builder.messages


def test_an_old_recall_gets_its_id_again():
    (first,) = s.ids_in(lcc.compact(s.talk(1).messages, **EVERYTHING).content)
    builder = s.talk(0).call("mcp__lcc__recall", lcc.recall(first).decode(), id=first)
    for _ in range(10):
        builder.call("Bash", "ok")
    assert s.ids_in(lcc.compact(builder.messages, **EVERYTHING).content) == [first]


def test_the_same_input_gives_the_same_stubs_whatever_the_hash_seed(process, monkeypatch):
    for provider in ("specialist", "rules"):
        results = set()
        for seed in "12":
            monkeypatch.setenv("PYTHONHASHSEED", seed)
            small = process("compact", "-", "--provider", provider, stdin=s.SAMPLE.read_bytes())
            results.add(json.dumps(s.sent(small.stdout)))
        assert len(results) == 1
