"""The structural check stops a pass that is not exactly what was meant, before any write."""

from pathlib import Path

import pytest

import lcc
import sessions as s
from inline_plugins import toy_file, toy_reader, toy_rows
from lcc._core import stubs
from lcc._pass import apply, protect
from sessions import EVERYTHING

ROWS = [
    {"kind": "message", "role": "user", "text": s.log("prompt")},
    {"kind": "input", "role": "assistant", "text": "make", "call": ["one", "Bash"]},
    {"kind": "output", "role": "user", "text": s.log("output"), "call": ["one", "Bash"]},
    {"kind": "message", "role": "assistant", "text": "Done."},
]


def compact(source=None):
    return lcc.compact(source or toy_file(ROWS), output="out", preserve_recent=0, **EVERYTHING)


def assert_refused(stash, why, source=None):
    with pytest.raises(lcc.CheckError, match=why):
        compact(source)
    assert not Path("out").exists()
    assert not stash.exists()


def changing(number, **fields):
    def write(rows):
        rows[number] |= fields
        return toy_file(rows)

    return write


FAULTY_WRITERS = {
    "a message reworded": changing(0, text="Something else."),
    "a role changed": changing(0, role="system"),
    "a kind changed": changing(3, kind="attachment"),
    "a result given to another call": changing(2, call=["two", "Bash"]),
    "a tool renamed": changing(1, call=["one", "Read"]),
    "an edit left out": changing(2, text=s.log("output")),
    "the last block lost": lambda rows: toy_file(rows[:-1]),
    "a block added": lambda rows: toy_file([*rows, rows[-1]]),
    "the order changed": lambda rows: toy_file(rows[::-1]),
}


def test_a_faithful_reader_passes(monkeypatch):
    toy_reader(monkeypatch)
    rows = toy_rows(compact().content)
    assert s.is_stub(rows.pop(2)["text"])
    assert rows == [ROWS[0], ROWS[1], ROWS[3]]


@pytest.mark.parametrize("fault", FAULTY_WRITERS)
def test_an_output_that_differs_from_the_edits_is_refused(monkeypatch, stash, fault):
    toy_reader(monkeypatch, FAULTY_WRITERS[fault])
    assert_refused(stash, "is not what was meant")


def test_an_output_in_another_format_is_refused(monkeypatch, stash):
    toy_reader(monkeypatch, lambda rows: b"something else")
    assert_refused(stash, "not in the input's format")


def test_a_restore_is_checked_like_a_pass(monkeypatch):
    writers = [toy_file]
    toy_reader(monkeypatch, lambda rows: writers[-1](rows))
    small = compact().content
    writers.append(FAULTY_WRITERS["a message reworded"])
    with pytest.raises(lcc.CheckError):
        lcc.restore(small, output="whole")
    assert not Path("whole").exists()


# No input reaches the guards below while the rest of the host is right, so these break it.


def test_a_message_stays_even_if_its_protection_fails(monkeypatch, stash):
    toy_reader(monkeypatch)
    monkeypatch.setattr(protect, "_protection_by_kind", lambda block: "")
    monkeypatch.setattr(
        "lcc._pass.rank._call",
        lambda *_: lcc.plugin.Ranking([lcc.plugin.Proposal(0, "it is a candidate")]),
    )
    assert_refused(stash, "a message would change")


FAULTY_STUBS = {
    "no stub": lambda content, digest, runs: "gone",
    "another blob's id": lambda content, digest, runs: stubs.write_stub(content, "0" * 64),
    "a wrong size": lambda content, digest, runs: stubs.write_stub(content[1:-900], digest),
    "other lines": lambda content, digest, runs: stubs.with_stubs(content, digest, [(2, 30)]),
}


@pytest.mark.parametrize("fault", FAULTY_STUBS)
def test_a_stub_that_would_not_restore_is_refused(monkeypatch, stash, fault):
    monkeypatch.setattr(apply, "with_stubs", FAULTY_STUBS[fault])
    assert_refused(stash, "would not resolve", s.talk(1).messages)
