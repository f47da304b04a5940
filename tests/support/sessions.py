"""Small sessions in every format, and a plain reading of them that uses none of lcc's code."""

import base64
import json
import re
import uuid
from pathlib import Path

from lcc.testing import TranscriptBuilder

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "docs" / "sample-session.jsonl"
SESSION = "11111111-2222-4333-8444-555555555555"
EVERYTHING = {"provider": "recency", "reduce": 1}
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
IMAGE = {
    "type": "image",
    "source": {"type": "base64", "media_type": "image/png", "data": base64.b64encode(PNG).decode()},
}
TOO_DEEP = b"[" * 300 + b"]" * 300 + b"\n"
"""A line that makes a session unreadable."""
ALL = ("--provider", "recency", "--reduce", "1")
"""Options with which everything that is not protected leaves."""


def log(name, lines=40):
    return "".join(f"{name}_{n} wrote {n * 7919} rows to shard {n % 7}\n" for n in range(lines))


def talk(outputs=6, lines=40):
    builder = TranscriptBuilder().user("Find out why the import stalls.")
    for step in range(outputs):
        builder.call("Bash", log(f"step{step}", lines), command=f"./run {step}")
    return builder.chat()


def blocks_of(messages):
    return [(message["role"], block) for message in messages for block in message["content"]]


def claude_record(name, parent, role, content, **more):
    message = {"role": role, "content": content}
    if role == "assistant":
        usage = {"input_tokens": 7, "cache_read_input_tokens": 150_000, "output_tokens": 9}
        message |= {"id": more.pop("response", f"msg_{name}"), "usage": usage}
    record = {"type": role, "uuid": name, "parentUuid": parent, "sessionId": SESSION}
    return record | {"message": message} | more


def claude(messages, parent=None, prefix="u"):
    records = []
    for number, message in enumerate(messages):
        records.append(claude_record(f"{prefix}{number}", parent, *message.values()))
        parent = records[-1]["uuid"]
    return records


def _as_parts(content):
    if isinstance(content, str):
        return content
    url = "data:{media_type};base64,{data}"
    return [
        {"type": "input_text", "text": block["text"]}
        if block["type"] == "text"
        else {"type": "input_image", "image_url": url.format(**block["source"]), "detail": "high"}
        for block in content
    ]


def responses(messages):
    items = []
    for role, block in blocks_of(messages):
        if block["type"] == "text":
            part = {
                "type": "input_text" if role == "user" else "output_text",
                "text": block["text"],
            }
            items.append({"type": "message", "role": role, "content": [part]})
        elif block["type"] == "thinking":
            items.append({"type": "reasoning", "summary": [], "encrypted_content": "sealed"})
        elif block["type"] == "tool_use":
            call = {"type": "function_call", "call_id": block["id"], "name": block["name"]}
            items.append(call | {"arguments": json.dumps(block["input"], indent=1)})
        else:
            output = {"call_id": block["tool_use_id"], "output": _as_parts(block["content"])}
            items.append({"type": "function_call_output"} | output)
    return items


def codex(messages, thread=SESSION, first=0, **meta):
    header = {"type": "session_meta", "payload": {"id": thread, "cwd": "/srv/app"} | meta}
    items = ({"type": "response_item", "payload": item} for item in responses(messages))
    return [record | {"ordinal": n} for n, record in enumerate((header, *items), first)]


def chat(messages):
    converted = []
    for role, block in blocks_of(messages):
        if block["type"] == "text":
            converted.append({"role": role, "content": block["text"]})
        elif block["type"] == "tool_use":
            function = {"name": block["name"], "arguments": json.dumps(block["input"])}
            call = {"id": block["id"], "type": "function", "function": function}
            converted.append({"role": role, "content": None, "tool_calls": [call]})
        elif block["type"] == "tool_result":
            result = {"tool_call_id": block["tool_use_id"], "content": block["content"]}
            converted.append({"role": "tool"} | result)
    return converted


def rows(messages):
    """The shape of local-context-compiler and of the hook."""
    converted = []
    for number, (role, block) in enumerate(blocks_of(messages)):
        row = {"role": role, "text": block.get("text", ""), "toolUses": [], "handle": f"h{number}"}
        if block["type"] == "tool_use":
            use = {"tool_use_id": block["id"], "tool": block["name"], "input": block["input"]}
            row["toolUses"] = [use]
        elif block["type"] == "tool_result":
            text = block["content"] if isinstance(block["content"], str) else ""
            result = {"tool_use_id": block["tool_use_id"], "text": text}
            row["toolResults"] = [result | {"isError": block["is_error"]}]
        converted.append(row)
    return converted


def hook_event(messages, options=None, **more):
    event = {"session": SESSION, "cwd": "/srv/app", "trigger": "manual", "options": options or {}}
    return json.dumps(event | {"messages": rows(messages), "api": messages} | more).encode()


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def write(records, path=None):
    path = Path(path or f"{uuid.uuid4()}.jsonl")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_lines(records))
    return path


def records_in(data):
    data = data.read_bytes() if isinstance(data, Path) else data
    return [json.loads(line) for line in data.split(b"\n") if line.strip()]


def sent(data):
    """What a client would send from a file with no branches, thinking aside."""
    records = records_in(data)
    if records[0]["type"] == "session_meta":
        return [record["payload"] for record in records if record["type"] == "response_item"]
    chain = [record for record in records if "parentUuid" in record]
    assert [r["parentUuid"] for r in chain] == [None, *(r["uuid"] for r in chain[:-1])]
    return without_thinking(record["message"] for record in chain if "message" in record)


def without_thinking(messages):
    kept = ((m["role"], m["content"]) for m in messages)
    kept = (
        (r, c if isinstance(c, str) else [b for b in c if b["type"] != "thinking"]) for r, c in kept
    )
    return [{"role": role, "content": content} for role, content in kept if content]


def outputs(messages):
    return [b["content"] for _, b in blocks_of(messages) if b["type"] == "tool_result"]


def ids_in(anything):
    text = anything.decode() if isinstance(anything, bytes) else str(anything)
    return re.findall(r"lcc recall ([0-9a-f]{12})", text)


def is_stub(text):
    return bool(re.fullmatch(r"\[removed: [^\n]* · lcc recall [0-9a-f]{12}\]", text))


def outputs_in_file(path):
    messages = (record.get("message", {}) for record in records_in(path))
    return outputs(message for message in messages if isinstance(message.get("content"), list))
