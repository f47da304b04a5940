"""What folds in a hook's rows, what happens to the text attached to them, and when."""

import json
import re
import subprocess
import sys

import pytest

import lcc
import sessions as s
from hook_replies import applied
from lcc.testing import TranscriptBuilder

EVERYTHING = {"provider": "recency", "keepShare": 0}
TYPED = "The user sent a new message while you were working:\n<task-notification> is odd"


def reminder(text):
    return f"<system-reminder>\n{text}\n</system-reminder>"


def event_with(messages, attached, options=EVERYTHING, **more):
    """An event whose view has more texts than its rows, after the messages of these indices."""
    api = json.loads(json.dumps(messages))
    for index, texts in attached.items():
        api[index]["content"] += [{"type": "text", "text": text} for text in texts]
    return s.hook_event(messages, options, api=api, **{"trigger": "auto"} | more)


def new_texts(reply):
    return [row["text"] for row in reply["rows"] if isinstance(row, dict) and row["text"]]


def handles(reply):
    return {row for row in reply["rows"] if isinstance(row, str)}


def sizes(reply):
    before, left = re.search(r"about ([\d,]+) → ([\d,]+)", reply["toast"]).groups()
    return int(before.replace(",", "")), int(left.replace(",", ""))


def test_a_call_folds_with_its_passing_reminders_and_the_rest_is_carried(hook):
    attached = {
        2: [reminder("<total_tokens>900 tokens left</total_tokens>"), reminder("Be brief.")],
        4: [reminder("The task tools haven't been used recently. #1 is open"), reminder(TYPED)],
        6: [reminder("The task tools haven't been used recently. #1 is done")],
        8: [reminder("Be brief."), reminder(TYPED)],
    }
    reply = hook("compact", event_with(s.talk().messages, attached))
    *carried, note = new_texts(reply)
    assert carried == [reminder(TYPED), *attached[6], *attached[8]]
    assert note.startswith("[lcc stashed") and not {"h1", "h2", "h7", "h8"} & handles(reply)
    listing = hook("call", tool="recall", arguments={"id": s.ids_in(note)[0]})["text"]
    assert "900 tokens left" in listing and "#1 is open" in listing and "./run 0" in listing
    assert "step2_7 wrote" in hook("call", tool="search", arguments={"query": "step2_7"})["text"]


def test_a_note_after_the_first_prompt_is_rewritten_and_the_prompt_keeps_its_row(hook):
    attached = {0: [reminder("Codebase and user instructions: use tabs.")]}
    builder = TranscriptBuilder().user("Go.")
    for name in "abc":
        for step in range(8):
            builder.call("Bash", s.log(f"{name}{step}"))
        reply = hook("compact", event_with(builder.messages, attached))
        builder.messages[:] = applied(reply, builder.messages)
    (note,) = new_texts(reply)
    assert reply["rows"][0] == "h0" and "21 tool calls" in note
    assert json.dumps(builder.messages).count("[lcc stashed") == 1


@pytest.mark.parametrize(
    ("lines", "other", "leaves"),
    [(900, "# Environment", True), (30, "# Environment", False), (900, "SessionStart:x", False)],
)
def test_a_file_leaves_the_first_prompt_only_if_that_pays(hook, lines, other, leaves):
    file = reminder(f"Result of calling the Read tool:\n{s.log('spec', lines)}")
    attached = {0: [file, reminder(f"{other}\n{s.log('rule', 100)}")]}
    reply = hook("compact", event_with(s.talk().messages, attached))
    assert ("h0" not in reply["rows"]) == (attached[0][1] in new_texts(reply)) == leaves
    assert file not in new_texts(reply)


def test_a_prompt_that_a_fold_of_the_file_left_on_its_note_is_not_lost(hook, home):
    builder = s.talk()
    builder.messages[:] = applied(
        hook("compact", event_with(builder.messages, {})), builder.messages
    )
    record = builder.messages[1] | {"origin": {"kind": "plugin", "name": "lcc"}}
    path = home / f".claude/projects/p/{s.SESSION}.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(record, separators=(",", ":")))
    builder.call("Bash", s.log("later")).chat()
    reply = hook("compact", event_with(builder.messages, {1: [reminder(TYPED)]}))
    assert "h1" not in reply["rows"] and reminder(TYPED) in new_texts(reply)


def test_messages_fold_only_where_they_would_leave_no_room(hook):
    builder = TranscriptBuilder().user("The first prompt.")
    for step in range(45):
        builder.assistant(s.log(f"answer{step}")).user(f"Prompt {step}.")
    assert "skip" in hook("compact", s.hook_event(builder.messages, limit=167_000))
    reply = hook("compact", event_with(builder.messages, {}, limit=45_000))
    assert "summary" not in reply and "h1" not in reply["rows"]
    assert {f"h{index}" for index in range(0, 91, 2)} <= handles(reply)


def test_the_hooks_own_reader_puts_back_what_it_folded():
    builder = s.talk(2).thinking("Hm.").call("Read", [s.IMAGE]).call("Read", s.log("a")).chat()
    builder.messages[5]["content"][0]["signature"] = "sealed"
    attached = {2: [reminder("<total_tokens>900 tokens left</total_tokens>")]}
    fields = event_with(builder.messages, attached, model="claude-haiku-4-5")
    event = b'{"lcc_hook":1,' + fields[1:]
    small = lcc.compact(event, **s.EVERYTHING).content
    whole = lcc.restore(small).content
    for text in (b"step0_7 wrote", b"900 tokens left", b'"signature"', b'"image"'):
        assert text in whole and text not in small


def test_the_hook_refuses_a_call_that_passes_on_a_note(hook):
    imitated = "[lcc stashed your 2 tool calls · lcc recall 0123456789ab]"
    assert hook("guard", arguments={"content": imitated}) == {}
    (note,) = new_texts(hook("compact", event_with(s.talk().messages, {})))
    for text in (note, imitated):
        assert "deny" in hook("guard", arguments={"edits": [{"new_string": text}]})
    assert hook("guard", arguments={"prompt": f"Look up this: {note}"}) == {}


def test_a_larger_share_keeps_more(hook):
    def left(share):
        options = {"provider": "recency", "keepShare": share}
        return sizes(hook("compact", event_with(s.talk(40).messages, {}, options)))[1]

    assert left(0.1) + 5000 < left(0.5)


def test_two_counts_tell_the_system_prompt_from_the_conversation(hook, home):
    messages = s.talk(30).messages

    def left(first_count):
        records = s.claude(messages[:2])
        records[1]["message"]["usage"] = {"input_tokens": first_count}
        s.write(records, home / f".claude/projects/p/{s.SESSION}.jsonl")
        return sizes(hook("compact", event_with(messages, {}, tokens=60_000)))[1]

    assert 10_000 < left(10_000) < 15_000 and 35_000 < left(35_000) < 40_000


def test_a_summary_takes_the_oldest_rows_and_gives_back_the_prompts(hook):
    builder = TranscriptBuilder().user("First.").call("CronCreate", s.log("job"))
    builder.assistant("Yes.").user(s.log("pasted", 2000))
    for step in range(12):
        builder.thinking("Hm.").call("CronCreate", s.log(f"job{step}"))
    attached = {2: [reminder(TYPED)]}
    reply = hook("compact", event_with(builder.messages, attached, limit=9000))
    oldest = reply["summary"]["oldest"]
    note, *newest = reply["summary"]["newest"]
    assert "cannot make room" in reply["toast"] and "but for 1 that did not fit" in note["text"]
    assert [row["text"] for row in reply["summary"]["prompts"]] == ["First.", reminder(TYPED)]
    assert oldest == [f"h{index}" for index in range(len(oldest))] and len(oldest) % 3 == 2
    assert newest and newest == [f"h{n}" for n in range(len(oldest), 41) if n % 3 != 2]


@pytest.fixture
def is_due(hook):
    def ask(tokens, occasion="turn_end", limit=167_000, **options):
        fields = {"tokens": tokens, "limit": limit, "fixed": 15_000, "occasion": occasion}
        return hook("due", options=options, **fields).get("compact", False)

    return ask


@pytest.mark.parametrize(
    ("occasion", "limit", "options", "too_small", "large_enough"),
    [
        ("turn_end", 167_000, {}, 60_000, 165_000),
        ("turn_end", 167_000, {"turnEndTokens": 50_000}, 49_999, 50_000),
        ("mid_turn", 967_000, {}, 100_000, 400_000),
        ("mid_turn", 167_000, {"turnEndTokens": 50_000}, 60_000, 170_000),
        ("cold_cache", 167_000, {}, 25_000, 70_000),
    ],
)
def test_a_pass_is_due_once_and_again_only_after_growth(
    is_due, occasion, limit, options, too_small, large_enough
):
    tries = (too_small, large_enough, large_enough + 1000, large_enough * 2)
    answers = [is_due(size, occasion, limit, **options) for size in tries]
    assert answers == [False, True, False, True]


def test_many_small_steps_bring_a_pass_forward(hook):
    def is_due(requests):
        size = {"tokens": 110_000, "limit": 167_000, "fixed": 15_000, "occasion": "mid_turn"}
        return "compact" in hook("due", requests=requests, **size)

    assert not is_due(10) and is_due(300)


def test_what_a_pass_left_decides_when_the_next_is_due(hook, is_due):
    size = {"tokens": 160_000, "limit": 167_000, "occasion": "turn_end"}
    assert is_due(160_000)
    assert "skip" in hook("compact", s.hook_event(s.talk(0).messages, **size))
    assert "rows" in hook("compact", event_with(s.talk().messages, {}, agent="a7"))
    assert not is_due(166_000) and not is_due(166_000, "cold_cache")
    assert "rows" in hook("compact", s.hook_event(s.talk(40, 200).messages, **size))
    assert is_due(160_000)


def test_asking_whether_a_pass_is_due_loads_no_pass():
    program = (
        "import atexit, sys; from lcc._cli import main; "
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main(['hook', 'due'])"
    )
    event = json.dumps({"session": s.SESSION, "tokens": 160_000, "occasion": "turn_end"})
    done = subprocess.run(
        [sys.executable, "-c", program], input=event, capture_output=True, text=True, check=True
    )
    assert json.loads(done.stdout)["compact"]
    assert not {"lcc._pass.plan", "lcc._core.model"} & set(done.stderr.split())
