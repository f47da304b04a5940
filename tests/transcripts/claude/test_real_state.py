"""What survives the real Claude Code's own /compact survives a pass, once and not twice."""

import json
import re
import shutil

import pytest

import claude_client as c
import sessions as s
from claude_client import reporting

pytestmark = pytest.mark.clients

SMALL_WINDOW = ("--autocompact", "100000")
HAIKU = ("--model", "claude-haiku-4-5")
TOOLS = "CronCreate,CronDelete,CronList,SendMessage,TaskCreate,TaskList"
JOB = "Check the nightly import. " * 20


@pytest.fixture
def plugin(claude, program):
    """Installs the plugin, so that everything that is not protected leaves."""

    def install(*options):
        claude.env["LCC_REDUCE"] = "1"
        for_all = (
            "provider=recency",
            "minReductionRatio=0.01",
            "preserveRecentMessages=0",
            "keepShare=0",
        )
        words = [word for option in for_all + options for word in ("--config", option)]
        claude.run(program, "setup", "claude", *words)

    return install


@pytest.fixture(params=["plugin", "command"])
def compact(request, claude, program, plugin):
    """Runs a pass that takes inputs too, in either way."""
    if request.param == "plugin":
        plugin("stashInputs=true")
        return lambda: claude.prompt("/compact")
    options = (*s.ALL, "--inputs", "--preserve-recent", "0")
    return lambda: claude.run(program, "compact", str(claude.file), *options)


def configure(claude, **settings):
    path = claude.config / "settings.json"
    earlier = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(earlier | settings))


def hook(command, matcher=""):
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command}]}


def context(event, text):
    """A command that prints additional context. The shell expands what is in `text`."""
    output = {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}
    return f"cat <<END\n{json.dumps(output)}\nEND"


def cat(claude, name):
    (claude.work / name).write_text(s.log(name, 250))
    return c.use("Bash", command=f"cat {name}")


def sent(claude):
    return json.dumps(claude.api.turns[-1]["messages"])


def counts(claude, *texts):
    return {text: sent(claude).count(text) for text in texts}


def assert_once(claude, *texts):
    assert counts(claude, *texts) == dict.fromkeys(texts, 1)


def assert_left(claude, *names):
    assert claude.api.summaries == []
    assert "internal error" not in sent(claude)
    assert not any(counts(claude, *(f"{name}_7 wrote" for name in names)).values())


def listed(claude, tool):
    claude.prompt("List them.", [c.use(tool)])
    return c.results(claude.api.turns[-1])[-1]


def spoken(body):
    """The assistant's texts and thinking, and the commands of its calls, in order."""
    found = []
    for message in body["messages"]:
        for block in message["content"] if message["role"] == "assistant" else ():
            found.append(block.get("text") or block.get("input", {}).get("command", block["type"]))
    return found


def test_scheduled_jobs_and_loaded_tools_survive(claude, compact, program):
    noted = hook(context("PostToolUse", "A job was added."), "CronCreate")
    configure(claude, permissions={"allow": TOOLS.split(",")}, hooks={"PostToolUse": [noted]})

    def delete(body):
        return [c.use("CronDelete", id=re.search("[0-9a-f]{8}", c.results(body)[-1])[0])]

    claude.prompt(
        "Schedule.",
        [c.use("ToolSearch", query=f"select:{TOOLS}")],
        [cat(claude, "beside"), c.think(), c.use("CronCreate", cron="3 4 * * *", prompt=JOB)],
        [c.use("CronCreate", cron="3 5 * * *", prompt="A mistake.")],
        delete,
        [cat(claude, "one")],
    )
    before = listed(claude, "CronList")
    assert before.count("Check the nightly") and "mistake" not in before
    compact()
    assert listed(claude, "CronList") == before
    assert_left(claude, "one")
    assert "CronCreate" in [tool["name"] for tool in claude.api.turns[-1]["tools"]]
    claude.run(program, "restore", str(claude.file))
    assert listed(claude, "CronList") == before
    assert "one_7 wrote" in sent(claude)


def test_a_job_from_before_a_summary_survives(claude, compact):
    configure(claude, permissions={"allow": ["CronCreate"]}, disableAllHooks=True)
    claude.prompt(
        "Schedule.",
        [c.use("CronCreate", cron="3 4 * * *", prompt=JOB)],
        reporting(claude, 90_000, [cat(claude, "kept")]),
        [cat(claude, "one")],
        options=SMALL_WINDOW,
    )
    assert claude.api.summaries.pop()
    configure(claude, disableAllHooks=False)
    compact()
    assert listed(claude, "CronList").count("Every day") == 1
    assert_left(claude, "one")


def test_tasks_skills_and_a_subagent_survive(claude, compact):
    claude.env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
    configure(claude, permissions={"allow": ["Skill", "SendMessage"]})
    skill = claude.work / ".claude" / "skills" / "deploy" / "SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: deploy\ndescription: Deploys.\n---\nNever on a Friday.")
    claude.prompt(
        "Plan.",
        [c.use("TaskCreate", subject="Mend the import", description="It stalls.")],
        [c.use("Skill", skill="deploy")],
        [c.use("Agent", description="logs", prompt="Look at sub.", run_in_background=False)],
        [c.say(s.log("report", 250))],
    )
    agent = re.search(r"agentId: (\w+)", sent(claude))[1]
    compact()
    assert listed(claude, "TaskList").count("Mend the import") == 1
    assert_left(claude, "report")
    assert_once(claude, "Never on a Friday.", "The following skills are available")
    claude.prompt("Ask it.", [c.use("SendMessage", to=agent, message="And then?", summary="more")])
    requests = [json.dumps(body["messages"]) for body in claude.api.turns]
    inner = [text for text in requests if "And then?" in text and "Ask it." not in text]
    assert inner and "Look at sub." in inner[0] and "report_7 wrote" in inner[0]


def test_the_result_that_names_a_running_command_stays(claude, plugin):
    plugin()
    waiting = c.use("Bash", command="until [ -e go ]; do sleep 0.1; done", run_in_background=True)
    with claude.live() as live:
        live.prompt("Start it.", [waiting], [cat(claude, "one")])
        live.prompt("/compact")
        live.prompt("Carry on.")
        (claude.work / "go").touch()
    assert_left(claude, "one")
    assert_once(claude, "Command running in background with ID")


def test_plan_mode_and_instructions_files_do_not_pile_up(claude, compact):
    (claude.work / "CLAUDE.md").write_text("Use tabs.")
    (claude.work / "lib").mkdir()
    (claude.work / "lib" / "CLAUDE.md").write_text("Keep lib small.")
    planning = ("--permission-mode", "plan")
    for name in ("one", "two", "three"):
        (claude.work / "lib" / name).write_text(s.log(name, 250))
        read = c.use("Read", file_path=str(claude.work / "lib" / name))
        claude.prompt("Read.", [read], [cat(claude, f"log{name}")], options=planning)
        compact()
    claude.prompt("Carry on.", options=planning)
    assert_left(claude, "logone", "logtwo", "three")
    assert_once(claude, "Use tabs.", "Keep lib small.", "Plan mode is active")


def test_nor_do_they_pile_up_in_one_process(claude, plugin):
    plugin()
    (claude.work / "lib").mkdir()
    (claude.work / "lib" / "CLAUDE.md").write_text("Keep lib small.")
    with claude.live("--permission-mode", "plan") as live:
        for name in ("one", "two", "three"):
            (claude.work / "lib" / name).write_text(s.log(name, 250))
            read = c.use("Read", file_path=str(claude.work / "lib" / name))
            live.prompt("Read.", [read], [cat(claude, f"log{name}")])
            live.prompt("/compact")
        live.prompt("Carry on.")
    assert_left(claude, "logone", "logtwo", "three")
    assert_once(claude, "Keep lib small.", "Plan mode is active", "The following skills are")


def test_prices_follow_the_sessions_model_and_cache(claude, plugin, program):
    plugin()
    claude.env["ENABLE_PROMPT_CACHING_1H"] = "1"
    with claude.live() as live:
        live.prompt("Look.", [cat(claude, "one")])
        live.prompt("/compact")
    report = json.loads(claude.run(program, "explain", "--json").stdout)
    assert report["model"] == claude.api.turns[-1]["model"]
    assert report["cache_write_price"] == 2


def start_hooks(claude):
    """Sets up SessionStart hooks of every kind. Returns a word from the output of each."""
    (claude.work / "brief").write_text("Plain." + " All is well." * 630)
    hooks = [
        hook("cat brief"),
        hook("echo Changing. $$"),
        hook("echo StartupOnly.", "startup"),
        hook("echo CompactOnly.", "compact"),
        hook("grep -q startup && echo Choosy."),
        hook(context("SessionStart", "Context.")),
        hook(context("SessionStart", "ChangingContext: $$")),
        hook(context("SessionStart", "StartupContext!"), "startup"),
    ]
    configure(claude, hooks={"SessionStart": hooks})
    constant = ("Plain.", "StartupOnly.", "CompactOnly.", "Choosy.", "Context.", "StartupContext!")
    return constant, ("Changing.", "ChangingContext:")


def test_one_copy_of_each_start_hook_is_sent_live_and_after_a_resume(claude, plugin):
    plugin()
    constant, changing = start_hooks(claude)
    with claude.live() as live:
        for name in ("one", "two", "three"):
            live.prompt("Look.", [c.think(), cat(claude, name)])
            live.prompt("/compact")
            live.prompt("Carry on.", [c.think(), c.say("Yes.")])
            assert_once(claude, *constant)
        assert_once(claude, *changing)
    claude.prompt("Resume.", [cat(claude, "four")])
    assert_once(claude, *constant)
    claude.prompt("/compact")
    configure(claude, disableAllHooks=True)
    claude.prompt("Resume without the plugin.")
    assert_once(claude, *constant, *changing)
    assert_left(claude, "one", "two", "three", "four")


def test_start_hooks_do_not_pile_up_within_a_turn_and_come_back_after_a_summary(claude, plugin):
    stash = claude.work / "stash"
    plugin(f"stash={stash}")
    constant, changing = start_hooks(claude)
    steps = [[cat(claude, "first")]]
    for name in ("one", "two", "three"):
        steps.append(reporting(claude, 90_000, [cat(claude, name)]))
        steps += [reporting(claude, 1000, [c.use("Bash", command="echo on")]) for _ in range(3)]
    with claude.live(*SMALL_WINDOW) as live:
        live.prompt("Look.", *steps)
        assert_once(claude, *constant, *changing)
        assert_left(claude, "first", "one", "two")
        live.prompt("/compact")
        shutil.rmtree(stash)
        stash.touch()  # so the next pass fails
        live.prompt("Once more.", [cat(claude, "four")], [c.use("Bash", command="echo on")])
        live.prompt("/compact")
        live.prompt("Carry on.")
    assert len(claude.api.summaries) == 1
    assert_once(claude, "Plain.", "Context.", *changing)


@pytest.mark.parametrize("model", [(), HAIKU], ids=["opus", "haiku"])
def test_what_rides_on_prompts_and_calls_is_sent_once(claude, plugin, model):
    plugin()
    before, after = context("PreToolUse", "Before. $$"), context("PostToolUse", "After. $$")
    configure(claude, hooks={"PreToolUse": [hook(before)], "PostToolUse": [hook(after)]})
    (claude.work / "spec").write_text("The limit is 2 kg.")
    with claude.live(*model) as live:
        batch = [c.think(), c.say("Reading."), cat(claude, "one"), cat(claude, "two")]
        live.prompt([s.IMAGE, c.say("See @spec")], batch)
        first = counts(claude, "Before.", "After.", "The limit is 2 kg.", '"image"')
        live.prompt("/compact")
    claude.prompt("Carry on.", options=model)
    assert_left(claude, "one", "two")
    assert all(first.values()) and counts(claude, *first) == first


def test_notes_stay_as_text_and_batches_stay_whole(claude, plugin):
    plugin()
    claude.env["LCC_FOLD"] = "none"
    opening = [c.think(""), c.say("Said."), c.think("First."), cat(claude, "one")]
    search = c.use("ToolSearch", query="select:CronList")
    with claude.live() as live:
        live.prompt(
            "Look.",
            [*opening, c.think("Second."), cat(claude, "two")],
            [c.think("Third."), search, c.think("Fourth."), cat(claude, "three")],
        )
        live.prompt("/compact")
        live.prompt("Carry on.")
    claude.prompt("Resume.")
    for body in claude.api.turns[-2:]:
        assert spoken(body)[:9] == [
            *("Said.", "First.", "Second.", "cat one", "cat two"),
            *("Third.", "Fourth.", "tool_use", "cat three"),
        ]
        assert "internal error" not in json.dumps(body["messages"])
    assert_left(claude, "one", "two")


@pytest.mark.parametrize(
    ("in_subagent", "fold", "thinking_left"),
    [(False, "none", 4), (True, "none", 4), (False, "calls", 3)],
)
def test_manual_thinking_still_opens_the_turn(claude, plugin, in_subagent, fold, thinking_left):
    plugin("stashInputs=true")
    claude.env["LCC_FOLD"] = fold

    def write(name):
        return c.use("Write", file_path=str(claude.work / name), content=s.log(name, 250))

    steps = [
        [c.think(), write("first"), cat(claude, "one")],
        [c.think(), c.say("Writing."), write("second"), write("third")],
        reporting(claude, 90_000, [c.think(), cat(claude, "unseen")]),
        reporting(claude, 1000, [c.think(), c.use("Bash", command="echo on")]),
        [c.say("Finished.")],
    ]
    if in_subagent:
        task = {"description": "logs", "prompt": "Look.", "run_in_background": False}
        agent = c.use("Agent", model="haiku", **task)
        claude.env["ANTHROPIC_DEFAULT_HAIKU_MODEL"] = HAIKU[1]
        claude.prompt("Delegate.", [agent], *steps, options=SMALL_WINDOW)
        claude.api.turns.pop()
    else:
        claude.prompt("Look.", *steps, options=(*SMALL_WINDOW, *HAIKU))
    assert claude.api.turns[-1]["model"].startswith(HAIKU[1])
    assert_left(claude, "one", "second", "third")
    assert spoken(claude.api.turns[-1]).count("thinking") == thinking_left
    assert_once(claude, "unseen_7 wrote", "Available agent types", "# MCP Server Instructions")


def test_each_response_is_treated_as_its_own_model_needs(claude, plugin):
    plugin()
    claude.env["LCC_FOLD"] = "none"
    claude.prompt("Look.", [c.think("A note."), cat(claude, "one")])
    claude.prompt("Again.", [c.think("Musing."), cat(claude, "two")], options=HAIKU)
    claude.prompt("/compact", options=HAIKU)
    claude.prompt("Carry on.", options=HAIKU)
    assert spoken(claude.api.turns[-1])[:5] == [
        "A note.",
        "cat one",
        "Done.",
        "thinking",
        "cat two",
    ]
    assert_left(claude, "one", "two")


def test_start_hooks_do_not_pile_up_in_a_subagent(claude, plugin):
    plugin()
    starting = [hook("echo Plain."), hook(context("SessionStart", "Context."))]
    briefing = [hook(context("SubagentStart", "Briefing."))]
    configure(claude, hooks={"SessionStart": starting, "SubagentStart": briefing})
    agent = c.use("Agent", description="logs", prompt="Look.", run_in_background=False)
    steps = [[agent], [cat(claude, "first")]]
    for name in ("one", "two", "three"):
        steps.append(reporting(claude, 90_000, [cat(claude, name)]))
        steps += [reporting(claude, 1000, [c.use("Bash", command="echo on")]) for _ in range(3)]
    claude.prompt("Delegate.", *steps, options=SMALL_WINDOW)
    claude.api.turns.pop()
    assert_left(claude, "first", "one", "two")
    assert_once(claude, "Plain.", "Context.", "Briefing.")
