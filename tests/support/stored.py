"""Write a conversation as pi and OpenCode store theirs."""

import json
import re
import sqlite3
from contextlib import closing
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
    characters = 0
    for message in messages:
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
            size = 3000 + characters // 3
            usage = {"input": 7, "output": 9, "cacheRead": size, "cacheWrite": 0}
            response = {"api": "anthropic-messages", "provider": "anthropic", "model": model}
            response |= {"usage": usage | {"totalTokens": size + 16}, "stopReason": "stop"}
            yield {"role": "assistant", "content": content} | response
        elif content:
            yield {"role": "user", "content": content}
        characters += len(str([message]))


def pi_entry(name, parent, kind, /, **fields):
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


_TIMES = "time_created INTEGER, time_updated INTEGER"
_SESSION = f"""(id TEXT PRIMARY KEY, project_id TEXT, parent_id TEXT, slug TEXT, directory TEXT,
    title TEXT, version TEXT, {_TIMES}, time_archived INTEGER, revert TEXT)"""
_TABLES = {
    1: f"""CREATE TABLE IF NOT EXISTS session {_SESSION};
    CREATE TABLE IF NOT EXISTS message (id TEXT PRIMARY KEY, session_id TEXT, {_TIMES}, data TEXT);
    CREATE TABLE IF NOT EXISTS part (id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT,
        {_TIMES}, data TEXT)""",
    2: f"""CREATE TABLE IF NOT EXISTS session_v2 {_SESSION};
    CREATE TABLE IF NOT EXISTS session_message (id TEXT PRIMARY KEY, session_id TEXT, type TEXT,
        seq INTEGER, {_TIMES}, data TEXT);
    CREATE TABLE IF NOT EXISTS session_part (message_id TEXT, session_id TEXT, ordinal INTEGER,
        data TEXT)""",
}


def _data_url(image):
    return f"data:{image['source']['media_type']};base64,{image['source']['data']}"


def _without(record, *keys):
    return json.dumps({key: value for key, value in record.items() if key not in keys})


class StoredOpenCode1:
    """One session in OpenCode's database, and what its plugin would send lcc."""

    name = "opencode"
    adapter = ".config/opencode/plugins/lcc.js"
    line = 1
    table = "session"

    def __init__(self, messages, session="one", project=None, model=MODEL, database="opencode.db"):
        self.id = f"ses_{session}"
        self.reference = f"opencode:{self.id}"
        self.model = model
        self.history = []
        self._size = 3000
        self.database = Path.home() / ".local/share/opencode" / database
        self.database.parent.mkdir(parents=True, exist_ok=True)
        (Path.home() / self.adapter).parent.mkdir(parents=True, exist_ok=True)
        (Path.home() / self.adapter).write_text(
            "// Written by `lcc setup`, which overwrites any change.\n"
        )
        row = (self.id, "global", None, "calm-otter", str(project or Path.cwd()), "A test", "1")
        statement = f"INSERT INTO {self.table} VALUES (?,?,?,?,?,?,?,?,?,NULL,NULL)"
        self.execute(statement, [(*row, START, START)])
        self.go_on(messages)

    def execute(self, statement, rows=((),)):
        with closing(sqlite3.connect(self.database)) as database, database:
            database.executescript(f"PRAGMA synchronous = OFF; {_TABLES[self.line]}")
            database.executemany(statement, rows)

    def go_on(self, messages):
        results = {}
        for message in messages:
            for block in _blocks(message):
                if block["type"] == "tool_result":
                    results[block["tool_use_id"]] = block
        start = len(self.history)
        for message in messages:
            blocks = [block for block in _blocks(message) if block["type"] != "tool_result"]
            if message["role"] == "assistant":
                tokens = {"input": 7, "output": 9, "reasoning": 0}
                tokens["cache"] = {"read": self._size, "write": 0}
                parts = [self._part(block, results) for block in blocks]
                self.append_response(parts, tokens=tokens, finish="stop")
            elif blocks:
                self.append_prompt(blocks)
            self._size += len(str(message)) // 3
        self.store(start)

    def stamps(self, role):
        time = {"created": START + 1000 * len(self.history)}
        if role == "assistant":
            time["completed"] = time["created"]
        return {"id": f"msg_{self.id[4:]}{len(self.history):06}", "time": time}

    def _part(self, block, results):
        if block["type"] == "thinking":
            signature = {"anthropic": {"signature": "signed"}}
            return {"type": "reasoning", "text": block["thinking"], "metadata": signature}
        if block["type"] == "image":
            return {"type": "file", "mime": "image/png", "url": _data_url(block)}
        if block["type"] == "text":
            return block
        result = results[block["id"]]
        text, *pictures = _blocks(result)
        state = {"status": "error", "input": block["input"], "error": text["text"], "time": {}}
        if not result.get("is_error"):
            state = {"status": "completed", "input": block["input"], "output": text["text"]}
            state |= {"metadata": {"output": text["text"], "exit": 0}, "title": "", "time": {}}
        if pictures:
            state["attachments"] = [self._part(picture, results) for picture in pictures]
        return {
            "type": "tool",
            "tool": block["name"].lower(),
            "callID": block["id"],
            "state": state,
        }

    def append(self, parts, **fields):
        info = self.stamps(fields["role"]) | {"sessionID": self.id} | fields
        ids = {"sessionID": self.id, "messageID": info["id"]}
        parts = [part | ids | {"id": f"prt_{info['id']}{n:03}"} for n, part in enumerate(parts)]
        self.history.append({"info": info, "parts": parts})

    def append_prompt(self, blocks):
        model = {"providerID": "anthropic", "modelID": self.model}
        self.append(
            [self._part(block, {}) for block in blocks], role="user", agent="build", model=model
        )

    def append_response(self, parts, **fields):
        parts = [{"type": "step-start"}, *parts, {"type": "step-finish"}]
        self.append(parts, role="assistant", modelID=self.model, **fields)

    def store(self, start):
        messages, parts = [], []
        for message in self.history[start:]:
            info = message["info"]
            times = [info["time"]["created"]] * 2
            messages.append((info["id"], self.id, *times, _without(info, "id", "sessionID")))
            for part in message["parts"]:
                data = _without(part, "id", "sessionID", "messageID")
                parts.append((part["id"], info["id"], self.id, *times, data))
        self.execute("INSERT INTO message VALUES (?,?,?,?,?)", messages)
        self.execute("INSERT INTO part VALUES (?,?,?,?,?,?)", parts)

    def summarise(self, summary, kept_from):
        """Adds a compaction that keeps the messages from this index on."""
        start = len(self.history)
        tail = self.history[kept_from]["info"]["id"]
        self.append([{"type": "compaction", "auto": False, "tail_start_id": tail}], role="user")
        parent = self.history[-1]["info"]["id"]
        fields = {"summary": True, "finish": "stop", "parentID": parent}
        self.append_response([{"type": "text", "text": summary}], **fields)
        self.store(start)

    def undo(self, count):
        """Marks the last messages as undone, as OpenCode does until the next prompt. 0 redoes."""
        first = self.history[-count]
        mark = json.dumps({"messageID": first.get("info", first)["id"]}) if count else None
        self.execute(f"UPDATE {self.table} SET revert = ? WHERE id = ?", [(mark, self.id)])

    def revert(self, count):
        """Deletes the last messages."""
        ids = [(each.get("info", each)["id"],) for each in self.history[-count:]]
        table = "message" if self.line == 1 else "session_message"
        self.execute(f"DELETE FROM {table} WHERE id = ?", ids)

    def event(self, window):
        limits = {"line": self.line, "context": window, "output": 16_000}
        return {
            "session": self.id,
            "cwd": str(Path.cwd()),
            "limits": limits,
            "history": self.history,
        }

    def apply(self, reply):
        """The plugin reads the pass from the file that lcc has written."""

    def delete(self):
        self.execute(f"DELETE FROM {self.table} WHERE id = ?", [(self.id,)])


class StoredOpenCode2(StoredOpenCode1):
    line = 2
    table = "session_v2"

    def _part(self, block, results):
        if block["type"] == "thinking":
            return {
                "type": "reasoning",
                "text": block["thinking"],
                "native": {"signature": "signed"},
            }
        if block["type"] == "image":
            return {"type": "file", "mime": "image/png", "uri": _data_url(block)}
        if block["type"] == "text":
            return block
        result = results[block["id"]]
        content = [self._part(each, results) for each in _blocks(result)]
        state = {"status": "completed", "input": block["input"], "content": content, "metadata": {}}
        if result.get("is_error"):
            error = {"type": "tool.execution", "message": content[0]["text"]}
            state = {"status": "error", "input": block["input"], "error": error}
        call = {"type": "tool", "id": block["id"], "name": block["name"].lower()}
        return call | {"executed": False, "state": state}

    def append(self, kind, **fields):
        self.history.append(self.stamps(kind) | {"type": kind} | fields)

    def append_prompt(self, blocks):
        text = "".join(block.get("text", "") for block in blocks)
        files = []
        for block in blocks:
            if block["type"] == "image":
                file = {"data": block["source"]["data"], "mime": "image/png"}
                files.append(file | {"source": {"type": "inline"}, "name": "shot.png"})
        if self.history:
            self.append("idle", outcome="succeeded")
        self.append("user", text=text, files=files)

    def append_response(self, parts, **fields):
        model = {"id": self.model, "providerID": "anthropic"}
        self.append("assistant", agent="build", model=model, content=parts, **fields)

    def store(self, start):
        messages, parts = [], []
        for seq, message in enumerate(self.history[start:], start):
            if message["type"] == "assistant" and seq % 2:  # OpenCode has both ways
                for ordinal, part in enumerate(message["content"]):
                    parts.append((message["id"], self.id, ordinal, json.dumps(part)))
                message = message | {"content": []}
            times = [message["time"]["created"]] * 2
            data = _without(message, "id", "type")
            messages.append((message["id"], self.id, message["type"], seq, *times, data))
        self.execute("INSERT INTO session_message VALUES (?,?,?,?,?,?,?)", messages)
        self.execute("INSERT INTO session_part VALUES (?,?,?,?)", parts)

    def summarise(self, summary, kept_from):
        metadata = {"keepID": self.history[kept_from]["id"]}
        self.append(
            "compaction", status="completed", reason="manual", summary=summary, metadata=metadata
        )
        self.store(len(self.history) - 1)
