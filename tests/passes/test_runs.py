"""Exactly the lines that a provider proposes leave, in a first pass and in later ones."""

import re

import pytest

import lcc
import sessions as s
from inline_plugins import provider
from lcc.plugin import Proposal, Ranking

TEXT = s.log("row", 100)
MESSAGES = s.talk(0).call("Bash", TEXT).chat().messages


@pytest.fixture
def cut(monkeypatch):
    """Makes a pass in which the provider proposes these runs of the first candidate."""
    wanted = []

    def rank(request):
        return Ranking([Proposal(request.candidates[0].id, "why", lines) for lines in wanted])

    provider(monkeypatch, "runs", rank)

    def run(source, *runs, **options):
        wanted[:] = runs
        return lcc.compact(source, provider="runs", reduce=1, **options)

    return run


def runs_gone(result):
    """The runs that the stubs name, after checking that all else is there."""
    (output,) = s.outputs(result.messages)
    lines = TEXT.splitlines(keepends=True)
    stub = r"\[removed: [^\n]* --lines (\d+)-(\d+)\]\n"
    assert re.sub(stub, lambda m: "".join(lines[int(m[1]) - 1 : int(m[2])]), output) == TEXT
    assert lcc.restore(result.content).messages == MESSAGES
    return [(int(first), int(last)) for first, last in re.findall(stub, output)]


@pytest.mark.parametrize(
    ("proposed", "gone"),
    [
        ([(1, 20), (81, 100)], [(1, 20), (81, 100)]),
        ([(32, 50), (11, 30), (52, 70)], [(11, 30), (32, 50), (52, 70)]),
        ([(31, 50), (11, 30), (51, 70)], [(11, 70)]),
        ([(11, 40), (31, 60), (21, 25)], [(11, 60)]),
        ([(11, 30), (41, 60), (21, 50)], [(11, 60)]),
        ([(11, 30), (50, 50)], [(11, 30)]),
        ([(1, 99)], [(1, 99)]),
        ([(2, 100)], [(2, 100)]),
    ],
    ids=str,
)
def test_runs_join_only_if_they_touch(cut, proposed, gone):
    assert runs_gone(cut(MESSAGES, *proposed)) == gone


@pytest.mark.parametrize(
    ("proposed", "gone"),
    [
        ((1, 19), [(1, 19), (21, 40)]),
        ((1, 20), [(1, 40)]),
        ((22, 41), [(21, 60)]),
        ((23, 41), [(21, 40), (42, 60)]),
        ((11, 31), [(11, 50)]),
        ((5, 21), [(5, 40)]),
        ((21, 81), [(21, 100)]),
    ],
    ids=str,
)
def test_a_later_pass_names_the_lines_of_the_original(cut, stash, proposed, gone):
    first = cut(MESSAGES, (21, 40))
    assert runs_gone(cut(first.content, proposed)) == gone
    assert len(list(stash.iterdir())) == 1


@pytest.mark.parametrize("proposed", [[(1, 20), (22, 81)], [None], [(1, 81), (1, 20)]], ids=str)
def test_an_output_of_which_no_line_is_left_gets_one_stub(cut, proposed):
    result = cut(cut(MESSAGES, (21, 40)).content, *proposed)
    (output,) = s.outputs(result.messages)
    assert s.is_stub(output)
    assert lcc.recall(s.ids_in(output)[0]) == TEXT.encode()


@pytest.mark.parametrize("lines", [(0, 20), (20, 10), (90, 101), (1.0, 20), (1, 20.0)], ids=str)
def test_lines_that_a_block_does_not_have_are_the_providers_fault(cut, lines):
    with pytest.raises(lcc.PluginError, match="cannot give"):
        cut(MESSAGES, (30, 50), lines)


@pytest.mark.parametrize("kind", ["input", "image"])
def test_an_input_or_an_image_only_goes_whole(cut, kind):
    builder = s.talk(0)
    if kind == "input":
        builder.call("Write", "ok", content=TEXT)
    else:
        builder.call("screenshot", [s.IMAGE])
    with pytest.raises(lcc.PluginError, match="cannot give"):
        cut(builder.chat().messages, (1, 1), inputs=True)


@pytest.mark.parametrize(
    ("proposal", "fault"),
    [
        (Proposal(0, "why"), "protected: messages always stay"),
        (Proposal(99, "why"), "does not exist"),
    ],
)
def test_a_proposal_for_anything_but_a_candidate_stops_the_pass(
    monkeypatch, stash, proposal, fault
):
    def rank(request):
        return Ranking([Proposal(request.candidates[0].id, "why"), proposal])

    provider(monkeypatch, "odd", rank)
    with pytest.raises(lcc.PluginError, match=fault):
        lcc.compact(MESSAGES, provider="odd", reduce=1)
    assert not stash.exists()


def test_a_line_of_a_text_that_matches_keep_regex_stays_though_all_is_proposed(cut):
    text = "\n".join(s.log(f"part{number}", 12) for number in range(5))
    small = cut(text.encode(), None, keep_regex=["part2_5 ", "no such line"]).text
    assert "part2_5 " in small
    assert "part0_5 " not in small and "part4_5 " not in small
    assert lcc.restore(small.encode()).text == text


def test_a_local_provider_ranks_only_what_a_failing_one_has_not_judged(monkeypatch):
    def rank(request):
        return Ranking([Proposal(request.candidates[1].id, "judged")], degraded="it gave up")

    provider(monkeypatch, "tired", rank)
    report = lcc.compact(s.talk(3).messages, provider="tired", reduce=1).report
    reasons = [each.reason for each in report.decisions if each.kind == "output" and each.id]
    assert [reason == "judged" for reason in reasons] == [False, True, False]


def test_a_text_stays_whole_if_all_of_it_matches_keep_regex(monkeypatch):
    provider(monkeypatch, "greedy")
    text = "\n".join(s.log(f"part{number}", 12) for number in range(5))
    assert lcc.compact(text.encode(), provider="greedy", reduce=1, keep_regex=["rows"]).text == text


def test_a_stub_gives_the_size_of_its_own_run(cut):
    size = len("".join(TEXT.splitlines(keepends=True)[20:40]))
    assert f"[removed: 20 lines, {size} B · " in cut(MESSAGES, (21, 40)).text


def test_a_single_long_line_leaves_and_comes_back(cut):
    line = TEXT.replace("\n", " ")
    messages = s.talk(0).call("Bash", f"first\n{line}\nlast\n").chat().messages
    small = cut(messages, (2, 2))
    assert "--lines 2-2]" in small.text
    assert lcc.restore(small.content).messages == messages
