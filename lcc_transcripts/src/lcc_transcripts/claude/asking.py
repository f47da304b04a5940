"""Put a prompt of `lcc trial` to a model through the user's own Claude Code.

The client resumes a file with the history, with none of its own tools and none of the user's
plugins, hooks or memory. The exchange's tools are an MCP server that is spoken over the client's
own stdin and stdout, as the Agent SDK does it.
"""

from __future__ import annotations

import json
import os
import subprocess
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from lcc import LccError
from lcc.plugin import Ending, Exchange, ExchangeResult, mask_secrets, one_line, to_json
from lcc_transcripts._shared.programs import command_line, find_program
from lcc_transcripts._shared.records import Record, as_count, as_dict, as_list, as_str
from lcc_transcripts.claude.nodes import SYNTHETIC

_SERVER = "t"
_PREFIX = f"mcp__{_SERVER}__"
_OPTIONS = (
    *("--print", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"),
    *("--safe-mode", "--no-session-persistence", "--strict-mcp-config", "--tools", ""),
    *("--permission-mode", "dontAsk", "--allowedTools", f"mcp__{_SERVER}"),
)
_VARIABLES = {
    # Or an `@path` in an excerpt would send that file, unmasked.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    # Or the client would summarise the full context.
    "DISABLE_COMPACT": "1",
    # The client marks the end of the prompt, which no other request shares. The history has a mark
    # of ours, and the API limits how many there are and how their lifetimes mix.
    "DISABLE_PROMPT_CACHING": "1",
}
_EXIT_SECONDS = 10
_MESSAGE_CHARACTERS = 300


def ask(exchange: Exchange, folder: Path) -> ExchangeResult:
    program = find_program("claude")
    if not program:
        raise LccError("`claude` is not on PATH; install it, or give --api in place of --via")
    files = _write_files(exchange, folder)
    command = command_line(program, *_OPTIONS, f"--model={exchange.model}", *files)
    with (folder / "stderr").open("w+b") as errors:
        with subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | _VARIABLES,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as process:
            assert process.stdin and process.stdout
            try:
                result = _Dialogue(exchange, process.stdin).hold(process.stdout)
            except BaseException:
                process.terminate()  # it may be in the middle of a request
                raise
            finally:
                _end(process, process.stdin)
        if result:
            return result
        errors.seek(0)
        raise _failure(errors.read().decode(errors="replace"))


def _end(process: subprocess.Popen[bytes], stdin: IO[bytes]) -> None:
    """Close the client's input, and give it time to end by itself."""
    with suppress(OSError):
        stdin.close()
    try:
        process.wait(_EXIT_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()


def _failure(words: str) -> LccError:
    said = one_line(mask_secrets(words), _MESSAGE_CHARACTERS)
    return LccError(f'Claude Code gave no answer: "{said}"' if said else "Claude Code ended early")


def _write_files(exchange: Exchange, folder: Path) -> list[str]:
    """Write what the client is to load, and return the options that name it."""
    servers = {"mcpServers": {_SERVER: {"type": "sdk", "name": _SERVER}}}
    files = {
        "--resume": ("history.jsonl", "".join(_records(exchange))),
        "--system-prompt-file": ("system.txt", exchange.system),
        "--mcp-config": ("servers.json", to_json(servers)),
    }
    options = []
    for option, (name, text) in files.items():
        (folder / name).write_bytes(text.encode())
        options += [option, str(folder / name)]
    return options


def _records(exchange: Exchange) -> Iterator[str]:
    """Yield the history as the lines of a session file, with the tools under the client's names."""
    common = {"sessionId": str(uuid.uuid4()), "timestamp": datetime.now(UTC).isoformat()}
    parent = None
    for place, message in enumerate(exchange.history, 1):
        content = []
        for block in message["content"]:
            if block["type"] == "tool_use":
                block = block | {"name": _PREFIX + block["name"]}
            content.append(block)
        if place == len(exchange.history):
            content[-1] = content[-1] | {"cache_control": {"type": "ephemeral"}}
        own = str(uuid.uuid4())
        record = {"type": message["role"], "uuid": own, "parentUuid": parent, **common}
        # The client joins the assistant's records that have the same id, or none.
        body = {"id": f"msg_{place}", "role": message["role"], "content": content}
        yield to_json(record | {"message": body}) + "\n"
        parent = own


class _Dialogue:
    """Reads the client's events, and answers its requests."""

    def __init__(self, exchange: Exchange, stdin: IO[bytes]) -> None:
        self._exchange = exchange
        self._stdin = stdin
        self._results: dict[str, str | None] = {}
        """By the id of the call."""
        self._texts: dict[str, str] = {}
        """By the id of the response."""
        self._is_stopping = False

    def hold(self, lines: Iterable[bytes]) -> ExchangeResult | None:
        """Return the result, or `None` if the client ended without one."""
        content = [{"type": "text", "text": self._exchange.prompt}]
        self._send({"type": "user", "message": {"role": "user", "content": content}})
        for line in lines:
            try:
                event = as_dict(json.loads(line))
            except ValueError:
                continue  # a wrapper's own output
            if event.get("type") == "assistant":
                self._note_response(as_dict(event.get("message")))
            elif event.get("type") == "control_request":
                self._answer_request(event)
            elif event.get("type") == "result":
                return self._result_of(event)
        return None

    def _send(self, event: Mapping[str, Any]) -> None:
        with suppress(OSError):  # the client has ended, and its stderr says why
            self._stdin.write(to_json(event).encode() + b"\n")
            self._stdin.flush()

    def _note_response(self, message: Record) -> None:
        """Take in one block of a response. A call of an unknown tool shows only here."""
        if message.get("model") == SYNTHETIC:
            return
        response = as_str(message.get("id"))
        self._texts.setdefault(response, "")
        for block in map(as_dict, as_list(message.get("content"))):
            if block.get("type") == "text":
                self._texts[response] += as_str(block.get("text"))
            elif block.get("type") == "tool_use":
                name = as_str(block.get("name")).removeprefix(_PREFIX)
                self._result_for(as_str(block.get("id")), name, block.get("input"))

    def _result_for(self, call_id: str, name: str, arguments: object) -> str | None:
        if call_id not in self._results:
            self._results[call_id] = self._exchange.answer_call(name, arguments)
        if self._results[call_id] is None and not self._is_stopping:
            self._is_stopping = True
            request = {"request_id": "stop", "request": {"subtype": "interrupt"}}
            self._send({"type": "control_request", **request})
        return self._results[call_id]

    def _answer_request(self, event: Record) -> None:
        response: Record = {"request_id": event.get("request_id")}
        request = as_dict(event.get("request"))
        if request.get("subtype") == "mcp_message":
            message = as_dict(request.get("message"))
            result = self._serve(as_str(message.get("method")), as_dict(message.get("params")))
            reply = {"jsonrpc": "2.0", "id": message.get("id", 0), "result": result}
            response |= {"subtype": "success", "response": {"mcp_response": reply}}
        else:
            response |= {"subtype": "error", "error": "lcc answers only for its tools"}
        self._send({"type": "control_response", "response": response})

    def _serve(self, method: str, parameters: Record) -> Record:
        """Return the result of a request to the MCP server."""
        if method == "initialize":
            return {
                "protocolVersion": parameters.get("protocolVersion"),
                "capabilities": {"tools": {}},
                "serverInfo": {"name": _SERVER, "version": "1"},
            }
        if method == "tools/list":
            tools = []
            for name, description, schema in self._exchange.tools:
                tool = {"name": name, "description": description, "inputSchema": schema}
                tools.append(tool | {"_meta": {"anthropic/alwaysLoad": True}})
            return {"tools": tools}
        if method == "tools/call":
            call_id = as_str(as_dict(parameters.get("_meta")).get("claudecode/toolUseId"))
            name = as_str(parameters.get("name"))
            text = self._result_for(call_id, name, parameters.get("arguments"))
            return {"content": [{"type": "text", "text": text or "Stopped."}]}
        return {}

    def _result_of(self, event: Record) -> ExchangeResult:
        said = as_str(event.get("result")) or " ".join(map(as_str, as_list(event.get("errors"))))
        ending = Ending.DONE
        if event.get("stop_reason") in ("max_tokens", "refusal"):
            ending = Ending.CUT_OFF
        elif event.get("is_error") and not self._is_stopping:
            if "prompt is too long" not in said.lower():
                raise _failure(said)
            ending = Ending.TOO_LONG
        usage = as_dict(event.get("usage"))
        cached = as_count(usage.get("cache_read_input_tokens"))
        written = as_count(usage.get("cache_creation_input_tokens"))
        texts = list(self._texts.values())
        return ExchangeResult(
            text=texts[-1] if texts else "",
            ending=ending,
            responses=len(texts),
            input_tokens=as_count(usage.get("input_tokens")) + cached + written,
            cached_tokens=cached,
            output_tokens=as_count(usage.get("output_tokens")),
        )
