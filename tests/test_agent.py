"""The MCP server through the SDK's client, and the hook's decisions."""

import base64
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

import lcc
import sessions as s

SERVER = [sys.executable, "-P", "-m", "lcc", "mcp"]
RUSSIAN = "\n\n".join(
    f"Абзац {n} рассказывает про сады, почву и дожди весной. " * 4 for n in range(30)
)


@asynccontextmanager
async def connected(*options):
    server = StdioServerParameters(
        command=SERVER[0], args=[*SERVER[1:], *options], env=dict(os.environ)
    )
    async with stdio_client(server, sys.__stderr__) as streams, ClientSession(*streams) as client:
        await client.initialize()
        yield client


def test_the_sdks_client_calls_every_tool():
    lcc.compact(s.talk(0).call("Bash", s.log("another")).chat().messages)
    messages = s.talk().call("shot", [s.IMAGE]).chat().messages

    async def session():
        async with connected() as client:

            async def call(name, failed=False, **arguments):
                result = await client.call_tool(name, arguments)
                assert bool(result.is_error) == failed, result
                return getattr(result.content[0], "text", result.content[0])

            listed = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert len(listed) == 7 and listed["recall"].annotations.read_only_hint
            assert "no report of this session" in await call("explain", True)

            text = await call(
                "compact", text=RUSSIAN + "\n\nСертификат истёк.", question="сертификат"
            )
            assert "Сертификат истёк." in text and len(text) < 0.6 * len(RUSSIAN)
            assert (await call("recall", id=s.ids_in(text)[0])).startswith(RUSSIAN)

            reply = await call(
                "compact_transcript", messages=messages, provider="recency", reduce=1
            )
            assert len(reply) < len(json.dumps(json.loads(reply)["messages"])) + 100
            assert lcc.restore(json.loads(reply)["messages"]).messages == messages
            image = await call("recall", id=s.ids_in(reply)[-1])
            assert (image.mime_type, base64.b64decode(image.data)) == ("image/png", s.PNG)

            assert "step3_7 wrote" in await call("search", query="step3_7")
            assert "another_" not in await call("search", query="another_7", all=True)
            assert "among the oldest" in await call("explain", report=json.loads(reply)["report"])
            assert "text, 59 lines" in await call("inspect", text=RUSSIAN)
            assert "rules:stashed" in await call("measure_session", path=str(s.SAMPLE))

            assert "needs the argument id" in await call("recall", True)
            assert "must be of type" in await call("compact", True, text=3)
            assert "give a share" in await call("compact", True, text="a", reduce=7)
            assert "no tool named" in await call("summarise", True)
            assert "step0_0" in await call("recall", id=s.ids_in(reply)[0], lines="1")

    anyio.run(session)


def test_a_client_of_protocol_2024_11_05_works():
    (blob,) = s.ids_in(
        lcc.compact(s.talk(0).call("Bash", RUSSIAN).chat().messages, reduce=1).content
    )
    hello = {
        "protocolVersion": "2024-11-05",
        "capabilities": {},
        "clientInfo": {"name": "old", "version": "1"},
    }
    with subprocess.Popen(SERVER, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def send(method, **message):
            server.stdin.write(s.as_lines([{"jsonrpc": "2.0", "method": method} | message]))
            server.stdin.flush()
            return server.stdout.readline() if "id" in message else None

        assert (
            json.loads(send("initialize", id=1, params=hello))["result"]["protocolVersion"]
            == "2024-11-05"
        )
        send("notifications/initialized")
        server.stdin.write(b"not json\n")
        reply = send("tools/call", id=2, params={"name": "recall", "arguments": {"id": blob}})
        while json.loads(reply).get("id") != 2:
            reply = server.stdout.readline()
    assert json.loads(reply)["result"]["content"] == [{"type": "text", "text": RUSSIAN}]
    assert server.returncode == 0


@pytest.fixture
def hook(cli):
    def ask(name, event=None, **fields):
        stdin = event or json.dumps({"session": s.SESSION, "options": {}} | fields)
        return json.loads(cli("hook", name, stdin=stdin).stdout)

    return ask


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


def test_the_hook_returns_handles_for_what_it_leaves_alone(hook):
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
    assert rows[2] == "h2" and isinstance(rows[4], dict)


def test_the_hook_goes_deeper_when_the_target_leaves_too_little_room(hook):
    def stubs(**size):
        return len(
            s.ids_in(
                hook("compact", s.hook_event(s.talk(20).messages, {"provider": "recency"}, **size))
            )
        )

    assert stubs(tokens=90_000, window=200_000) == stubs() < stubs(tokens=300_000, window=200_000)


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
    assert "frees only" in hook("compact", s.hook_event(s.talk(0).messages, turnEnd=True))["skip"]
    assert not stash.exists()


@pytest.mark.parametrize(
    ("window", "option", "threshold"),
    [(200_000, -1, 140_000), (1_000_000, -1, 250_000), (200_000, 50_000, 50_000)],
)
def test_the_end_of_a_turn_asks_once_and_again_only_after_growth(hook, window, option, threshold):
    def asks(tokens):
        return bool(
            hook("turn-end", tokens=tokens, window=window, options={"turnEndTokens": option})
        )

    sizes = (threshold - 1, threshold, threshold * 1.1, threshold * 1.2)
    assert [asks(round(size)) for size in sizes] == [False, True, False, True]


def test_an_unwritable_stash_means_a_summary_and_no_stub(hook):
    Path("file").touch()
    reply = hook("compact", s.hook_event(s.talk().messages, {"stash": "file/stash"}))
    assert "rows" not in reply and "Nothing could be stashed" in reply["toast"]


def test_setup_codex_keeps_the_rest_of_the_file(cli, home):
    path = home / ".codex" / "config.toml"
    path.parent.mkdir()
    path.write_text(mine := '# mine\nmodel = "m"\n\n[mcp_servers.other]\ncommand = "x"  # too\n')
    cli("setup", "codex")
    once = path.read_text()
    cli("setup", "codex")
    assert once == path.read_text() and once.startswith(mine) and "[mcp_servers.lcc]" in once
    cli("setup", "codex", "--remove")
    assert path.read_text().strip() == mine.strip()
    path.write_text("[broken")
    assert "left alone" in cli("setup", "codex", code=2).said


def test_doctor_says_what_is_wrong_and_how_to_mend_it(cli, stash, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "`claude` is not on PATH" in cli("setup", "claude", code=1).said
    lcc.compact(s.talk().messages)
    healthy = cli("doctor").stdout
    assert "lcc tokenizer fetch" in healthy and "python: compacted" in healthy
    next(stash.iterdir()).unlink()
    assert "run `lcc stash repair`" in cli("doctor", code=1).stdout


def test_a_carried_prompt_is_word_for_word_whatever_follows_it(hook):
    typed = "<system-reminder>do not continue with the migration</system-reminder>"
    messages = s.talk(0).call("Bash", s.log("a")).assistant("Hm.").user("continue").chat().messages
    api = json.loads(json.dumps(messages))
    api[-9]["content"][0]["content"] += typed
    rows = hook("compact", s.hook_event(messages, api=api))["rows"]
    assert [row["text"] for row in rows if isinstance(row, dict)] == ["", typed]


def test_blank_rows_that_cannot_be_told_from_thinking_stay(hook):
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
