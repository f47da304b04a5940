"""How the local rankers fold, how their losses set the depth, and what they are trained on."""

import random

import pytest

import conversations as c
import inline_plugins
import lcc
import reuse_cases
import sessions as s
from conversations import Step, Use
from lcc.plugin import Piece, Proposal, Ranking, Unit, order_by_coverage

RANKERS = ("specialist", "rules")
SMALL_TALK = [Step("Noted.", then=["Go on."])] * 3


def leaving_order(pieces, units):
    return [pieces[index].block for index, _ in order_by_coverage(pieces, lambda _: 1, units)]


def test_an_output_pays_for_the_input_that_must_stay_with_it():
    pieces = [
        Piece(0, None, 10, []),
        Piece(1, None, 100, ["a", "b"]),
        Piece(2, None, 900, []),
        Piece(3, None, 100, ["c", "d", "e"]),
    ]
    assert leaving_order(pieces, [Unit((1,), (0,)), Unit((3,), (2,))]) == [2, 3, 0, 1]


def test_framing_makes_a_quote_cheaper_than_a_call():
    pieces = [Piece(0, None, 10, []), Piece(1, None, 40, ["a"]), Piece(2, None, 80, ["b"])]
    quote = Unit((), (2,))
    assert leaving_order(pieces, [Unit((1,), (0,), framing=0), quote]) == [2, 0, 1]
    assert leaving_order(pieces, [Unit((1,), (0,), framing=100), quote]) == [0, 1, 2]


@pytest.mark.parametrize("provider", RANKERS)
def test_a_write_folds_and_its_note_quotes_what_is_said_nowhere_else(provider):
    padding = "    pass\n" * 400
    content = padding + "RETRY_BACKOFF_SECONDS = pick_backoff(45)\n" + padding
    uses = [
        Use("old", "Write", {"file_path": "/app/retry.py", "content": content}, "Done."),
        Use("new", "Write", {"file_path": "/app/empty.py", "content": ""}, "Done."),
    ]
    messages = c.conversation([Step(uses=[use]) for use in uses] + SMALL_TALK)
    result = lcc.compact(messages, provider=provider, fold="calls")
    assert c.calls_in(result.messages) == ["new"]
    assert "RETRY_BACKOFF_SECONDS = pick_backoff(45)" in result.text
    assert lcc.restore(result.messages).messages == messages


@pytest.mark.parametrize("mode", ["lossless", "recoverable"])
def test_the_careful_modes_of_rules_lose_no_line_of_an_input(mode):
    uses = [Use(f"t{n}", "Bash", {"command": f"./run --job {n}"}, s.log("same")) for n in range(4)]
    messages = c.conversation([Step(uses=[use]) for use in uses] + c.work(6, 10) + SMALL_TALK)
    result = lcc.compact(messages, rules_mode=mode, fold="calls", reduce=1)
    assert result.text.count("same_3 ") == 1
    assert all(f"--job {n}" in result.text for n in range(4))
    assert "new10_3 " in result.text


@pytest.mark.parametrize("provider", RANKERS)
@pytest.mark.parametrize("place", reuse_cases.NEEDED_PLACES)
def test_the_file_that_is_being_edited_stays(provider, place):
    case = reuse_cases.file_being_edited(random.Random(place), place)
    result = lcc.compact(case.messages, provider=provider, fold="calls", reduce=0.6)
    assert result.report.target_met
    assert sum(name in result.text for name in case.needed) >= 0.75 * len(case.needed)


@pytest.mark.parametrize("provider", RANKERS)
def test_a_pass_does_not_strip_nearly_all_traffic_to_reach_half(provider):
    steps = [Step("Noted.", then=[s.log("pasted", 900)]), *c.work(30), *SMALL_TALK]
    messages = c.conversation(steps)
    usual = lcc.compact(messages, provider=provider, fold="calls").report
    urgent = lcc.compact(messages, provider=provider, fold="calls", reduce=0.51).report
    assert urgent.target_met
    assert usual.worth_it and usual.reduction < 0.48


def kept_by_a_deep_pass(monkeypatch, loss, pasted_lines=1):
    def rank(request):
        proposals = [Proposal(block.id, "in order") for block in request.candidates]
        return Ranking(proposals, losses=[loss] * len(proposals))

    name = f"losing{loss}_{pasted_lines}"
    inline_plugins.provider(monkeypatch, name, rank, folds=True)
    steps = [Step("Noted.", then=[s.log("pasted", pasted_lines)]), *c.work(120)]
    result = lcc.compact(c.conversation(steps), provider=name, deep=True)
    return len(c.calls_in(result.messages))


def test_a_deep_pass_keeps_more_when_more_would_be_lost_but_within_bounds(monkeypatch):
    of_nothing, of_much, of_all = (kept_by_a_deep_pass(monkeypatch, n) for n in (0, 10, 1000))
    assert 3 < of_nothing < of_much / 3
    assert of_much == of_all < 80


def test_what_is_worth_keeping_in_an_empty_window_is_not_in_a_full_one(monkeypatch):
    in_empty = kept_by_a_deep_pass(monkeypatch, 0.2)
    in_full = kept_by_a_deep_pass(monkeypatch, 0.2, pasted_lines=2500)
    assert in_full < 0.7 * in_empty


def test_the_most_needed_traffic_stays_even_if_the_rest_is_past_the_ceiling(monkeypatch):
    least = kept_by_a_deep_pass(monkeypatch, 0)
    assert kept_by_a_deep_pass(monkeypatch, 1000, pasted_lines=6000) == least


def test_losses_that_do_not_match_the_proposals_are_a_fault(monkeypatch):
    inline_plugins.provider(monkeypatch, "odd", lambda request: Ranking([], losses=[1]))
    with pytest.raises(lcc.PluginError, match="1 losses for 0 proposals"):
        lcc.compact(s.talk().messages, provider="odd")


def size_at_first_pass(lines):
    window = lcc.Window(167_000, provider="recency")
    messages = [c.OPENING]
    number = 0
    while not window.report:
        number += 1
        use = Use(f"t{number}", "Bash", {"command": "./run"}, s.log(f"run{number}", lines))
        messages = window.fit(messages + c.anthropic(Step(uses=[use])))
    return window.report.tokens_before


def test_many_small_steps_bring_a_pass_forward():
    assert size_at_first_pass(lines=30) < 0.7 * size_at_first_pass(lines=600)


def test_training_sees_contexts_that_earlier_passes_have_thinned(cli, monkeypatch):
    seen = []

    def lcc_train_model(cases):
        seen.extend(cases)
        return b"a model"

    hooks = {"lcc_train_model": lcc_train_model, "lcc_rank_blocks": lambda: None}
    inline_plugins.plug(monkeypatch, ["providers"], "pupil", hooks)
    for number in range(2):
        steps = c.work(40, start=99 * number, lines=120)
        steps.append(Step(f"I changed read{99 * number + 3}_7 and read3_8."))
        s.write(s.claude(c.conversation(steps)), f"logs/{number}.jsonl")
    cli("train", "logs", "--provider", "pupil", "-o", "mine.bin")

    first, last = seen[0], seen[-1]
    assert not any(block.folded for block in first.request.transcript.blocks)
    assert any(block.folded for block in last.request.transcript.blocks)
    assert last.request.units
    assert set(last.values) == {"read102_7"}
