"""The real OpenCode 1 and 2, with lcc's plugin."""

import json

import pytest

import coding_agents as agents
import sessions as s
from claude_client import blocks, results, say, size_of, use
from lcc.plugin import digest_of

pytestmark = pytest.mark.clients


def test_five_windows_of_work_need_no_summary(opencode):
    assert "plugin" in opencode.run_example(0)
    agents.work_through_five_windows(opencode)
    schemas = {tool["name"]: tool["input_schema"] for tool in opencode.api.turns[-1]["tools"]}
    assert schemas["recall"]["required"] == ["id"]


def test_a_stored_session_is_compacted_copied_and_restored(opencode):
    api = opencode.api
    opencode.lcc("setup", "opencode")
    for name in ("shot.png", "attached.png"):
        (opencode.work / name).write_bytes(s.PNG)
    failing = opencode.shell("sort -s -k9 1.log; exit 3")
    api.script += [
        opencode.step(1, 100),
        [opencode.read("shot.png"), opencode.read("gone"), failing],
    ]
    api.script += [opencode.step(n, 200) for n in range(3, 14, 2)]
    api.script += [[opencode.read("1.log"), opencode.read("lost"), opencode.shell("echo end")]]
    api.script += [[opencode.shell(f"echo {n}")] for n in range(3)]
    opencode.ask("Read the logs.", "--file", "3.log", "--file", "attached.png")
    whole = api.turns[-1]

    opencode.lcc("compact", *s.ALL, "--fold", "none")
    opencode.ask("With stubs.")
    assert len(results(api.turns[-1])) == len(results(whole))
    assert len(s.ids_in(results(api.turns[-1]))) >= 8
    opencode.lcc("restore", opencode.reference)
    opencode.ask("Once more.")
    assert agents.extends(api.turns[-1], whole)

    assert f"opencode --session {opencode.session}" in opencode.run_example(1)
    opencode.lcc("compact", *s.ALL, "--min-reduction", "0")
    opencode.lcc("compact", *s.ALL, "-o", "copy.json")
    api.script.append([use("recall", id=digest_of(s.PNG)[:12])])
    api.script.append(lambda body: [opencode.write("notes.txt", agents.first_note(body))])
    api.script.append([opencode.shell(f"{agents.LCC} search step5_199")])
    opencode.ask("Go on.")
    folded, last = api.turns[-4], api.turns[-1]
    assert _size_of_messages(folded) < _size_of_messages(whole) / 2
    assert blocks(whole, "image") and not blocks(folded, "image")
    assert blocks(last, "tool_result")[-3]["content"][-1]["type"] == "image"
    assert "was not run" in results(last)[-2] and not (opencode.work / "notes.txt").exists()
    assert "step5_199 wrote" in results(last)[-1]

    # The plugin and the copy are two ways to one request.
    opencode.lcc("setup", "opencode", "--remove")
    opencode.run("opencode", *opencode.import_words, "copy.json")
    opencode.session = json.loads((opencode.work / "copy.json").read_bytes())["info"]["id"]
    opencode.ask("Go on.")
    assert agents.sent(api.turns[-1]) == agents.sent(folded)


def _size_of_messages(body):
    return size_of({"messages": body["messages"]})


def test_without_lcc_opencode_summarises_and_says_why_once(opencode):
    opencode.lcc("setup", "opencode")
    opencode.replace_lcc(None)
    opencode.env["OPENCODE_PRINT_LOGS"] = "1"  # or OpenCode 2 drops what its server prints
    opencode.api.script += [
        *(opencode.step(n, 900) for n in range(1, 16, 2)),
        [say("All is read.")],
    ]
    done = opencode.ask("Read the logs.")
    assert "All is read." in done.stdout and opencode.api.summaries
    assert done.stderr.count("lcc could not run") == 1 and "is missing" in done.stderr
