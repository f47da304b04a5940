"""No tool tells a model about a file that it may not read."""

import json
from pathlib import Path

import lcc
import sessions as s
from mcp_client import talk_in_process


def replies(*calls):
    """The text that the MCP server answers to each tool call."""

    async def talk(client):
        results = [await client.call_tool(name, given) for name, given in calls]
        return ["".join(part.text for part in result.content) for result in results]

    return talk_in_process(talk)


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
