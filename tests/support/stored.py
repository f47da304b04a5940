"""Write a conversation as pi and OpenCode store theirs."""

import re
from pathlib import Path

import sessions as s
from lcc._plugins.clients import open_named
from lcc._plugins.host import Host
from lcc._plugins.readers import read

START = 1_790_000_000_000
"""In milliseconds. Each message comes a second after the one before."""
MODEL = "claude-opus-4-5"


def _blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _pi_block(block):
    if block["type"] == "tool_use":
        call = {"type": "toolCall", "id": block["id"], "name": block["name"].lower()}
        return call | {"arguments": block["input"]}
    if block["type"] == "thinking":
        return {"type": "thinking", "thinking": block["thinking"], "thinkingSignature": "signed"}
    if block["type"] == "image":
        source = block["source"]
        return {"type": "image", "data": source["data"], "mimeType": source["media_type"]}
    return block


def _pi_messages(messages, model):
    names = {}
    for number, message in enumerate(messages):
        content = []
        for block in _blocks(message):
            if block["type"] == "tool_use":
                names[block["id"]] = block["name"].lower()
            if block["type"] != "tool_result":
                content.append(_pi_block(block))
                continue
            result = {"role": "toolResult", "toolCallId": block["tool_use_id"]}
            result |= {
                "toolName": names[block["tool_use_id"]],
                "isError": bool(block.get("is_error")),
            }
            yield result | {"content": list(map(_pi_block, _blocks(block)))}
        if message["role"] == "assistant":
            size = 3000 + len(str(messages[:number])) // 3
            usage = {"input": 7, "output": 9, "cacheRead": size, "cacheWrite": 0}
            response = {"api": "anthropic-messages", "provider": "anthropic", "model": model}
            response |= {"usage": usage | {"totalTokens": size + 16}, "stopReason": "stop"}
            yield {"role": "assistant", "content": content} | response
        elif content:
            yield {"role": "user", "content": content}


def pi_entry(name, parent, kind, **fields):
    links = {"id": name, "parentId": parent, "timestamp": "2026-09-21T14:13:20.000Z"}
    return {"type": kind} | links | fields


def pi_entries(messages, parent=None, first=0, model=MODEL):
    entries = []
    for number, message in enumerate(_pi_messages(messages, model), first):
        message["timestamp"] = START + 1000 * number
        entries.append(pi_entry(f"{number:08x}", parent, "message", message=message))
        parent = entries[-1]["id"]
    return entries


def pi_header(session=s.SESSION, project=None):
    header = {"type": "session", "version": 3, "id": session}
    return header | {"timestamp": "2026-09-21T14:13:20.000Z", "cwd": str(project or Path.cwd())}


def pi_session(entries, session=s.SESSION, project=None):
    """Writes a session in pi's own folder, and returns its path."""
    header = pi_header(session, project)
    folder = "--" + re.sub(r"[/\\:]", "-", header["cwd"].lstrip("/")) + "--"
    name = f"2026-09-21T14-13-20-000Z_{session}.jsonl"
    return s.write([header, *entries], Path.home() / ".pi/agent/sessions" / folder / name)


def _read(reference):
    host = Host.for_user({})
    return read(host, open_named(host, reference))


def context_of(reference):
    """The blocks that lcc takes a session to send."""
    return _read(reference).transcript.blocks


def history_of(reference):
    return list(_read(reference).history())


def contents_of(reference):
    return [(b.kind, b.role, b.call and b.call.id, b.content) for b in context_of(reference)]


class StoredPi:
    """One session of pi's, and what its extension would do for it."""

    name = "pi"
    adapter = ".pi/agent/extensions/lcc.js"

    def __init__(self, messages, session=s.SESSION, project=None, model=MODEL):
        self.id = session
        self.model = model
        self.reference = pi_session(pi_entries(messages, model=model), session, project)

    def _append(self, entries):
        with self.reference.open("ab") as file:
            file.write(s.as_lines(entries))

    def go_on(self, messages):
        entries = s.records_in(self.reference)
        self._append(pi_entries(messages, entries[-1]["id"], len(entries), self.model))

    def event(self, window):
        fields = {"session": self.id, "cwd": str(Path.cwd()), "file": str(self.reference)}
        limits = {"window": window, "output": 4000, "model": f"anthropic/{self.model}"}
        return fields | {"limits": limits, "history": s.records_in(self.reference)}

    def apply(self, reply):
        self._append(reply["changes"]["entries"])

    def delete(self):
        self.reference.unlink()
