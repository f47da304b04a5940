"""With the plugin, a long session in the real Claude Code goes on without a summary."""

import base64
import json
import re
import time

import pytest

import claude_client as c
import sessions as s

pytestmark = pytest.mark.clients

SMALL_WINDOW = ("--autocompact", "100000")
EVERYTHING = ("provider=recency", "keepShare=0", "minReductionRatio=0.01")
NOTE = re.compile(r"\[lcc stashed [^·]*· lcc recall (\w{12})")


@pytest.fixture
def setup(claude, program):
    """Installs the plugin. The API then counts each request's tokens."""

    def install(*options):
        claude.api.input_tokens = None
        words = [word for option in options for word in ("--config", option)]
        claude.run(program, "setup", "claude", *words)

    return install


def source(name, functions):
    template = "def {0}_{1}(rows):\n    return [row * {1} for row in rows if row % {2}]\n\n"
    return "".join(template.format(name, number, number + 2) for number in range(functions))


def cat(claude, name, lines=600):
    (claude.work / name).write_text(s.log(name, lines))
    return c.use("Bash", command=f"cat {name}")


def reads(claude, name, count):
    """Steps that add about 8,000 tokens each, and then a few small ones."""
    steps = [[cat(claude, f"{name}{number}")] for number in range(count)]
    return steps + [[c.use("Bash", command=f"echo {number}")] for number in range(3)]


def feature(claude, name):
    """A turn like most in real sessions: it writes files, edits them and runs the tests."""
    steps = []
    for part in "abc":
        module = name + part
        path = str(claude.work / f"{module}.py")
        old = f"def {module}_3(rows):"
        new = source(f"{module}_new", 25) + old
        write = c.use("Write", file_path=path, content=source(module, 150))
        edit = c.use("Edit", file_path=path, old_string=old, new_string=new, replace_all=False)
        steps.append([c.think(f"Next is {module}."), write])
        steps.append([edit, c.use("Bash", command=f"echo {module} is edited")])
        steps.append([c.say(f"Testing {module}."), cat(claude, f"{module}.log", 200)])
    return [*steps, [c.say(f"Finished {name}.")]]


def sent(claude):
    return json.dumps(claude.api.turns[-1]["messages"], ensure_ascii=False)


def toasts(events):
    return [event["text"] for event in events if event.get("subtype") == "ui_toast"]


def passes(claude):
    return claude.file.read_text().count('"subtype":"compact_boundary"')


def conversation(body):
    """The calls, the results and the assistant's texts, in order."""

    def text_of_assistant(role, block):
        return [block.get("text") or block["thinking"]] if role == "assistant" else []

    return c.calls_and_results(body, text_of_assistant)


def restored(claude, program):
    """The request that follows `lcc restore`, with the plugin off."""
    claude.run(program, "restore", str(claude.file))
    claude.prompt("Is it all back?", options=("--settings", '{"disableAllHooks": true}'))
    assert "lcc recall" not in sent(claude)
    return claude.api.turns[-1]


def test_a_session_of_writes_and_edits_goes_through_eight_passes(claude, setup, program):
    setup()
    claude.env["CLAUDE_CODE_TOTAL_TOKENS_REMINDER"] = "countdown"
    (claude.work / "CLAUDE.md").write_text("Use tabs.")
    script = []
    prompts = []
    while not prompts or passes(claude) < 8:
        name = f"f{len(prompts)}"
        assert len(prompts) < 14
        steps = feature(claude, name)
        script += steps
        prompts.append(f"Build {name}.")
        claude.prompt(prompts[-1], *steps, options=SMALL_WINDOW)
        if len(prompts) == 4:
            claude.run(program, "compact", str(claude.file), "--deep", "--keep-share", "0")
    claude.prompt("Carry on.", options=SMALL_WINDOW)

    said = [b.get("text") or b["thinking"] for step in script for b in step if "id" not in b]
    assert claude.api.summaries == []
    assert [text for text in conversation(claude.api.turns[-1]) if isinstance(text, str)] == said
    for text in (*prompts, "Use tabs."):
        assert sent(claude).count(text) == 1, text
    assert sent(claude).count("tokens left") < 2 * len(prompts) + 20
    outputs = {}
    for body in claude.api.turns:
        assert "lcc recall" not in json.dumps(c.blocks(body, "tool_use"))
        for block in c.blocks(body, "tool_result"):
            assert not block.get("is_error")
            outputs.setdefault(block["tool_use_id"], c.own_output(block))

    whole = []
    for step in script:
        for block in step:
            is_call = "id" in block
            whole.append((block["id"], block["input"]) if is_call else said.pop(0))
        whole += [(block["id"], outputs[block["id"]]) for block in step if "id" in block]
    assert conversation(restored(claude, program)) == [*whole, "Done."]


def test_a_pass_comes_in_the_middle_of_a_turn_well_before_a_large_window_is_full(claude, setup):
    setup()
    steps = [[cat(claude, f"part{number}{key}") for key in "abcd"] for number in range(9)]
    shows_variable = c.use("Bash", command="echo [$CLAUDE_AUTOCOMPACT_PCT_OVERRIDE]")
    events = claude.prompt("Read it all.", *steps, [shows_variable])
    sizes = [c.size_of(body) for body in claude.api.turns]
    assert len(toasts(events)) == passes(claude) == 1
    assert 200_000 < max(sizes) < 320_000 and sizes[-1] < max(sizes) * 0.7
    assert c.results(claude.api.turns[-1])[-1] == "[]"


SHORT_CACHE = """
export function register(on) {
  let expiresAt;
  on("turn.start", ($, event, next) => ((expiresAt = undefined), next(event)));
  on("session.usage", async ($, event, next) => {
    const { value } = await next(event);
    const now = await $.clock.now();
    if (await $.fs.exists("idle")) expiresAt ??= now + 1000;
    const promptCache = { ttl: "5m", expiresAt, isWarm: now < expiresAt };
    return { value: { ...value, promptCache } };
  });
}
"""


def test_a_timer_starts_a_pass_once_the_cache_has_expired(claude, setup):
    setup()
    with claude.live(*claude.with_plugin(SHORT_CACHE), "--autocompact", "200000") as live:
        live.prompt("Look.", *reads(claude, "log", 5), [c.use("Bash", command="touch idle")])
        live.wait_for("compact_boundary")
        live.wait_for("result")
        (claude.work / "idle").unlink()
        live.prompt("Carry on.")
    assert "Cache expired" in toasts(live.events)[0]
    assert passes(claude) == 1 and NOTE.search(sent(claude)) and claude.api.summaries == []


def test_a_resume_passes_before_its_first_request_only_if_the_cache_has_expired(claude, setup):
    setup()
    window = ("--autocompact", "200000")
    claude.prompt("Look.", *reads(claude, "log", 5), options=window)
    claude.prompt("At once.", options=window)
    warm_size = c.size_of(claude.api.turns[-1])
    assert passes(claude) == 0
    claude.file.write_text(re.sub(r'("timestamp":")\d{4}', r"\g<1>2025", claude.file.read_text()))
    events = claude.prompt("Much later.", options=window)
    assert "Cache expired" in toasts(events)[0]
    assert c.size_of(claude.api.turns[-1]) < warm_size * 0.75 and "Much later." in sent(claude)
    assert [event["type"] for event in events].count("result") == 1


def test_attached_files_and_screenshots_leave_and_come_back(claude, setup, program):
    setup(*EVERYTHING)
    claude.env["LCC_REDUCE"] = "1"
    claude.env["CLAUDE_CODE_TOTAL_TOKENS_REMINDER"] = "countdown"
    (claude.work / "spec").write_text(s.log("spec", 200))
    (claude.work / "SKILL.md").write_text(s.log("rule", 50))
    (claude.work / "shot.png").write_bytes(s.PNG)
    looks = [[c.use("Read", file_path=str(claude.work / name))] for name in ("shot.png", "spec")]
    with claude.live() as live:
        live.prompt("Hello.")
        live.prompt("See @spec and @SKILL.md")
        live.prompt([c.say("It looks so:"), s.IMAGE, c.say("Why?")], *looks)
        live.prompt("Go on.", *reads(claude, "log", 1))
        live.prompt("/compact")
    claude.prompt("Carry on.")
    assert '"image"' not in sent(claude) and "spec_7 " not in sent(claude)
    for text in ("See @spec and @SKILL.md", '"It looks so:', '"Why?', "rule_7 "):
        assert sent(claude).count(text) == 1, text

    def recall_picture(body):
        listing = "".join(c.results(body)[-len(notes) :])
        return [c.use("mcp__lcc__recall", id=re.search(r"image/png.*?recall (\w+)", listing)[1])]

    notes = [c.use("mcp__lcc__recall", id=each) for each in NOTE.findall(sent(claude))]
    search = [c.use("mcp__lcc__search", query="spec_77 wrote")]
    claude.prompt("Look again.", search, notes, recall_picture)
    assert "spec_77 wrote 609763" in sent(claude)
    assert base64.b64encode(s.PNG).decode() in sent(claude)
    claude.run(program, "restore", str(claude.file))
    claude.prompt("Is it all back?")
    assert sent(claude).count('"image"') == 3 and "spec_7 " in sent(claude)


def test_a_large_file_leaves_the_first_prompt_and_its_instructions_stay(claude, setup):
    setup(*EVERYTHING)
    claude.env["LCC_REDUCE"] = "1"
    (claude.work / "spec").write_text(s.log("spec", 900))
    (claude.work / "CLAUDE.md").write_text("Use tabs.")
    standing = ("See @spec", "Use tabs.", "Primary working directory", "The following skills are")
    with claude.live() as live:
        live.prompt("See @spec", *reads(claude, "one", 1))
        live.prompt("/compact")
        live.prompt("Go on.", *reads(claude, "two", 1))
        assert "spec_7 " not in sent(claude) and all(text in sent(claude) for text in standing)
        live.prompt("/compact")
    claude.prompt("Carry on.")
    assert {text: sent(claude).count(text) for text in standing} == dict.fromkeys(standing, 1)


def test_reports_of_subagents_and_tasks_leave_and_their_ends_are_not_told_twice(
    claude, setup, program
):
    setup(*EVERYTHING)
    claude.env["LCC_REDUCE"] = "1"

    def respond(body):
        if "Delegate." in json.dumps(body["messages"]):
            return [c.say("Waiting.")]
        while not (claude.work / "go").exists():
            time.sleep(0.05)
        return [c.say(s.log("finding", 200))]

    agent = c.use("Agent", description="logs", prompt="Look at the logs.")
    task = c.use("Bash", command="true", run_in_background=True)
    with claude.live() as live:
        live.prompt("Delegate.", [agent], respond, respond)
        (claude.work / "go").touch()
        live.wait_for("result")
        assert "finding_7 " in sent(claude)
        live.prompt("Go on.", [task], [c.use("Bash", command="sleep 1")], *reads(claude, "log", 1))
        told = sent(claude).count("<task-notification>")
        live.prompt("/compact")
    claude.prompt("Carry on.", [c.use("mcp__lcc__search", query="finding_77 wrote")])
    assert "finding_7 " not in sent(claude) and "finding_77 wrote 609763" in sent(claude)
    assert "sleep 1" not in json.dumps(c.blocks(claude.api.turns[-1], "tool_use"))
    assert sent(claude).count("<task-notification>") == sent(claude).count("NOT USER") == told == 2
    claude.run(program, "restore", str(claude.file))
    claude.prompt("Is it all back?")
    assert s.log("finding", 200).strip() in "".join(c.texts(claude.api.turns[-1]))


def test_a_summary_covers_only_the_oldest_turns_and_the_prompts_stay(claude, setup):
    setup(*EVERYTHING)
    claude.env["LCC_REDUCE"] = "1"
    prompts = ["First:\n  mind the  spaces ·", "Second.", "Third."]
    with claude.live(*SMALL_WINDOW) as live:
        live.prompt(prompts[0], *reads(claude, "folded", 1))
        live.prompt("/compact")
    claude.env["LCC_KEEP_TOOL"] = '["Bash"]'  # so that no pass can make room
    events = claude.prompt(prompts[1], *reads(claude, "old", 3), options=SMALL_WINDOW)
    steps = [[c.think(f"Step {n}."), cat(claude, f"new{n}", 300)] for n in range(6)]
    events += claude.prompt(prompts[2], *steps, options=SMALL_WINDOW)
    (summarised,) = [json.dumps(body["messages"]) for body in claude.api.summaries]
    assert "summarises the oldest turns, because a pass cannot make room" in toasts(events)[0]

    searches = [c.use("mcp__lcc__search", query=f"{name}_77 wrote") for name in ("folded0", "old1")]
    claude.prompt("Find it.", searches, options=SMALL_WINDOW)
    assert "old1_7 " in summarised and "old1_7 " not in sent(claude)
    kept = [n for n in range(6) if f"Step {n}." in sent(claude) and f"Step {n}." not in summarised]
    assert len(kept) >= 3
    texts = [text.removesuffix("\n") for text in c.texts(claude.api.turns[-1])]
    assert [text for text in texts if text in prompts] == prompts
    assert "lcc's search tool" in sent(claude)
    assert all("_77 wrote 609763" in text for text in c.results(claude.api.turns[-1])[-2:])


@pytest.mark.parametrize("can_fold", [True, False])
def test_a_prompt_that_is_too_long_gets_a_pass_and_only_then_a_summary(claude, setup, can_fold):
    setup("provider=recency")
    if not can_fold:
        claude.env["LCC_KEEP_REGEX"] = '["kept"]'
    steps = reads(claude, "free", 1) + reads(claude, "kept", 5)
    claude.prompt("Look.", *steps)
    claude.api.longest_prompt = c.size_of(claude.api.turns[-1]) - 12_000
    claude.prompt("Carry on.")
    assert "Carry on." in sent(claude) and "Look." in sent(claude)
    assert len(claude.api.summaries) == (0 if can_fold else 1)
