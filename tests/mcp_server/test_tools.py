"""The MCP server's tools, through the SDK's client and an older protocol."""

import base64
import json
import subprocess

import anyio

import lcc
import sessions as s
from mcp_client import SERVER, connected, server_in_a_thread

RUSSIAN = "\n\n".join(
    f"Абзац {n} рассказывает про сады, почву и дожди весной. " * 4 for n in range(30)
)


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
            assert "What stayed" in await call("explain")
            assert "Decisions (1 of" in await call("explain", limit=1)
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


def test_a_number_too_large_for_a_float_comes_back_as_it_was_sent():
    hello = {
        "protocolVersion": "2024-11-05",
        "capabilities": {},
        "clientInfo": {"name": "plain", "version": "1"},
    }
    messages = s.talk(0).call("Bash", s.log("a"), size="HUGE").chat().messages
    call = {"name": "compact_transcript", "arguments": {"messages": messages}}
    requests = [
        {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello},
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call},
    ]
    with server_in_a_thread() as server:
        server.stdin.write(s.as_lines(requests).replace(b'"HUGE"', b"1e400"))
        server.stdin.flush()
        server.stdout.readline()
        result = json.loads(server.stdout.readline())["result"]
    assert '"size":1e400' in result["content"][0]["text"]
