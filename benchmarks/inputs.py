"""Inputs for the benchmarks: real logs of about 65,000 live tokens, and chains of them."""

import json
from pathlib import Path

import lcc
from lcc.plugin import estimate_tokens

UNIT_TOKENS = 65_000
SYSTEM_TOKENS = 33_000


def live_logs(folder):
    """The live context of each Claude Code log, and its size."""
    for path in sorted(Path(folder).rglob("*.jsonl")):
        result = lcc.compact(path.read_bytes(), provider="recency", reduce=0)
        if result.report.format == "claude-code" and not result.report.records_left_out:
            yield result.report.tokens_before, result.content


def chain(logs, tokens):
    """One session of about `tokens`: the logs one after another, with ids made distinct."""
    lines, parent, total, turn = [], None, 0, 0
    while total < tokens - UNIT_TOKENS / 2:
        size, content = logs[turn % len(logs)]
        lap = turn // len(logs)
        for raw in content.split(b"\n")[:-1]:
            record = json.loads(raw)
            if "parentUuid" in record:
                _make_distinct(record, f"-{turn}", lap)
                record["parentUuid"], parent = parent, record["uuid"]
            lines.append(json.dumps(record, ensure_ascii=False).encode(errors="backslashreplace"))
        total, turn = total + size, turn + 1
    return b"\n".join(lines) + b"\n"


def _make_distinct(record, suffix, lap):
    record["uuid"] += suffix
    message = record.get("message", {})
    if "id" in message:
        message["id"] += suffix
    for block in message["content"] if isinstance(message.get("content"), list) else ():
        for key in {"id", "tool_use_id"} & block.keys():
            block[key] += suffix
        if lap and isinstance(block.get("content"), str):
            # A log that is used again must not be a mere duplicate of itself.
            block["content"] = block["content"].replace("e", "eqxz"[lap % 4])


def logs_by_nearness(folder):
    return sorted(live_logs(folder), key=lambda log: abs(log[0] - UNIT_TOKENS))


def sessions(folder, scales):
    logs = logs_by_nearness(folder)
    return {scale: chain(logs, scale * UNIT_TOKENS) for scale in scales}


def with_usage(session):
    """The session with usage as if each request had read the last from the cache.

    A compacted copy has none, and `measure-session` would then skip its verdict.
    """
    lines, size, cached, response = [], SYSTEM_TOKENS, 0, None
    for record in map(json.loads, session.split(b"\n")[:-1]):
        message = record.get("message", {})
        if record.get("type") == "assistant":
            if message.get("id") != response:
                usage = {"cache_read_input_tokens": cached, "input_tokens": size - cached}
                cached, response = size, message.get("id")
            message["usage"] = usage
        size += estimate_tokens(json.dumps(message.get("content", "")))
        lines.append(json.dumps(record).encode())
    return b"\n".join(lines) + b"\n"


def messages_of(session):
    records = map(json.loads, session.split(b"\n")[:-1])
    return [
        {"role": record["type"], "content": record["message"]["content"]}
        for record in records
        if record.get("type") in ("user", "assistant")
    ]


def text_in(content):
    return content if isinstance(content, str) else "\n".join(b.get("text", "") for b in content)


def text_of(session):
    contents = (m["content"] for m in messages_of(session) if isinstance(m["content"], list))
    results = (b for content in contents for b in content if b["type"] == "tool_result")
    text = "Log\n\n" + "\n\n".join(text_in(block.get("content", "")) for block in results)
    return text.replace("\0", "").encode(errors="replace")


def hook_event(session):
    """What the plugin's module sends for this session."""
    messages, rows = messages_of(session), []
    for number, message in enumerate(messages):
        blocks = message["content"] if isinstance(message["content"], list) else []
        uses = [b for b in blocks if b["type"] == "tool_use"]
        results = [b for b in blocks if b["type"] == "tool_result"]
        rows.append(
            {
                "role": message["role"],
                "text": text_in(message["content"]),
                "handle": f"h{number}",
                "toolUses": [
                    {"tool_use_id": b["id"], "tool": b["name"], "input": b["input"]} for b in uses
                ],
                "toolResults": [
                    {
                        "tool_use_id": b["tool_use_id"],
                        "text": text_in(b.get("content", "")),
                        "isError": bool(b.get("is_error")),
                    }
                    for b in results
                ],
            }
        )
    event = {"session": "benchmark", "cwd": "/", "trigger": "manual", "options": {}}
    return json.dumps(event | {"messages": rows, "api": messages}).encode()


def write_huge_rollout(path, live_outputs, size):
    """A Codex rollout of `size` bytes: prompts that repeat an image, and then one checkpoint."""
    image = {"type": "input_image", "image_url": "data:image/png;base64," + "QUJD" * 250_000}
    prompt = {"type": "message", "role": "user", "content": [image]}

    def line(kind, payload):
        return json.dumps({"type": kind, "payload": payload}) + "\n"

    with path.open("w") as file:
        file.write(line("session_meta", {"id": "huge"}))
        dead = line("response_item", prompt)
        file.writelines([dead] * (size // len(dead)))
        file.write(line("compacted", {"message": "", "replacement_history": [prompt] * 8}))
        for number, text in enumerate(live_outputs):
            call = {"type": "function_call", "name": "exec_command", "arguments": "{}"}
            for item in (call, {"type": "function_call_output", "output": text}):
                file.write(line("response_item", item | {"call_id": f"c{number}"}))
