"""What each protection covers, at its edges, and what a provider is shown."""

import pytest

import lcc
import sessions as s
from inline_plugins import provider, toy_file, toy_reader, toy_rows
from sessions import EVERYTHING

LONG = s.log("long")


def stubs_among(builder, **options):
    messages = lcc.compact(builder.messages, **EVERYTHING, **options).messages
    return [s.is_stub(output) for output in s.outputs(messages)]


@pytest.mark.parametrize(
    "row",
    [
        {"kind": "message", "role": "user"},
        {"kind": "message", "role": "assistant"},
        {"kind": "message", "role": "system"},
        {"kind": "attachment", "role": "user"},
        {"kind": "opaque", "role": "user"},
        {"kind": "reasoning", "role": "assistant"},
        {"kind": "thinking", "role": "assistant", "token_limit": 0},
        {"kind": "output", "role": "user", "token_limit": 0},
        {"kind": "output", "role": "user", "held": "the format says so"},
    ],
    ids=str,
)
def test_a_block_that_may_not_leave_is_no_candidate_and_stays(monkeypatch, row):
    toy_reader(monkeypatch)
    requests = provider(monkeypatch, "greedy")
    rows = [
        row | {"text": LONG},
        {"kind": "output", "role": "user", "text": s.log("other")},
        {"kind": "message", "role": "assistant", "text": "Done."},
    ]
    result = lcc.compact(toy_file(rows), provider="greedy", reduce=1, preserve_recent=0)
    assert [block.id for block in requests[0].candidates] == [1]
    assert toy_rows(result.content)[0] == rows[0]


def test_the_goal_is_the_users_last_three_prompts_unless_one_is_given(monkeypatch):
    requests = provider(monkeypatch, "curious")
    builder = s.talk(1)
    for prompt in ("One.", "Two.", "Three.", "Four."):
        builder.user(prompt).call("Bash", "a secret").assistant("Noted.")
    lcc.compact(builder.messages, provider="curious")
    lcc.compact(builder.messages, provider="curious", goal="Mine.")
    assert [request.goal for request in requests] == ["Two.\nThree.\nFour.", "Mine."]


def test_results_that_the_model_has_not_seen_stay_with_no_recent_parts():
    builder = s.TranscriptBuilder().user("Go.").call("Bash", LONG).call("Bash", s.log("unseen"))
    assert stubs_among(builder.user("And then?"), preserve_recent=0) == [True, False]


@pytest.mark.parametrize(("later_calls", "leaves"), [(9, False), (10, True)])
def test_a_recall_stays_for_ten_calls(later_calls, leaves):
    builder = s.talk(0).call("mcp__lcc__recall", LONG, id="a4685c71f6e6")
    for _ in range(later_calls):
        builder.call("Bash", "ok")
    assert stubs_among(builder.chat())[0] == leaves


def test_the_newest_body_of_each_skill_stays():
    builder = s.talk(0)
    for name in ("a", "b", "a"):
        builder.call("Bash", LONG, command=f"cat skills/{name}/SKILL.md")
    assert stubs_among(builder.chat()) == [True, False, False]


def test_keep_tool_ignores_case_and_protects_no_other_tool():
    builder = s.talk(0).call("WebFetch", LONG).call("Bash", LONG).chat()
    assert stubs_among(builder, keep_tool=["none", "webF*"]) == [False, True]


@pytest.mark.parametrize(("size", "leaves"), [(399, False), (400, True)])
def test_a_small_input_stays_even_with_inputs(size, leaves):
    messages = s.talk(0).call("Write", "ok", content=LONG[:size]).chat().messages
    assert (lcc.compact(messages, inputs=True, **EVERYTHING).messages != messages) == leaves
