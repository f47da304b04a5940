"""restore(compact(x)) has x's live context, thinking aside, and no pass changes a message."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lcc
import sessions as s
from lcc.testing import TranscriptBuilder

ODD = ["\r", "\x0c", "\u2028", "\x85", "\0", "错误", "", "  ", "```", "| a | b |", "# Title"]
QUOTES = [
    "[removed: 2 lines, 9 B · lcc recall a4685c71f6e6]",
    "[removed: 2 lines, 9 B · lcc recall a4685c71f6e6 --lines 1-2]",
]
pieces = st.sampled_from(ODD + QUOTES) | st.builds(
    s.log, st.sampled_from("abc"), st.integers(1, 90)
)
plain = st.lists(pieces | st.text(max_size=20), max_size=6).map("\n".join)
texts = plain | plain.map(lambda text: text + "\ud83d")
blocks = st.lists(st.just(s.IMAGE) | texts.map(lambda t: {"type": "text", "text": t}), max_size=3)
steps = st.lists(
    st.tuples(st.sampled_from(["user", "assistant", "thinking"]), texts)
    | st.tuples(st.sampled_from(["Bash", "Read", "Write"]), texts | blocks, texts, st.booleans()),
    max_size=8,
)
options = st.fixed_dictionaries(
    {
        "provider": st.sampled_from(["rules", "specialist", "mechanical", "random"]),
        "reduce": st.sampled_from([0.2, 0.5, 1]),
        "inputs": st.booleans(),
        "preserve_recent": st.sampled_from([0, 2]),
    }
)


def play(builder, script):
    start = len(builder.messages)
    for name, *given_ in script:
        if len(given_) == 1:
            getattr(builder, name)(*given_)
        else:
            builder.call(name, given_[0], failed=given_[2], file_path="/a.py", content=given_[1])
    return builder.messages[start:]


def spoken(items):
    items = [item for item in items if "<external_lcc>" not in json.dumps(item)]
    return [item for item in items if '_text"' in json.dumps(item.get("content"))[:30]] + [
        block
        for item in items
        for block in item.get("content") or ()
        if isinstance(block, dict) and block["type"] == "text"
    ]


def continued(data, more):
    records = s.records_in(data)
    if records[0]["type"] == "session_meta":
        return data + s.as_lines(s.codex(more)[1:])
    return data + s.as_lines(s.claude(more, records[-1]["uuid"], "later"))


@pytest.mark.parametrize("client", [s.claude, s.codex])
@given(steps, steps, options, options)
def test_two_passes_with_new_messages_between_them(client, early, late, first, second):
    builder = TranscriptBuilder().user("Begin.")
    play(builder, early)
    original = s.as_lines(client(builder.messages))
    small = lcc.compact(original, **first).content
    assert spoken(s.sent(small)) == spoken(s.sent(original))
    assert s.sent(lcc.restore(small).content) == s.sent(original)
    smaller = lcc.compact(continued(small, play(builder, late)), **second).content
    whole = s.sent(s.as_lines(client(builder.messages)))
    assert spoken(s.sent(smaller)) == spoken(whole)
    assert s.sent(lcc.restore(smaller).content) == whole


@given(st.lists(plain, min_size=1, max_size=5), st.sampled_from(["mechanical", "random", "bm25"]))
def test_a_text_comes_back_byte_for_byte_after_two_passes(paragraphs, provider):
    data = small = ("start\n\n" + "\n\n".join(paragraphs)).encode()
    for _ in range(2):
        small = lcc.compact(small, provider=provider, goal="start", mode="blocks").content
    assert lcc.restore(small, mode="blocks").content == data
