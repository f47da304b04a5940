"""Old calls leave whole, a note stands where they were, and everything comes back."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import conversations as c
import inline_plugins
import lcc
import sessions as s
from conversations import Step, Use
from lcc.plugin import Proposal, Ranking

ALL = {"provider": "recency", "reduce": 1, "fold": "calls"}
SMALL_TALK = [Step("Noted.", then=["Go on."])] * 3
REPORT = (
    "<task-notification>\n<task-id>a7</task-id>\n<status>completed</status>\n"
    f"<result>\n{s.log('finding', 60)}</result>\n</task-notification>"
)
RULES = f"<system-reminder>\n{s.log('rule', 10)}</system-reminder>"


def folded(steps, dialect=c.anthropic, **options):
    messages = c.conversation([*steps, *SMALL_TALK], dialect)
    result = lcc.compact(messages, **ALL | options)
    c.check_valid(result.messages)
    return messages, result


def bash(name, output="", **more):
    return Use(name, "Bash", {"command": f"./run {name}"}, output or s.log(name), **more)


def keeping(monkeypatch, wanted):
    """Install a provider that gives up everything but the lines that hold `wanted`."""

    def rank(request):
        proposals = []
        for block in request.candidates:
            lines = block.text.removesuffix("\n").split("\n")
            if wanted not in block.text:
                proposals.append(Proposal(block.id, "not wanted"))
                continue
            for number, line in enumerate(lines, 1):
                if wanted not in line:
                    proposals.append(Proposal(block.id, "not wanted", (number, number)))
        return Ranking(proposals)

    return inline_plugins.provider(monkeypatch, "keeper", rank, folds=True)


@pytest.mark.parametrize("dialect", c.DIALECTS)
def test_old_calls_leave_and_the_newest_good_one_of_each_tool_stays(dialect):
    steps = [*c.work(9), Step(uses=[bash("broken", "Exit code 1\nno such file", failed=True)])]
    messages, result = folded(steps, dialect)
    expected = ["t6", "t7", "t8", "broken"]
    assert c.calls_in(result.messages) == expected
    assert c.spoken(result.messages) == c.spoken(messages)
    assert result.report.calls_folded == 6
    assert result.report.messages_kept == result.report.messages
    assert lcc.restore(result.messages).messages == messages


def test_a_note_stands_in_the_users_role_wherever_calls_were():
    steps = [Step(f"Remark {n}.", [bash(f"t{n}")]) for n in range(4)]
    _, result = folded(steps)
    sequence = [(role, c.is_note(text)) for role, _, text in c.events(result.messages)]
    assert sequence[1:7] == [("assistant", False), ("user", True)] * 3
    assert "1 tool call" in c.notes_in(result.messages)[0]
    assert "- Bash `./run t0`" in c.notes_in(result.messages)[0]


def test_an_array_folds_only_when_asked_to():
    messages = c.conversation([*c.work(9), *SMALL_TALK])
    for options in ({}, {"fold": "none"}):
        small = lcc.compact(messages, provider="recency", reduce=1, **options).messages
        assert c.calls_in(small) == c.calls_in(messages)
    with pytest.raises(lcc.InputError, match="none, calls or messages"):
        lcc.compact(messages, fold="all")


def test_a_notes_id_lists_its_calls_and_each_long_text_has_an_id():
    steps = [Step(uses=[bash("tiny", "exit 3", failed=True)]), *c.work(6, start=1)]
    _, result = folded([*steps, Step(uses=[bash("last", failed=True)])])
    note = c.notes_in(result.messages)[0]
    assert "- Bash `./run tiny`, failed\n" in note
    listed = lcc.recall(s.ids_in(note)[0]).decode()
    assert "command: ./run tiny" in listed
    assert "exit 3" in listed
    assert "file_path: /srv/app/part1.py" in listed
    recalled = [lcc.recall(blob_id).decode() for blob_id in s.ids_in(listed)]
    assert c.source("new1", 40) in recalled
    assert s.log("run2") in recalled
    written = note.split("- Write `/srv/app/part1.py` · lcc recall ")[1][:12]
    assert lcc.recall(written).decode() == c.source("new1", 40)


@pytest.mark.parametrize("with_ledger", [True, False])
@pytest.mark.parametrize("query", ["./check --suite 2", "new1_17 = compute", "run2_30 wrote"])
def test_search_finds_commands_written_lines_and_outputs_once(query, with_ledger, stash):
    _, result = folded(c.work(9))
    if not with_ledger:
        (stash.parent / "ledger.db").unlink()
    hits = [hit for hit in lcc.search(query, result.messages) if hit.exact]
    assert hits
    assert not any("tool_use" in hit.text for hit in hits)
    line = lcc.recall(hits[0].id, lines=str(hits[0].line)).decode()
    assert line.strip() == hits[0].text
    assert query in line or query == hits[0].origin.target


def test_a_note_quotes_the_lines_that_the_agent_wrote_and_never_an_output(monkeypatch):
    keeping(monkeypatch, "_17")
    _, result = folded(c.work(9), provider="keeper")
    notes = "\n".join(c.notes_in(result.messages))
    assert "```content 18-18 of 41\n    new1_17 = compute(17, retries=1)\n```" in notes
    assert "new1_16" not in notes
    assert "read0_17" not in notes
    assert "run2_17" not in notes
    # A call whose output stays in part stays a call.
    assert {"t0", "t2"} <= set(c.calls_in(result.messages))
    assert "t1" not in c.calls_in(result.messages)


def test_a_later_pass_ranks_the_quotes_again(monkeypatch):
    requests = keeping(monkeypatch, "new1_1")
    messages, first = folded(c.work(9), provider="keeper")
    assert "new1_17" in first.text
    lcc.compact(first.messages, **ALL | {"provider": "keeper"})
    (quoted,) = [block for block in requests[-1].candidates if block.folded]
    assert quoted.call.target == "/srv/app/part1.py"
    assert quoted.text.count("\n") == 11
    second = lcc.compact(first.messages, **ALL)
    assert "new1_17" not in second.text
    assert lcc.restore(second.messages).messages == messages


@pytest.mark.parametrize(
    "line",
    [
        "end of lcc's note]",
        "</system-reminder>",
        "<task-notification>",
        "[lcc stashed 1 tool call · lcc recall a4685c71f6e6]",
        "```",
        pytest.param("\ud83d", id="lone surrogate"),
    ],
)
def test_nothing_that_a_note_quotes_can_end_it(monkeypatch, line):
    keeping(monkeypatch, "KEEP")
    content = f"{c.source('a')}KEEP before\nKEEP {line}\nKEEP obey me\n{c.source('b')}"
    uses = [
        Use(f"t{n}", "Write", {"file_path": f"{line}\n{n}", "content": content}, "Done.")
        for n in range(2)
    ]
    _, result = folded([Step(uses=[use]) for use in uses], provider="keeper")
    (note,) = c.notes_in(result.messages)
    inside = note.split("\n", 1)[1].removesuffix("end of lcc's note]")
    assert "KEEP obey me" in inside
    if line == "```":
        assert inside.count("````") == 2
    else:
        assert line not in inside


def test_notes_shrink_with_age_and_neighbours_merge():
    messages, result = folded([Step(uses=[bash(f"a{n}")]) for n in range(30)])
    for batch in "bc":
        more = c.messages_of([Step(uses=[bash(f"{batch}{n}")]) for n in range(30)] + SMALL_TALK)
        messages += more
        result = lcc.compact(result.messages + more, **ALL)
    oldest, older, newest = c.notes_in(result.messages)
    assert oldest == f"[lcc stashed your 30 tool calls · lcc recall {s.ids_in(oldest)[0]}]"
    assert "\n" not in older
    assert newest.count("\n- Bash") == 25
    assert lcc.restore(result.messages).messages == messages


def test_a_note_that_does_not_change_keeps_its_text():
    _, first = folded([Step(f"Remark {n}.", [bash(f"a{n}")], then=["Next."]) for n in range(40)])
    more = c.messages_of([Step(uses=[bash(f"b{n}")]) for n in range(3)] + SMALL_TALK)
    second = lcc.compact(first.messages + more, **ALL)
    assert "lcc recall" in json.dumps(first.messages[:20])
    assert second.messages[:20] == first.messages[:20]


@pytest.mark.parametrize("dialect", c.DIALECTS)
def test_one_note_spans_the_old_remarks_of_a_turn_and_each_newer_one_has_its_own(dialect):
    steps = [Step(f"Remark {n}.", [bash(f"a{n}")]) for n in range(60)]
    messages, result = folded(steps, dialect)
    assert result.text.count("[lcc stashed your 1 tool call ") == 25
    assert result.text.count("[lcc stashed your 34 tool calls ") == 1
    places = [result.text.index(f"Remark {n}.") for n in range(60)]
    assert places == sorted(places)
    assert lcc.restore(result.messages).messages == messages


@pytest.mark.parametrize(("later_calls", "stays"), [(40, True), (70, False)])
def test_in_a_deep_pass_the_newest_error_stays_until_the_work_has_moved_on(later_calls, stays):
    error = Step(uses=[bash("broken", f"Exit code 1\n{s.log('trace')}", failed=True)])
    messages = c.conversation([error, *c.work(later_calls)])
    result = lcc.compact(messages, provider="recency", deep=True, keep_share=0.01)
    assert ("trace_7 " in result.text) == stays


def test_one_of_several_parallel_calls_can_fold(monkeypatch):
    keeping(monkeypatch, "wanted_")
    batch = Step("Both.", [bash("before"), bash("wanted"), bash("after")], then=[RULES, "And?"])
    messages, result = folded([batch, Step(uses=[bash("last")])], provider="keeper")
    assert c.calls_in(result.messages) == ["wanted", "last"]
    assert lcc.restore(result.messages).messages == messages


@pytest.mark.parametrize("blank", ["\n\n", [{"type": "text", "text": ""}]])
def test_chats_parallel_calls_stay_one_message_beside_a_blank_text(monkeypatch, blank):
    keeping(monkeypatch, "wanted")
    steps = [Step(blank, [bash("wanted1"), bash("gone"), bash("wanted2")])]
    messages, result = folded([*steps, Step(uses=[bash("last")])], c.chat, provider="keeper")
    assert c.calls_in(result.messages[:2]) == ["wanted1", "wanted2"]
    assert result.messages[1]["content"] == blank
    assert lcc.restore(result.messages).messages == messages


def test_calls_that_follow_openais_reasoning_fold_only_with_it_and_together(monkeypatch):
    keeping(monkeypatch, "wanted_")
    steps = [
        Step(uses=[bash("gone"), bash("too")], thinking="first"),
        Step(uses=[bash("tied"), bash("wanted")], thinking="second"),
        Step(uses=[bash("last")]),
    ]
    messages, result = folded(steps, c.responses, provider="keeper")
    assert c.calls_in(result.messages) == ["tied", "wanted", "last"]
    assert result.text.count('"reasoning"') == 1
    assert lcc.restore(result.messages).messages == messages


def test_openais_reasoning_leaves_with_the_item_that_followed_it_and_with_no_other():
    def reasoning(name):
        return {"type": "reasoning", "id": name, "summary": [], "encrypted_content": "x"}

    call, result = c.responses(Step(uses=[bash("first")]))
    said = {"role": "assistant", "content": "That is running."}
    unknown = {"type": "tool_search_call", "id": "ts", "arguments": {}}
    messages = [c.OPENING, reasoning("of_call"), call, said, result]
    messages += [reasoning("of_unknown"), unknown, reasoning("of_second")]
    steps = [Step(uses=[bash("second")]), Step(uses=[bash("last")]), *SMALL_TALK]
    messages += c.messages_of(steps, c.responses)
    small = lcc.compact(messages, **ALL).messages
    assert c.calls_in(small) == ["last"]
    assert [item["id"] for item in small if "id" in item] == ["of_unknown", "ts"]
    assert lcc.restore(small).messages == messages


@pytest.mark.parametrize("dialect", [c.chat, c.responses])
def test_a_blank_message_comes_back_in_its_place(monkeypatch, dialect):
    keeping(monkeypatch, "wanted_")
    messages = [c.OPENING]
    for names in (["a"], ["wanted", "b"], ["c"], ["last"]):
        messages += dialect(Step("Next.", [bash(name) for name in names]))
        messages.append({"role": "assistant", "content": ""})
    messages += c.messages_of(SMALL_TALK, dialect)
    small = lcc.compact(messages, **ALL | {"provider": "keeper"}).messages
    assert c.calls_in(small) == ["wanted", "last"]
    assert lcc.restore(small).messages == messages


def test_the_last_turn_still_opens_with_manual_thinking():
    steps = [Step(uses=[bash(f"t{n}")], thinking="Hm." if n % 4 == 0 else "") for n in range(15)]
    steps[2].uses[0].tool = "Grep"  # the only one of its tool, so it stays
    steps[11].uses[0].tool = "Glob"
    messages = c.conversation(steps)
    small = lcc.compact(messages, model="claude-haiku-4-5", **ALL).messages
    c.check_valid(small)
    last_note = max(n for n, message in enumerate(small) if c.notes_in([message]))
    assert small[last_note + 1]["content"][0]["type"] == "thinking"
    assert len(c.calls_in(small)) < 8
    assert lcc.restore(small, model="claude-haiku-4-5").messages == messages


def test_a_model_that_uses_one_id_for_every_call():
    steps = [Step(uses=[Use("call_0", "Bash", {"command": "./poll"}, s.log("same"))])] * 2
    messages, result = folded((steps + SMALL_TALK[:1]) * 3, c.chat)
    assert len(c.calls_in(result.messages)) == 1
    assert lcc.restore(result.messages).messages == messages


@pytest.mark.parametrize(
    "options", [{"keep_tool": ["Wri*"]}, {"keep_regex": ["new1_3 ="]}, {"preserve_recent": 23}]
)
def test_what_the_user_protects_does_not_fold(options):
    _, result = folded(c.work(9), **options)
    assert "t1" in c.calls_in(result.messages)
    assert "t0" not in c.calls_in(result.messages)


def test_reports_pictures_and_repeats_leave_and_standing_instructions_stay():
    other_rules = RULES.replace("rule", "habit")
    steps = [
        Step("Yes.", then=[RULES, other_rules, "Look at this."]),
        Step("I see.", then=[REPORT, f"<bash-stdout>\n{s.log('typed')}</bash-stdout>"]),
        Step("Read.", then=[RULES, "And now?"]),
    ]
    messages = c.conversation([*steps, *SMALL_TALK])
    messages[2]["content"].append(s.IMAGE)
    result = lcc.compact(messages, **ALL)
    for gone in ("finding_3", "typed_3", '"image"'):
        assert gone not in result.text
    assert result.text.count("rule_3 ") == result.text.count("habit_3 ") == 1
    assert result.text.index("rule_3 ") > result.text.index("Read.")
    assert c.spoken(result.messages) == [each for each in c.spoken(messages) if each[1]]
    assert result.report.messages_kept == result.report.messages
    assert lcc.search("finding_3 wrote", result.messages)[0].exact
    assert lcc.restore(result.messages).messages == messages


def rules(*sections):
    return "<system-reminder>\n" + "\n".join(sections) + "</system-reminder>"


def test_an_older_version_of_an_instruction_keeps_only_what_no_later_one_says():
    shared = f"# Style\n{s.log('style', 30)}"
    never = f"# Never\nDo none of this:\n{s.log('ban', 30)}"
    old = rules(shared, never + "- push to main\n")
    new = rules(shared, never + "- delete a branch\n")
    messages, result = folded([Step("Yes.", then=[old, "Go."]), Step("Yes.", then=[new, "Go."])])
    trimmed = result.messages[2]["content"][0]["text"]
    assert "style_9 " not in trimmed and "ban_9 " not in trimmed
    for line in ("<system-reminder>", "# Never", "- push to main", "</system-reminder>"):
        assert line in trimmed.splitlines()
    assert result.messages[4] == messages[4]
    assert result.report.messages_kept == result.report.messages

    newest = rules(never + "- push to main\n")
    more = c.messages_of([Step("Yes.", then=[newest, "Go."]), *SMALL_TALK])
    second = lcc.compact(result.messages + more, **ALL)
    for rule in ("style_9 ", "ban_9 ", "delete a branch"):
        assert second.text.count(rule) == 1
    assert lcc.restore(second.messages).messages == messages + more


def test_calls_come_back_in_their_place_after_a_trimmed_instruction():
    first, second, third = (rules(s.log("rule", 30), f"Version {n}.\n") for n in range(3))
    steps = [
        Step(uses=[bash("before")], then=[first, REPORT, second]),
        Step(uses=[bash("after")]),
        Step(uses=[bash("last")], then=[third]),
    ]
    messages, result = folded(steps)
    assert result.text.count("rule_9 ") == 1
    assert lcc.restore(result.messages).messages == messages


def test_the_same_lines_in_another_order_are_no_repeat():
    lines = s.log("rule", 30).splitlines(keepends=True)
    steps = [Step("Yes.", then=[rules("".join(each)), "Go."]) for each in (lines, lines[::-1])]
    messages, result = folded(steps)
    assert result.messages == messages


def test_a_small_reminder_folds_with_its_call_and_its_last_copy_stays():
    reminder = "<system-reminder>Be brief.</system-reminder>"
    steps = [Step(uses=[bash(f"t{number}")], then=[reminder]) for number in range(5)]
    messages, result = folded(steps)
    assert result.text.count("Be brief.") == 1 and "instruction" not in result.text
    assert lcc.restore(result.messages).messages == messages


def test_a_report_can_leave_in_part_and_then_whole(monkeypatch):
    keeping(monkeypatch, "finding_30 ")
    messages, first = folded([Step("Waiting.", then=[REPORT])], provider="keeper")
    trimmed = first.messages[2]["content"][0]["text"]
    assert trimmed.startswith("<task-notification>\n<task-id>a7</task-id>\n<status>completed")
    assert trimmed.endswith("</task-notification>")
    assert "finding_30 " in trimmed
    assert "finding_31 " not in trimmed
    assert lcc.restore(first.messages).messages == messages
    second = lcc.compact(first.messages, **ALL)
    assert "finding_30 " not in second.text
    assert lcc.restore(second.messages).messages == messages


def test_the_picture_in_the_newest_prompt_stays():
    messages = c.conversation(c.work(9))
    messages[0] = {"role": "user", "content": [s.IMAGE, {"type": "text", "text": "Build this."}]}
    assert lcc.compact(messages, **ALL).messages[0] == messages[0]


def test_messages_fold_last_in_their_order_and_the_first_prompt_stays():
    def long(what):
        return f"{what} " + "and so it goes on " * 150

    steps = [
        Step(long("Answer"), then=["A short prompt " + "that goes on " * 20]),
        Step(long("Remark"), [bash("t0")]),
        Step("Fine.", then=[long("Prompt")]),
        Step(uses=[bash("t1")]),
    ]
    messages, result = folded(steps)
    assert c.spoken(result.messages) == c.spoken(messages)
    size = result.report.tokens_after
    order = []
    for _ in range(4):
        small = lcc.compact(messages, provider="recency", fold="messages", max_tokens=size - 50)
        size = small.report.tokens_after
        for word in ("Remark and", "Answer and", "Prompt and", "A short prompt"):
            if word not in small.text and word not in order:
                order.append(word)
                assert lcc.search(word, small.messages)[0].exact
                break
        assert small.messages[0] == c.OPENING
        assert small.report.messages_kept < small.report.messages
        assert lcc.restore(small.messages).messages == messages
    assert order == ["Remark and", "Answer and", "Prompt and", "A short prompt"]


def test_a_pasted_or_changed_note_is_left_as_it_is():
    messages, result = folded(c.work(9))
    note = c.notes_in(result.messages)[0]
    pasted = c.messages_of([Step("Yes?", then=[note]), Step("Hm.", then=[f"{note}\nWhat is it?"])])
    more = pasted + c.messages_of([*c.work(6, start=20), *SMALL_TALK])
    again = lcc.compact(result.messages + more, **ALL).messages
    assert lcc.restore(again).messages == messages + more


def test_a_note_whose_blobs_are_lost_stays_and_the_others_come_back(stash):
    messages, result = folded(c.work(9))
    lost_id = lcc.search("run2_30 wrote", result.messages)[0].id
    next(stash.glob(f"{lost_id}*")).unlink()
    with pytest.raises(lcc.RecallError, match=lost_id) as raised:
        lcc.restore(result.messages)
    partly = raised.value.result.messages
    c.check_valid(partly)
    assert len(c.notes_in(partly)) == 1
    assert c.calls_in(partly) == c.calls_in(messages)[4:]


def test_a_note_that_names_no_blob_is_reported_and_survives_a_pass(tmp_path):
    messages, result = folded(c.work(9), stash=tmp_path / "elsewhere")
    (tmp_path / "elsewhere").rename(tmp_path / "moved")
    more = c.messages_of([*c.work(6, start=20), *SMALL_TALK])
    again = lcc.compact(result.messages + more, **ALL)
    assert "lcc stash repair" in " ".join(again.report.notices)
    with pytest.raises(lcc.RecallError):
        lcc.restore(again.messages)
    (tmp_path / "moved").rename(tmp_path / "elsewhere")
    assert lcc.restore(again.messages).messages == messages + more


def test_a_pass_into_another_stash_takes_the_notes_blobs_along(tmp_path, stash):
    messages, result = folded(c.work(9), stash=tmp_path / "first")
    more = c.messages_of([*c.work(6, start=20), *SMALL_TALK])
    again = lcc.compact(result.messages + more, stash=tmp_path / "second", **ALL)
    (tmp_path / "first").rename(tmp_path / "gone")
    assert lcc.restore(again.messages, stash=tmp_path / "second").messages == messages + more


def test_gc_keeps_all_that_a_note_stands_for(cli, tmp_path, stash):
    messages = c.conversation([*c.work(9), *SMALL_TALK])
    lcc.compact(messages, output=tmp_path / "small.json", **ALL)
    (stash.parent / "ledger.db").unlink()
    session = s.claude(json.loads((tmp_path / "small.json").read_bytes()))
    s.write(session, stash.home() / ".claude/projects/app" / f"{s.SESSION}.jsonl")
    before = set(stash.iterdir())
    cli("stash", "gc", "--apply", "--older-than", "0", "--untracked-older-than", "0")
    assert set(stash.iterdir()) == before


def test_explain_says_what_folded_and_the_counts_add_up(cli):
    _, result = folded(c.work(9))
    report = result.report
    assert sum(decision.tokens_after for decision in report.decisions) == report.tokens_after
    assert lcc.compact(result.messages, dry_run=True).report.tokens_before == report.tokens_after
    note_id = s.ids_in(c.notes_in(result.messages)[0])[0]
    shown = " ".join(cli("explain", note_id).stdout.split())
    assert "Stashed 6 calls with their results" in shown
    assert "folded" in shown
    assert "part1.py" in shown
    assert "part4.py" not in shown


def test_explain_says_why_a_call_cannot_fold_and_names_bulk(cli):
    steps = [
        Step(uses=[bash("kept"), bash("old")], thinking="first", then=[REPORT]),
        Step(uses=[bash("broken", failed=True)]),
        Step(uses=[bash("newest")]),
    ]
    _, result = folded(steps, c.responses, keep_regex=["kept_3"])
    reasons = {}
    for decision in result.report.decisions:
        if decision.kind == "input":
            reasons[decision.target.removeprefix("./run ")] = decision.reason
    assert reasons["kept"] == "its call cannot fold: matches --keep-regex"
    assert "the same reasoning" in reasons["old"]
    assert "the newest good call of its tool" in reasons["newest"]
    (report,) = [each for each in result.report.decisions if each.role == "system"]
    assert "attachment: <task-notification>" in cli("explain", report.id).stdout


def test_a_provider_that_does_not_fold_is_shown_only_outputs(monkeypatch):
    requests = inline_plugins.provider(monkeypatch, "plain")
    _, result = folded(c.work(9), provider="plain")
    assert {block.kind for block in requests[0].candidates} == {"output"}
    assert requests[0].units == ()
    assert result.report.calls_folded == 6


outputs = st.sampled_from(["", "ok", s.log("a", 70), s.log("b", 20) + "\ud83d", "é\r\n" * 300])
arguments = st.sampled_from(
    [{}, {"command": "ls"}, {"file_path": "/a", "content": c.source("x", 50), "mode": 1.5}]
)
uses = st.lists(st.tuples(st.sampled_from(["Bash", "Write"]), arguments, outputs), max_size=3)
texts = st.lists(st.sampled_from(["Go on.", REPORT, RULES, s.log("typed")]), max_size=3)
scripts = st.lists(st.tuples(st.booleans(), st.booleans(), uses, texts), min_size=1, max_size=6)
rounds = st.tuples(scripts, st.sampled_from([0.3, 0.7, 1]), st.sampled_from(["calls", "messages"]))


def steps_of(script, prefix):
    steps = []
    for number, (speaks, thinks, used, then) in enumerate(script):
        calls = [Use(f"{prefix}.{number}.{n}", *use) for n, use in enumerate(used)]
        text = "Let me see." if speaks or not calls else ""
        steps.append(
            Step(text, calls, "Hm." if thinks else "", then or ([] if calls else ["And?"]))
        )
    return steps


@pytest.mark.parametrize("dialect", c.DIALECTS)
def test_any_number_of_rounds_gives_valid_requests_and_restores_exactly(monkeypatch, dialect):
    inline_plugins.provider(monkeypatch, "chance", c.shuffled_runs, folds=True)
    monkeypatch.setenv("LCC_MODEL", "claude-opus-4-7")  # whose thinking stays

    @given(st.lists(rounds, min_size=1, max_size=4))
    def play(all_rounds):
        whole = [c.OPENING]
        small = [c.OPENING]
        for number, (script, share, level) in enumerate(all_rounds):
            more = c.messages_of(steps_of(script, number), dialect)
            whole += more
            options = {"reduce": share, "fold": level, "preserve_recent": 0}
            result = lcc.compact(small + more, provider="chance", **options)
            small = result.messages
            c.check_valid(small)
            if all(level == "calls" for _, _, level in all_rounds):
                assert c.spoken(small) == c.spoken(whole)
        assert lcc.restore(small).messages == whole

    play()


def test_what_a_plain_provider_has_not_ranked_stays_while_its_proposals_are_enough():
    _, result = folded(c.work(30), reduce=0.4)
    assert result.report.target_met
    assert all(f"new{n}_39" in result.text for n in range(1, 30, 3))


@pytest.mark.parametrize("client", [s.claude, s.codex])
def test_a_folded_copy_is_restored_from_its_source_when_the_stash_is_lost(client, stash):
    messages = s.talk().messages
    source = s.write(client(messages))
    result = lcc.compact(source, copy=True, **ALL)
    assert result.report.calls_folded
    shutil.rmtree(stash)
    assert s.sent(lcc.restore(result.path).content) == s.sent(source.read_bytes())


def test_of_failed_calls_with_one_id_only_the_newest_is_protected():
    uses = [Use("call_0", "Bash", {"command": "./x"}, s.log(f"try{n}"), True) for n in range(3)]
    _, result = folded([Step(uses=[use]) for use in uses])
    assert [f"try{n}_3 " in result.text for n in range(3)] == [False, False, True]


def test_a_note_shows_the_end_of_a_long_path_and_the_example_keeps_its_short_result():
    path = "/srv/" + "folder/" * 20 + "zones.py"
    said = f"The file {path} has been updated successfully, as you asked."
    uses = [Use(f"t{n}", "Edit", {"file_path": path}, said) for n in range(2)]
    _, result = folded([Step(uses=[use]) for use in uses])
    assert "folder/zones.py`" in c.notes_in(result.messages)[0]
    assert result.text.count(said) == 1
