"""Nothing shows one conversation to another, or lets a folder or a model act as the user."""

import json
import os
import subprocess
import sys
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

import lcc
import sessions as s


@pytest.mark.parametrize("command", ["measure-session", "eval"])
def test_no_child_process_imports_from_the_working_folder(command):
    for name in ("signal", "pickle", "multiprocessing", "click", "lcc"):
        Path(f"{name}.py").write_text(f"open('{name}.ran', 'w').close()")
    for name in "ab":
        s.write(s.claude(s.talk(40, 5).messages), f"logs/{name}.jsonl")
    program = Path(sys.executable).with_name("lcc")
    done = subprocess.run([program, command, "logs", "--json"], capture_output=True)
    assert not list(Path().glob("*.ran"))
    assert json.loads(done.stdout)["sessions"] == 2


def array_about(fruit):
    messages = s.talk(0).call("Bash", s.log(fruit)).thinking(f"Is it {fruit}?").chat().messages
    return messages, lcc.compact(messages, provider="recency", reduce=1).content


def test_arrays_that_open_alike_are_searched_apart(cli):
    (apples, small_apples), (_, small_pears) = array_about("apple"), array_about("pear")
    for source in (apples, small_apples):
        assert lcc.search("apple_3", source)[0].exact
        assert not any("pear" in hit.text for hit in lcc.search("pear_3 wrote", source))
    assert not lcc.search("apple", small_pears)
    assert "pear_3" in cli("search", "pear_3").stdout
    assert "apple" not in cli("search", "apple_3 wrote").stdout


def test_a_quoted_stub_does_not_widen_a_search():
    (stub,) = s.outputs(json.loads(array_about("apple")[1]))
    quoting = s.talk(1).call("Bash", stub, command="cat notes").chat().messages
    assert not lcc.search("apple", lcc.compact(quoting, provider="recency", reduce=1).content)


@pytest.mark.parametrize("variable", ["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"])
def test_a_session_that_was_never_compacted_finds_nothing_of_another(cli, monkeypatch, variable):
    array_about("apple")
    monkeypatch.setenv(variable, s.SESSION)
    result = cli("search", "apple")
    assert result.stdout == "" and "Nothing has left this session" in result.said


def test_search_does_not_guess_which_of_two_clients_is_calling(cli, monkeypatch):
    cli("hook", "compact", stdin=s.hook_event(s.talk().messages))
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", s.SESSION)
    monkeypatch.setenv("CODEX_THREAD_ID", "started from that session's shell")
    assert "pass --session" in cli("search", "wrote", code=2).said


def replies(*calls):
    """The text that the MCP server answers to each tool call."""

    async def talk():
        arguments = ["-P", "-m", "lcc", "mcp"]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with Client(server) as client:
            results = [await client.call_tool(name, given) for name, given in calls]
        return ["".join(part.text for part in result.content) for result in results]

    return anyio.run(talk)


def test_no_tool_confirms_a_guess_at_a_file(monkeypatch):
    monkeypatch.setenv("LCC_RULES_MODE", "recoverable")
    secret = Path("secret.env").resolve()
    guess = s.talk(0).call("Read", s.log("key"), file_path=str(secret)).chat().messages
    log = s.write(s.claude(guess))

    def probe():
        compacted, inspected, measured = replies(
            ("compact_transcript", {"messages": guess, "rules_mode": "recoverable"}),
            ("inspect", {"text": json.dumps(guess)}),
            ("measure_session", {"path": str(log)}),
        )
        row = next(line for line in measured.splitlines() if "recoverable" in line)
        return compacted, inspected, row.split()[:-1]  # without the time that it took

    secret.write_text(s.log("key"))
    right = probe()
    assert s.ids_in(lcc.compact(guess).content)
    secret.write_text(s.log("other"))
    assert probe() == right


def test_no_tool_tells_the_size_of_a_file_that_is_no_session():
    for name in ("secret.txt", "secret.json"):
        Path(name).write_text(s.log("key"))
    names = ("secret.txt", "secret.json", "absent.json")
    assert len(set(replies(*[("measure_session", {"path": name}) for name in names]))) == 1
