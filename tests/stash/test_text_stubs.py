"""In a plain text, restore puts back what a pass took, and touches nothing that only looks so."""

import pytest

import lcc
import sessions as s
from cut_texts import paragraphs, restored, stub_in
from sessions import EVERYTHING
from stash_state import ledger_in, put


def test_a_stub_that_opens_a_file_is_restored_after_one_with_no_final_line_feed(cut):
    text = paragraphs("a")
    assert restored("A note." + cut(text, (1, 13))) == "A note." + text
    whole = lcc.compact(text.encode(), **EVERYTHING).text
    assert restored(f"A note.{whole}") == "A note." + text


@pytest.mark.parametrize("line", ["It says {} here.\n", "It ends in {}\n"])
def test_a_stub_within_a_sentence_stays_and_is_named(cut, line):
    text = paragraphs("a")
    small = cut(text, (14, 26))
    prose = line.format(stub_in(small))
    result = lcc.restore((prose + small).encode())
    assert result.text == prose + text
    assert "seem to be quoted" in result.report.notices[-1]


def test_the_first_stub_of_a_file_stays_within_a_sentence(cut):
    prose = f"It says {stub_in(cut(paragraphs('a'), (1, 13)))} here.\n"
    assert restored(prose) == prose


def test_a_stub_whose_lines_were_edited_stays_and_the_next_is_restored(cut):
    text = paragraphs("a")
    stub = stub_in(cut(text, (14, 26)))
    edited = stub.replace("--lines 14-", "--lines 15-")
    lines = "".join(text.splitlines(keepends=True)[13:26])
    assert restored(f"{edited}{stub}\n") == edited + lines


def test_a_stub_that_no_pass_would_write_is_plain_text(cut):
    text = paragraphs("a")
    examples = (
        "[removed: 1 line, 9 B · lcc recall 0123456789ab]\n"
        "[removed: image/png, 2.0 KB · lcc recall ba9876543210]\n"
    )
    assert restored(examples + cut(text, (14, 26))) == examples + text


def test_a_lost_stub_does_not_hide_the_next_on_its_line(stash):
    lost = lcc.compact(paragraphs("a").encode(), **EVERYTHING).text
    next(stash.iterdir()).unlink()
    kept = lcc.compact(paragraphs("b").encode(), **EVERYTHING).text
    with pytest.raises(lcc.RecallError) as raised:
        restored(lost + kept)
    assert raised.value.result.text == lost + paragraphs("b")


@pytest.mark.parametrize("ledger", ["kept", "lost"])
def test_a_text_whose_blob_is_lost_is_not_reported_as_restored(cut, home, stash, ledger):
    small = cut(paragraphs("a"), (14, 26))
    next(stash.iterdir()).unlink()
    if ledger == "lost":
        ledger_in(home).unlink()
    with pytest.raises(lcc.RecallError, match=s.ids_in(small)[0]):
        restored(small)


def test_a_text_with_a_dead_stub_is_protected(cut, stash):
    small = cut(paragraphs("a"), (14, 26))
    next(stash.iterdir()).unlink()
    assert lcc.compact(small.encode(), **EVERYTHING).text == small


def test_a_stub_that_a_text_quoted_before_its_pass_is_still_quoted_after_a_restore(cut):
    inner = stub_in(cut(paragraphs("inner"), (14, 26)))
    quoting = f"{inner}\n\n{paragraphs('a')}"
    other = paragraphs("b")
    assert restored(cut(quoting, (29, 41)) + cut(other, (14, 26))) == quoting + other


def test_the_stub_of_a_tool_call_stays_where_it_was_pasted_into_a_text(cut):
    (pasted,) = s.outputs(lcc.compact(s.talk(1).messages, **EVERYTHING).messages)
    text = paragraphs("a")
    assert restored(f"{pasted}\n{cut(text, (14, 26))}") == f"{pasted}\n{text}"


def test_an_edited_text_comes_back_with_its_edit_after_a_second_pass(cut):
    text = paragraphs("a")
    edited = "A new title\n\n" + cut(text, (14, 26))
    smaller = cut(edited, (30, 42))
    assert "a0_11 " in smaller and "a2_0 " in smaller and "a1_0 " not in smaller
    assert restored(smaller) == "A new title\n\n" + text


def test_the_lines_around_a_stub_of_the_original_tool_survive_a_restore(stash):
    text = paragraphs("a")
    theirs = f"[removed: 700 tokens · lcc recall {put(stash, text.encode())[:12]}]"
    assert restored(f"Before.\n{theirs}\nAfter.\n") == f"Before.\n{text}After.\n"
