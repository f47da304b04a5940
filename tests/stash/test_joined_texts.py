"""Compacted texts may be joined and compacted again. Restore gives back the joined originals."""

import random

import pytest

import lcc
import sessions as s
from cut_texts import paragraphs, restored, stub_in
from sessions import EVERYTHING


def random_text(draw, name):
    shape = draw.choice(["paragraphs", "log", "long lines"])
    if shape == "paragraphs":
        parts = [s.log(f"{name}{n}", draw.randint(1, 12)) for n in range(draw.randint(1, 8))]
    elif shape == "log":
        parts = [s.log(name, draw.randint(3, 90))]
    else:
        logs = [s.log(f"{name}{n}", draw.choice([2, 80])) for n in range(draw.randint(1, 3))]
        parts = [log.replace("\n", ". ") for log in logs]
    text = "\n".join(parts).rstrip("\n") + draw.choice(["", "\n"])
    text = text.replace("\n", draw.choice(["\n", "\n", "\r\n", "\r"]))
    return draw.choice(["", "", "", "\ufeff"]) + text


def random_pass(draw, text):
    share = {"reduce": draw.choice([0.2, 0.5, 0.8, 1])}
    ceiling = {"max_tokens": draw.choice([60, 150, 400])}
    target = draw.choice([share, ceiling])
    ranking = draw.choice(["random", "recency"])
    return lcc.compact(text.encode(), provider=ranking, mode="blocks", **target).text


@pytest.mark.parametrize("seed", range(10, 60, 2))
def test_random_texts_come_back_after_they_were_joined_and_compacted_again(seed):
    draw = random.Random(seed)
    texts = [random_text(draw, f"{name}{seed}") for name in "ab"]
    joined = "".join(random_pass(draw, text) for text in texts)
    assert restored(joined) == "".join(texts)
    assert restored(random_pass(draw, joined)) == "".join(texts)


@pytest.mark.parametrize(
    ("ending", "runs"),
    [("\n", [(1, 25), (27, 64)]), ("", [(1, 63)])],
    ids=["only a blank line stayed", "its one line runs into the next text"],
)
def test_a_text_with_no_whole_line_left_is_not_taken_for_a_quotation(cut, ending, runs):
    first, second = paragraphs("a").rstrip() + ending, paragraphs("b")
    joined = cut(first, *runs) + cut(second, (14, 26))
    again = lcc.compact(joined.encode(), **EVERYTHING).text
    assert restored(again) == first + second


def test_a_text_that_left_whole_is_found_between_two_with_no_final_line_feed(cut):
    first, second, third = (paragraphs(name).rstrip() for name in "abc")
    whole = lcc.compact(second.encode(), **EVERYTHING).text
    assert restored(cut(first, (14, 26)) + whole + third) == first + second + third
    assert restored(first + whole + cut(third, (14, 26))) == first + second + third
    quoting = f"It says {whole} here.\n"
    assert restored(quoting + cut(third, (14, 26))) == quoting + third


@pytest.mark.parametrize("around", [[(3, 15)], [(16, 28)]], ids=["beside a stub", "beside text"])
def test_a_text_is_restored_beside_one_that_quotes_its_stub(cut, around):
    text = paragraphs("a")
    small = cut(text, (14, 26))
    quoting = f"{stub_in(small)}\n\n{paragraphs('b')}"
    joined = cut(quoting, *around) + small
    assert restored(joined) == quoting + text
    assert restored(lcc.compact(joined.encode(), **EVERYTHING).text) == quoting + text


def test_a_fence_in_common_does_not_make_a_quoted_stub_real(cut):
    small = cut(f"{paragraphs('a')}\n```\nmake\n```\n", (14, 26))
    quoting = f"A gap looks like this:\n\n```\n{stub_in(small)}\n```\n\n{paragraphs('b')}"
    result = lcc.restore(cut(quoting, (20, 32)).encode())
    assert result.text == quoting
    assert s.ids_in(small)[0] in result.report.notices[-1]


def test_a_line_feed_that_opens_the_next_text_is_not_taken_for_part_of_a_carriage_return(cut):
    first = paragraphs("a").replace("\n", "\r")
    assert restored(cut(first, (53, 64)) + "\nNext.\n") == first + "\nNext.\n"
