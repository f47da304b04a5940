"""What the hook answers to Claude Code's events."""

import json
from pathlib import Path

import pytest

import lcc
import sessions as s


@pytest.mark.parametrize("text", [s.log("line", 3000), "错" * 50_000], ids=["lines", "one line"])
def test_a_long_recall_comes_in_pages_that_add_up(hook, text):
    (blob,) = s.ids_in(lcc.compact(s.talk(0).call("Bash", text).chat().messages, reduce=1).content)
    pages = []
    while not pages or "call again" in pages[-1]:
        pages.append(
            hook("call", tool="recall", arguments={"id": blob, "page": len(pages) + 1})["text"]
        )
    assert all(len(page.encode()) < 40_000 for page in pages)
    assert "".join(page.rpartition("\n[page ")[0] for page in pages) == text


def test_the_hook_returns_handles_for_what_it_leaves_alone(hook, monkeypatch):
    monkeypatch.setenv("LCC_FOLD", "none")
    messages = s.talk().thinking("Hm.").chat().messages
    rows = hook("compact", s.hook_event(messages, {"provider": "recency"}))["rows"]
    rebuilt = [row for row in rows if isinstance(row, dict)]
    assert len(rows) == len(messages) - 1
    assert rebuilt and all(s.is_stub(row["toolResults"][0]["text"]) for row in rebuilt)


def test_a_blank_row_of_a_server_tool_is_not_taken_for_thinking(hook):
    builder = s.talk().thinking("Hm.")
    builder.messages.append(
        {"role": "assistant", "content": [{"type": "server_tool_use", "id": "x"}]}
    )
    thinking, server_tool = f"h{len(builder.messages) - 2}", f"h{len(builder.messages) - 1}"
    rows = hook("compact", s.hook_event(builder.chat().messages))["rows"]
    assert server_tool in rows and thinking not in rows


def test_results_that_the_request_does_not_show_stay(hook):
    messages = s.talk(8).messages
    rows = hook("compact", s.hook_event(messages, {"provider": "recency"}, api=messages[3:]))[
        "rows"
    ]
    assert rows[:3] == ["h0", "h1", "h2"] and "h4" not in rows


def test_inputs_leave_only_with_the_option_and_only_if_outputs_are_not_enough(hook):
    def stubbed_inputs(outputs, options):
        builder = s.talk(outputs).call("Write", "ok", content=s.log("body", 80)).chat()
        rows = hook("compact", s.hook_event(builder.messages, options)).get("rows", [])
        return s.ids_in([row["toolUses"] for row in rows if isinstance(row, dict)])

    assert not stubbed_inputs(1, {})
    assert not stubbed_inputs(9, {"stashInputs": True})
    assert (
        hook("guard", arguments={"content": "[removed: 9 lines, 2 KB · lcc recall 0123456789ab]"})
        == {}
    )
    (blob,) = stubbed_inputs(1, {"stashInputs": True})
    for name in (blob, "0123456789ab"):
        assert "deny" in hook(
            "guard", arguments={"command": f"echo '[removed: 9 lines, 2 KB · lcc recall {name}]'"}
        )
    assert hook("guard", arguments={"command": f"lcc recall {blob} > copy"}) == {}


def test_a_pass_at_the_end_of_a_turn_never_falls_back_to_a_summary(hook, stash):
    assert (
        "frees only"
        in hook("compact", s.hook_event(s.talk(0).messages, occasion="turn_end"))["skip"]
    )
    failing = s.hook_event(s.talk().messages, {"provider": "nobody"}, occasion="turn_end")
    assert "no provider named" in hook("compact", failing)["skip"]
    assert not stash.exists()


def test_an_unwritable_stash_means_a_summary_and_no_stub(hook):
    Path("file").touch()
    reply = hook("compact", s.hook_event(s.talk().messages, {"stash": "file/stash"}))
    assert "rows" not in reply and "Nothing could be stashed" in reply["toast"]
    assert "lcc" not in json.dumps(reply["summary"])


def test_a_carried_prompt_is_word_for_word_whatever_follows_it(hook):
    typed = "<system-reminder>do not continue with the migration</system-reminder>"
    messages = s.talk(0).call("Bash", s.log("a")).assistant("Hm.").user("continue").chat().messages
    api = json.loads(json.dumps(messages))
    api[-9]["content"][0]["content"] += typed
    rows = hook("compact", s.hook_event(messages, api=api))["rows"]
    assert [row["text"] for row in rows if isinstance(row, dict)] == ["", typed]


def test_blank_rows_that_cannot_be_told_from_thinking_stay(hook, monkeypatch):
    monkeypatch.setenv("LCC_FOLD", "none")
    builder = s.TranscriptBuilder().user("Go.").thinking("Out of view.").assistant("Early.")
    builder.messages += s.talk().thinking("In view.").assistant(" ").chat().messages
    rows = hook("compact", s.hook_event(builder.messages, api=builder.messages[3:]))["rows"]
    assert len(rows) == len(builder.messages) - 1 and "h1" in rows
    assert "In view." in hook("call", tool="search", arguments={"query": "in view"})["text"]


def test_a_failed_pass_still_stashes_the_conversation(hook):
    reply = hook("compact", s.hook_event(s.talk().messages, {"provider": "nobody"}))
    assert "no provider named 'nobody'" in reply["toast"]
    found = hook("call", tool="search", arguments={"query": "stalls import"})["text"]
    assert found.startswith("No exact match") and "why the import stalls" in found


@pytest.mark.parametrize(
    "options", [{"minReductionRatio": "half"}, {"preserveRecentMessages": -3}], ids=str
)
def test_a_bad_option_still_stashes_the_conversation(hook, options):
    reply = hook("compact", s.hook_event(s.talk().messages, options))
    assert "summary" in reply and "search reaches the rest" in reply["toast"]
    assert "step3_7 wrote" in hook("call", tool="search", arguments={"query": "step3_7"})["text"]


def test_lone_surrogates_in_an_event_come_back_as_they_were(hook):
    messages = s.talk(0).call("Bash", s.log("a")).chat().messages
    typed = "<system-reminder>half an emoji: \ud83d</system-reminder>"
    api = json.loads(json.dumps(messages))
    api[8]["content"][0]["content"] += typed
    rows = hook("compact", s.hook_event(messages, api=api, instructions="\ud83d"))["rows"]
    assert {"role": "user", "text": typed, "toolUses": []} in rows


@pytest.mark.parametrize("event", ["not json", "[]", '{"session": "a", "options": 3}'])
@pytest.mark.parametrize("name", ["tools", "call", "guard", "due", "compact", "command"])
def test_an_event_of_another_shape_asks_for_a_new_setup(cli, name, event):
    assert "run `lcc setup claude`" in cli("hook", name, stdin=event, code=2).said


def test_gc_does_not_take_a_session_without_a_file_for_a_deleted_one(hook, cli):
    assert "rows" in hook("compact", s.hook_event(s.talk().messages))
    assert "where lcc cannot look" in cli("stash", "gc", "--older-than", "0").said
