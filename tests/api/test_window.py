"""`lcc.Window` keeps a long conversation within its size, in rare passes, and loses nothing."""

import copy
import json
import os
import re
from itertools import pairwise

import pytest

import conversations as c
import lcc
import sessions as s
from conversations import Step, Use
from lcc.plugin import estimate_tokens

TOKENS = 20_000


class Loop:
    """An agent loop, with an API that counts `ratio` tokens for each estimated one."""

    def __init__(self, dialect=c.anthropic, *, keeps=True, ratio=1.5, fixed=3000, **options):
        self.window = lcc.Window(options.pop("tokens", TOKENS), **{"provider": "recency"} | options)
        self.dialect = dialect
        self.keeps = keeps
        self.ratio = ratio
        self.fixed = fixed
        self.whole = [c.OPENING]
        self.kept = [c.OPENING]
        self.requests = []
        self.sizes = []

    def size(self, messages):
        tokens = self.ratio * sum(estimate_tokens(text) for text in strings(messages))
        return round(self.fixed + tokens + 80 * len(c.calls_in(messages)))

    def run(self, steps, **arguments):
        for step in steps:
            new = self.dialect(step)
            self.whole += new
            self.kept += new
            used = self.sizes[-1] if self.sizes else None
            given = self.kept if self.keeps else self.whole
            self.kept = self.window.fit(given, **{"used": used} | arguments)
            assert self.kept[-len(new) :] == new
            self.requests.append(list(self.kept))
            self.sizes.append(self.size(self.kept))
        return self

    @property
    def passes(self):
        return sum(later[: len(earlier)] != earlier for earlier, later in pairwise(self.requests))


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if key not in ("type", "role"):
                yield from strings(item)


@pytest.mark.parametrize("dialect", c.DIALECTS)
def test_five_windows_of_work_fit_with_every_message_and_restore(dialect):
    loop = Loop(dialect).run(c.work(100))
    assert loop.size(loop.whole) > 5 * (TOKENS - loop.fixed)
    assert max(loop.sizes) <= TOKENS
    assert 5 <= loop.passes <= 14
    for request in loop.requests:
        c.check_valid(request)
    assert c.spoken(loop.kept) == c.spoken(loop.whole)
    assert lcc.restore(loop.kept).messages == loop.whole


def test_a_caller_may_pass_its_whole_history_each_time():
    kept, whole = Loop().run(c.work(60)), Loop(keeps=False).run(c.work(60))
    assert whole.passes >= 3
    assert whole.requests == kept.requests


def test_copies_with_a_new_system_prompt_and_moving_cache_marks_keep_the_decisions():
    window = lcc.Window(TOKENS, provider="recency")
    history = [c.OPENING]
    reports = set()
    for number, step in enumerate(c.work(45)):
        history += c.anthropic(step)
        given = [{"role": "system", "content": f"It is minute {number}."}, *copy.deepcopy(history)]
        given[-1]["content"][-1]["cache_control"] = {"type": "ephemeral"}
        sent = window.fit(given)
        assert (sent[0], sent[-1]) == (given[0], given[-1])
        reports.add(window.report and window.report.tokens_before)
    assert 2 <= len(reports) - 1 <= 4


@pytest.mark.parametrize("in_place", [False, True])
def test_cache_marks_that_move_off_what_a_pass_replaced_neither_stay_nor_undo_it(in_place):
    window = lcc.Window(TOKENS, provider="recency")
    history = [c.OPENING]
    reports = []
    for step in c.work(40):
        step.thinking = "Let me see."  # which a pass takes out, up to the newest response
        history += c.anthropic(step)
        given = history if in_place else copy.deepcopy(history)
        for message in given[1:]:
            message["content"][-1].pop("cache_control", None)
        for message in given[1:][-4:]:
            message["content"][-1]["cache_control"] = {"type": "ephemeral"}
        assert json.dumps(window.fit(given)).count("cache_control") <= 4
        if window.report and not any(window.report is each for each in reports):
            reports.append(window.report)
    assert 1 <= len(reports) <= 4


@pytest.mark.parametrize("in_place", [False, True])
def test_a_retry_with_a_longer_last_message_fits(in_place):
    loop = Loop().run(c.work(8)).run(c.work(1, start=8, lines=250))
    assert not loop.passes
    if not in_place:
        loop.kept[-1] = copy.deepcopy(loop.kept[-1])
    loop.kept[-1]["content"].append({"type": "text", "text": s.log("pasted", 400)})
    assert loop.size(loop.kept) > TOKENS
    assert loop.size(loop.window.fit(loop.kept)) <= TOKENS


def test_a_rewind_keeps_what_the_counts_have_taught():
    loop = Loop(fixed=10_000).run(c.work(8))
    assert not loop.passes
    branch = loop.kept[:-10] + c.messages_of(c.work(9, start=50))
    assert loop.size(branch) > TOKENS
    assert loop.size(loop.window.fit(branch, used=loop.sizes[-1])) <= TOKENS


def test_an_old_count_that_is_given_again_after_a_failed_request_is_ignored():
    def sizes(gives_it_again):
        loop = Loop()
        steps = iter(c.work(45))
        while not loop.passes:
            loop.run([next(steps)])
        loop.kept.append({"role": "user", "content": "Try again."})
        loop.window.fit(loop.kept, used=loop.sizes[-2] if gives_it_again else None)
        return loop.run(steps).sizes

    assert sizes(gives_it_again=True) == sizes(gives_it_again=False)


def test_counts_that_come_a_request_late_cost_no_message():
    loop = Loop()
    for step in c.work(60):
        loop.run([step], used=loop.sizes[-2] if len(loop.sizes) > 1 else None)
    assert loop.passes
    assert c.spoken(loop.kept) == c.spoken(loop.whole)


def test_a_history_that_is_changed_after_a_pass_still_fits():
    loop = Loop(keeps=False).run(c.work(30))
    assert loop.passes
    loop.whole[2] = {"role": "user", "content": [{**loop.whole[2]["content"][0], "content": "x"}]}
    loop.run(c.work(2, start=30))
    assert max(loop.sizes) <= TOKENS
    assert lcc.restore(loop.kept).messages == loop.whole


@pytest.mark.parametrize("ratio, fixed", [(1.0, 0), (1.0, 8000), (2.2, 500), (1.5, 8000)])
def test_it_learns_how_the_model_counts_and_what_the_system_prompt_takes(ratio, fixed):
    loop = Loop(ratio=ratio, fixed=fixed).run(c.work(80, lines=25))
    assert 0.85 * TOKENS < max(loop.sizes) <= TOKENS
    after = [later for earlier, later in pairwise(loop.sizes) if later < earlier]
    assert 0.1 * TOKENS < after[0] - fixed < 0.45 * TOKENS


def test_without_counts_it_errs_on_the_high_side():
    loop = Loop(fixed=0, ratio=1.4).run(c.work(60), used=None)
    assert loop.passes
    assert max(loop.sizes) <= TOKENS


def test_the_framing_of_many_small_calls_counts():
    steps = [Step(uses=[Use(f"t{n}", "Bash", {"command": "true"}, "ok")]) for n in range(250)]
    loop = Loop(fixed=0, ratio=1).run(steps, used=None)
    assert loop.passes
    assert max(loop.sizes) <= TOKENS


def test_a_first_request_that_is_too_large_by_its_count_gets_a_pass():
    messages = c.conversation(c.work(15))
    assert lcc.Window(40_000).fit(messages) == messages
    assert len(lcc.Window(40_000, provider="recency").fit(messages, used=39_900)) < len(messages)


def test_unchanged_messages_are_the_same_objects_and_the_input_is_not_changed():
    messages = c.conversation(c.work(40))
    before = copy.deepcopy(messages)
    sent = lcc.Window(TOKENS, provider="recency").fit(messages)
    assert messages == before
    unchanged = [message for message in sent if message in messages]
    assert 5 < len(unchanged) < len(sent)
    assert {id(message) for message in unchanged} <= {id(message) for message in messages}


def test_with_no_pass_due_nothing_is_stored(stash):
    messages = c.conversation(c.work(3))
    window = lcc.Window(TOKENS)
    sent = window.fit(messages, used=5000)
    assert sent is not messages
    assert list(map(id, sent)) == list(map(id, messages))
    assert window.report is None
    assert not stash.parent.exists()


def test_a_cold_cache_brings_a_pass_forward_unless_it_would_free_little():
    loop = Loop().run(c.work(14))
    assert not loop.passes
    loop.run(c.work(1, start=14), cache_warm=False)
    assert loop.passes == 1
    loop.run([Step("Done.", then=["Thanks."])], cache_warm=False)
    assert loop.passes == 1


def test_a_very_large_window_passes_long_before_it_is_full():
    messages = c.conversation(c.work(45, lines=200))
    window = lcc.Window(1_000_000, provider="recency")
    assert window.fit(messages[:-2], used=150_000) == messages[:-2]
    assert len(window.fit(messages, used=330_000)) < len(messages)


def test_keep_share_trades_the_size_against_what_stays():
    messages = c.conversation(c.work(40))
    sizes = []
    for share in (0.2, 0.35, 0.5):
        window = lcc.Window(TOKENS, provider="recency", keep_share=share)
        sizes.append(len(json.dumps(window.fit(messages))))
    assert sizes[0] < sizes[1] < sizes[2]


def test_messages_fold_only_when_they_take_over_a_third_and_the_prompts_stay():
    def talk(start, count):
        numbers = range(start, start + count)
        return [Step(s.log(f"said{n}", 12), then=[f"Question {n}?"]) for n in numbers]

    loop = Loop(fixed=0).run(talk(0, 15)).run(c.work(30))
    assert loop.passes
    assert c.spoken(loop.kept) == c.spoken(loop.whole)
    loop.run(talk(15, 90))
    assert max(loop.sizes) <= TOKENS
    assert "said0_" not in json.dumps(loop.kept)
    prompts = [
        [text for role, text in c.spoken(each) if role == "user"]
        for each in (loop.kept, loop.whole)
    ]
    assert prompts[0] == prompts[1]
    assert lcc.restore(loop.kept).messages == loop.whole


def test_huge_recent_results_leave_but_never_one_that_the_model_has_not_seen(caplog):
    def huge(name, lines):
        return Step(uses=[Use(name, "Bash", {"command": "./dump"}, s.log(name, lines))])

    loop = Loop().run([huge(f"t{n}", 450) for n in range(4)])
    assert max(loop.sizes) <= TOKENS
    assert not caplog.text
    loop.run([huge("far", 2000)])
    assert "more than the window holds" in caplog.text
    loop.run(c.work(1))
    assert loop.sizes[-1] <= TOKENS


def test_a_result_that_came_while_the_model_was_still_calling_is_unseen_too():
    uses = [Use(f"p{n}", "Bash", {"command": "./dump"}, s.log(f"p{n}", 80)) for n in range(9)]
    calls, results = (message["content"] for message in c.anthropic(Step(uses=uses)))
    streamed = [
        {"role": "assistant", "content": calls[:2]},
        {"role": "user", "content": results[:1]},
        {"role": "assistant", "content": calls[2:]},
        {"role": "user", "content": results[1:]},
    ]
    window = lcc.Window(TOKENS, provider="recency", keep_share=0)
    sent = window.fit(Loop().run(c.work(9)).whole + streamed)
    assert window.report
    assert sent[-4:] == streamed


def test_what_came_since_the_last_request_stays_together_and_whole():
    loop = Loop(keep_share=0).run(c.work(9))
    reminder = "<system-reminder>The branch has changed.</system-reminder>"
    new = [{"role": "user", "content": reminder}, {"role": "user", "content": "Now the export."}]
    new += c.conversation(c.work(6, start=20))[1:]
    sent = loop.window.fit(loop.kept + new, used=TOKENS - 2000)
    assert len(sent) < len(loop.kept + new)
    assert sent[-len(new) :] == new


def test_messages_that_have_begun_to_fold_go_on_folding_at_each_pass():
    steps = [Step(s.log(f"said{n}", 12), then=[f"Question {n}?"]) for n in range(60)]
    loop = Loop(fixed=0).run(steps)
    assert "said0_" not in json.dumps(loop.kept)
    loop.run(c.work(30))
    later = [Step(s.log(f"later{n}", 12), then=["And?"]) for n in range(8)]
    loop.run(later).run(c.work(30, start=30))
    assert "said59_" not in json.dumps(loop.kept)


def test_the_tools_reach_what_left_this_conversation_and_no_other():
    ours, theirs = Loop().run(c.work(30)), Loop().run(c.work(30, start=100))
    found = ours.window.call("search", '{"query": "run2_30 wrote"}')
    blob_id, line, _ = found.splitlines()[1].split(":", 2)
    assert ours.window.call("recall", {"id": blob_id, "lines": line}).startswith("run2_30 wrote")
    assert "run2_30" not in theirs.window.call("search", {"query": "run2_30 wrote"})

    later = lcc.Window(TOKENS)
    later.fit(json.loads(json.dumps(ours.kept)))
    assert later.call("search", {"query": "run2_30 wrote"}) == found


@pytest.mark.parametrize("arguments", [{}, "{", "[]", {"id": "a4685c71f6e6"}, {"id": 7}])
def test_a_mistake_of_the_models_is_answered_in_words(arguments):
    assert lcc.Window(TOKENS).call("recall", arguments).startswith("Error: ")


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda: lcc.Window(10), "1,000 or more"),
        (lambda: lcc.Window("many"), "tokens"),
        (lambda: lcc.Window(TOKENS, reduce=0.5), "keep_share"),
        (lambda: lcc.Window(TOKENS, keep_share=2), "share from 0 to 1"),
        (lambda: lcc.Window(TOKENS, provider="nobody"), "nobody"),
        (lambda: lcc.Window(TOKENS).fit("Hello"), "list of messages"),
        (lambda: lcc.Window(TOKENS).fit([c.OPENING], used=-1), "negative"),
        (lambda: lcc.Window(TOKENS).fit([{"role": "user", "content": object()}]), "type object"),
        (lambda: lcc.Window(TOKENS).tools("gemini"), "anthropic, openai or responses"),
        (lambda: lcc.Window(TOKENS).call("Bash", {}), "recall and search"),
    ],
)
def test_a_mistake_of_the_callers_names_its_cause(make, cause):
    with pytest.raises(lcc.InputError, match=cause):
        make()


@pytest.mark.parametrize("lines", [650, 2000])
def test_a_huge_new_result_costs_no_message_unless_that_makes_it_fit(lines):
    loop = Loop().run(c.work(12))
    loop.run([Step(uses=[Use("huge", "Bash", {"command": "./dump"}, s.log("huge", lines))])])
    assert loop.passes
    assert c.spoken(loop.kept) == c.spoken(loop.whole)


def test_messages_fold_when_only_that_makes_a_request_fit():
    talk = [Step(s.log(f"said{n}", 20), then=[f"Question {n}?"]) for n in range(12)]
    loop = Loop().run(talk)
    loop.run([Step(uses=[Use("huge", "Bash", {"command": "./dump"}, s.log("huge", 600))])])
    assert max(loop.sizes) <= TOKENS
    assert "said0_" not in json.dumps(loop.kept)


def with_tools_of_their_own(count):
    steps = []
    for n in range(count):
        use = Use(f"own{n}", f"Tool{n}", {"text": s.log(f"argument{n}", 4)}, "ok")
        steps.append(Step(uses=[use]))
    return steps


def test_old_examples_fold_only_once_they_fill_the_window():
    loop = Loop(tokens=30_000).run([*with_tools_of_their_own(5), *c.work(80)])
    assert loop.passes and "own0" in c.calls_in(loop.kept)
    loop = Loop(tokens=30_000).run(with_tools_of_their_own(200))
    assert max(loop.sizes) <= 30_000
    assert lcc.restore(loop.kept).messages == loop.whole


def with_answers(count, tool, answer):
    steps = []
    for n in range(count):
        use = Use(f"asked{n}", tool, {"content": s.log(f"offer{n}", 8)}, f"{answer} Take no. {n}.")
        steps.append(Step(uses=[use]))
    return steps


@pytest.mark.parametrize(
    ("tool", "answer"),
    [
        ("AskUserQuestion", "User has answered your questions:"),
        ("Write", "The user doesn't want to proceed with this tool use."),
    ],
)
def test_old_answers_of_the_user_fold_only_once_they_fill_the_window(tool, answer):
    loop = Loop(tokens=30_000).run([*with_answers(5, tool, answer), *c.work(80)])
    assert loop.passes and f"{answer} Take no. 0." in list(strings(loop.kept))
    loop = Loop(tokens=30_000).run(with_answers(150, tool, answer))
    assert max(loop.sizes) <= 30_000
    assert lcc.restore(loop.kept).messages == loop.whole


def with_versions_of_instructions(count):
    steps = []
    for n in range(count):
        text = f"{s.log('rule', 60)}\nThis is version {n}."
        steps.append(Step("Fine.", then=[f"<system-reminder>\n{text}\n</system-reminder>"]))
    return steps


def with_skills(count):
    steps = []
    for n in range(count):
        skill = f"<system-reminder>\n{s.log(f'skill{n}', 150)}</system-reminder>"
        steps += [Step("Fine.", then=[skill, "Use it."]), *c.work(8, start=8 * n, lines=3)]
    return steps


def test_old_instructions_fold_only_when_nothing_else_can_make_room():
    loop = Loop().run([*with_skills(2), *c.work(70, start=100)])
    assert loop.passes and "skill0_7 " in json.dumps(loop.kept)
    loop = Loop().run(with_skills(20))
    assert max(loop.sizes) <= TOKENS
    assert "skill0_7 " not in json.dumps(loop.kept) and "skill19_7 " in json.dumps(loop.kept)
    assert lcc.restore(loop.kept).messages == loop.whole


def test_many_versions_of_an_instruction_fit_and_each_keeps_its_own_lines():
    loop = Loop().run(with_versions_of_instructions(30))
    assert max(loop.sizes) <= TOKENS
    for n in range(30):
        assert f"This is version {n}." in json.dumps(loop.kept)
    assert lcc.restore(loop.kept).messages == loop.whole


def as_stored(messages):
    """The messages as another process would load them."""
    return json.loads(json.dumps(messages, sort_keys=True))


@pytest.mark.parametrize("dialect", c.DIALECTS)
@pytest.mark.parametrize("counts", [True, False])
def test_a_new_window_repeats_the_passes_of_a_whole_history(dialect, counts):
    loop = Loop(dialect, keeps=False).run(c.work(40))
    assert loop.passes >= 2
    loop.window = lcc.Window(TOKENS, provider="recency")
    loop.whole = as_stored(loop.whole)
    loop.run(c.work(1, start=40), **{} if counts else {"used": None})
    assert loop.requests[-1][: len(loop.requests[-2])] == loop.requests[-2]
    assert loop.window.report
    loop.run(c.work(30, start=41))
    assert max(loop.sizes) <= TOKENS
    assert lcc.restore(loop.kept).messages == loop.whole


@pytest.mark.parametrize("counts", [True, False])
def test_a_new_window_for_every_request_fits_in_as_few_passes(counts):
    steady, fresh = Loop(keeps=False, session="a").run(c.work(60)), Loop(keeps=False)
    for number, step in enumerate(c.work(60)):
        if number > 20:
            fresh.window = lcc.Window(TOKENS, provider="recency")
        fresh.run([step], **{} if counts or number <= 20 else {"used": None})
    assert max(fresh.sizes) <= TOKENS
    assert fresh.passes <= steady.passes + 1


def test_a_new_system_prompt_and_moved_cache_marks_do_not_hide_a_past_pass():
    loop = Loop(keeps=False)
    loop.whole.insert(0, {"role": "system", "content": "It is Monday."})
    loop.run(c.work(30))
    later = as_stored(loop.whole)
    later[0]["content"] = "It is Tuesday."
    later[1]["content"] = [{"type": "text", "text": c.OPENING["content"], "cache_control": {}}]
    assert lcc.Window(TOKENS, provider="recency").resume(later) == later[:2] + loop.kept[2:]


def test_a_past_pass_is_only_for_the_same_messages_settings_and_stash(stash, cli):
    loop = Loop(keeps=False).run(c.work(30))

    def repeats(messages=loop.whole, tokens=TOKENS, **options):
        return lcc.Window(tokens, provider="recency", **options).resume(messages) != messages

    assert repeats() and repeats(model="another")
    assert not repeats([{"role": "user", "content": "Another task."}, *loop.whole[1:]])
    assert not (repeats(tokens=2 * TOKENS) or repeats(keep_tool=["Bash"]) or repeats(session="b"))
    stash.rename(stash.with_name("away"))
    assert not repeats()
    stash.with_name("away").rename(stash)
    cli("stash", "gc", "--untracked-older-than", "0", "--apply")
    assert not list(stash.parent.glob("windows/*/*"))


def test_gc_takes_only_the_records_of_passes_that_name_what_it_removes(stash, cli):
    ours = Loop(keeps=False).run(c.work(30))
    our_records = set(stash.parent.glob("windows/*/*"))
    our_blobs = set(stash.rglob("*"))
    theirs = Loop(keeps=False)
    theirs.run(Step("", [Use(f"t{n}", "Bash", {}, s.log(f"other{n}", 80))]) for n in range(15))
    their_id = re.findall(r"lcc recall (\w{12})", json.dumps(theirs.kept))[0]
    assert their_id not in str(our_blobs)
    cli("stash", "gc", their_id, "--apply")
    assert our_records <= set(stash.parent.glob("windows/*/*"))
    assert lcc.Window(TOKENS, provider="recency").resume(ours.whole) == ours.kept
    assert not any(their_id in path.read_text() for path in stash.parent.glob("windows/*/*"))


@pytest.mark.parametrize("by_gc", [False, True])
def test_records_of_passes_are_private_and_go_after_a_month_without_use(stash, cli, by_gc):
    Loop(keeps=False).run(c.work(30))
    records = list(stash.parent.glob("windows/*/*"))
    assert records
    for path in stash.parent.glob("windows/**/*"):
        assert os.name == "nt" or not path.stat().st_mode & 0o077
        os.utime(path, (1, 1))
    if by_gc:
        cli("stash", "gc", "--apply")
    else:
        Loop(keeps=False, session="another").run(c.work(30))
    assert not any(path.exists() for path in records)


@pytest.mark.parametrize("damage", [b"{", b"[]", b'{"start": "x"}'])
def test_a_damaged_record_of_a_pass_only_costs_a_new_pass(stash, damage):
    loop = Loop(keeps=False).run(c.work(30))
    for path in stash.parent.glob("windows/*/*"):
        path.write_bytes(damage)
    sent = lcc.Window(TOKENS, provider="recency").fit(loop.whole)
    assert loop.size(sent) <= TOKENS
    assert lcc.restore(sent).messages == loop.whole


def test_a_resumed_window_answers_before_any_fit_also_from_thinking():
    steps = c.work(40)
    steps[1].thinking = "The culprit may be zebra_4711."
    loop = Loop(keeps=False).run(steps)
    later = lcc.Window(TOKENS, provider="recency")
    assert later.resume(loop.whole) == loop.kept
    assert "run2_30 wrote" in later.call("search", {"query": "run2_30"})
    assert "The culprit" in later.call("search", {"query": "zebra_4711"})


def test_recall_takes_every_id_of_this_conversation_and_none_of_another():
    ours, theirs = Loop().run(c.work(90)), Loop().run(c.work(30, start=100))
    waiting = set(s.ids_in(json.dumps(ours.kept, ensure_ascii=False)))
    seen = set()
    while waiting:
        blob_id = waiting.pop()
        seen.add(blob_id)
        answer = ours.window.call("recall", {"id": blob_id})
        assert not answer.startswith("Error"), answer
        waiting |= set(re.findall(r"lcc recall ([0-9a-f]{12})", answer)) - seen
    assert len(seen) > 60
    for arguments in ({"id": blob_id}, {"path": blob_id}):
        assert "not an id of this conversation" in theirs.window.call("recall", arguments)
    slip = {"id": ("1" if blob_id[0] == "0" else "0") + blob_id[1:]}
    assert f"Did you mean {blob_id}?" in ours.window.call("recall", slip)
    assert blob_id not in theirs.window.call("recall", slip)


@pytest.mark.parametrize("keeps", [True, False])
def test_fit_quickly_gives_what_fit_gives_and_leaves_every_pass_to_it(keeps):
    plain, hurried = Loop(keeps=keeps, session="a"), Loop(keeps=keeps, session="b")
    window = hurried.window
    slow_fit = window.fit
    slow = []

    def fit(messages, **arguments):
        report = window.report
        sent = window.fit_quickly(messages, **arguments)
        assert window.report is report
        slow.append(sent is None)
        return sent or slow_fit(messages, **arguments)

    window.fit = fit
    assert hurried.run(c.work(60)).requests == plain.run(c.work(60)).requests
    assert plain.passes < sum(slow) < len(slow) / 3
