"""The real clients after lcc is upgraded, and after it is uninstalled without `--remove`."""

import json
import re
import shutil
from pathlib import Path

import pytest

import claude_client as c
import codex_client

pytestmark = pytest.mark.clients


def logged(events):
    return [event["text"] for event in events if event.get("subtype") == "ui_log"]


def test_claude_code_loads_the_renewed_plugin(claude, program):
    claude.run(program, "setup", "claude")
    for module in Path(claude.env["HOME"]).rglob("lcc.mjs"):
        earlier = module.read_text("utf-8").replace("mcp__lcc__(recall|search)", "nothing")
        module.write_text(earlier, "utf-8")
    assert logged(claude.prompt("Hello.")) == []
    claude.prompt("Find it.", [c.use("mcp__lcc__search", query="nowhere")])
    assert "No match" in c.results(claude.api.turns[-1])[-1]
    assert "installed, and runs" in claude.run(program, "doctor").stdout


def test_claude_code_says_what_to_run_for_a_plugin_from_elsewhere(claude, program, tmp_path):
    claude.run(program, "setup", "claude")
    data = Path(claude.env["HOME"], ".local/share/lcc")
    claude.env["LCC_DATA_DIR"] = str(tmp_path / "other")
    with (data / "claude-marketplace/lcc/hooks/lcc.mjs").open("ab") as module:
        module.write(b"// earlier")
    (said,) = logged(claude.prompt("Hello."))
    assert "`lcc setup claude`" in said
    claude.run(program, "setup", "claude")
    assert logged(claude.prompt("Hello.")) == []


def test_claude_code_goes_on_without_lcc_and_names_the_way_out(claude, program):
    claude.run(program, "setup", "claude", "--config", "command=/uninstalled/lcc")
    (said,) = logged(claude.prompt("Hello."))
    claude.prompt("/compact")
    assert len(claude.api.summaries) == 1
    shutil.rmtree(Path(claude.env["HOME"], ".local/share/lcc"))
    assert claude.prompt("Carry on.")[-1]["result"] == "Done."

    claude.run(*re.findall("`(claude .*?)`", said)[0].split())
    assert "lcc" not in (claude.config / "settings.json").read_text("utf-8")
    assert logged(claude.prompt("Once more.")) == []


def test_codex_starts_without_lcc_once_the_released_entry_has_followed(codex, program):
    config = codex.home / "config.toml"
    entry = f'[mcp_servers.lcc]\ncommand = "{program}"\nargs = ["mcp"]\nrequired = true\n'
    entry += 'omit_tools_from = ["deferred"]\nenv_vars = ["CODEX_HOME"]\n'
    config.write_text(f"{config.read_text('utf-8')}\n{entry}", "utf-8")
    codex.prompt("Hello.")
    assert "recall" in json.dumps(codex.api.turns[-1])

    config.write_text(config.read_text("utf-8").replace(program, "/uninstalled/lcc"), "utf-8")
    codex.summarise()
    codex.api.script.append([codex_client.say("Still here.")])
    trusting = ("--dangerously-bypass-hook-trust", "resume", codex.thread, "Carry on.")
    assert "Still here." in codex.run("codex", *codex_client.HEADLESS, *trusting).stdout
    codex.run("codex", "mcp", "remove", "lcc")
    assert "mcp_servers.lcc" not in config.read_text("utf-8")


def assert_follows(agent):
    agent.lcc("setup", agent.name)
    current = agent.adapter.read_text("utf-8")
    earlier = re.sub(r'"edition": "\w+"', '"edition": "earlier"', current)
    for prompt in ("A new session.", "A resumed one."):
        agent.adapter.write_text(earlier, "utf-8")
        agent.api.script += [agent.step(1, 5), agent.step(2, 5)]
        assert "lcc" not in agent.ask(prompt).stderr
        assert agent.adapter.read_text("utf-8") == current != earlier
        assert "recall" in [tool["name"] for tool in agent.api.turns[-1]["tools"]]


def test_pis_extension_follows(pi):
    assert_follows(pi)


def test_opencodes_plugin_follows(opencode):
    assert_follows(opencode)
