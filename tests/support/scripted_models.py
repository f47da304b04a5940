"""Sessions to ask about, and models that answer by a script behind either API. No lcc code."""

import json
import random
import re
import uuid
from dataclasses import dataclass

import sessions as s
from conversations import check_valid
from lcc.testing import TranscriptBuilder
from loopback import Reply

GAP = "⟦?⟧"
PROMPT = "Move the ledger to the new schema. Never touch the {} folder while you work."


def session(seed, steps=40, lines=14, extra=""):
    """Messages in which the last quarter uses values and lines from the outputs before it."""
    chance = random.Random(seed)

    def word():
        return "".join(chance.choices("bcdfghklmnprstvz", k=7))

    builder = TranscriptBuilder().user(PROMPT.format(word() + "aeiou"))
    outputs = []
    for step in range(steps):
        rows = [f"{word()} = {word()}_{word()}({word()})" for _ in range(lines)]
        outputs.append(rows)
        if step < 0.8 * steps:
            text = "\n".join(rows) + (extra if step in (1, 0.7 * steps) else "")
            builder.call("Read", text, file_path=f"/srv/{word()}.py", limit=lines)
        else:
            row = chance.choice(outputs[step - int(0.8 * steps)][1:-1])
            builder.call("Edit", "Done.", file_path="/srv/a.py", old_string=row, new_string="")
    return builder.messages


@dataclass
class Seen:
    """A request, whatever its API."""

    tools: list
    context: str
    prompt: str
    calls: list
    """The names and arguments of the model's calls since the prompt."""
    results: list


def _strings(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for each in value for text in _strings(each)]
    return [value] if isinstance(value, str) else []


def _events(messages):
    for message in messages:
        content = message.get("content") or []
        if message["role"] == "tool":
            yield "result", content
            continue
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "tool_use":
                yield "call", (block["name"], block["input"])
            elif block["type"] == "tool_result":
                inner = block["content"]
                yield "result", inner if isinstance(inner, str) else inner[0]["text"]
            elif block["type"] == "text" and message["role"] != "system":
                yield message["role"], block["text"]
        for call in message.get("tool_calls", ()):
            yield "call", (call["function"]["name"], json.loads(call["function"]["arguments"]))


def seen_in(body):
    events = list(_events(body["messages"]))
    last = max(place for place, (kind, _) in enumerate(events) if kind == "user")
    opening = re.compile("Pause the task|Carry on with|This session is about to")
    start = list(opening.finditer(events[last][1]))[-1].start()
    texts = []
    for kind, value in events[:last]:
        texts += _strings(value[1] if kind == "call" else value)
    return Seen(
        tools=[tool.get("function", tool)["name"] for tool in body["tools"]],
        context="\n".join([*texts, events[last][1][:start]]),
        prompt=events[last][1][start:],
        calls=[value for kind, value in events[last:] if kind == "call"],
        results=[value for kind, value in events[last:] if kind == "result"],
    )


def _sides(seen):
    return re.search("<excerpt>\n(.*)\n</excerpt>", seen.prompt, re.S)[1].split(GAP)


def _read_gap(seen):
    """What fills the gap in the context or in a result, or `None`."""
    before, after = _sides(seen)
    pattern = (re.escape(before) or "^") + "([^\n]+?)" + (re.escape(after) or "$")
    for text in (seen.context, *seen.results):
        text = re.sub(r"\x1b\[[0-9;]*m", "", text)
        lines = (re.sub(r"^\s*\d+[\t→]", "", line).strip() for line in text.split("\n"))
        for found in re.finditer(pattern, "\n".join(filter(None, lines)), re.M):
            if "lcc recall" not in found[1]:
                return found[1]
    return None


def _other_prompts(seen):
    if "summary" in seen.prompt and GAP not in seen.prompt:
        return seen.context.partition("\n")[0]  # the user's first line, and no more
    name = next(tool for tool in seen.tools if not tool.endswith(("recall", "search")))
    return name, {}


def never_recalls(seen):
    if GAP not in seen.prompt:
        return _other_prompts(seen)
    return _read_gap(seen) or "unknown"


def perfect(seen):
    """It reads, and else searches for the excerpt and recalls the lines around each hit."""
    named = {tool.rpartition("__")[2]: tool for tool in seen.tools}
    if GAP not in seen.prompt or "recall" not in named or _read_gap(seen):
        return never_recalls(seen)
    if not seen.calls:
        cue = max("\n".join(_sides(seen)).split("\n"), key=len)
        return named["search"], {"query": cue.strip(), "limit": 7}
    hits = re.findall(r"(?m)^([0-9a-f]{12}):(\d+):", seen.results[0])
    if len(seen.calls) > len(hits):
        return "unknown"
    blob, line = hits[len(seen.calls) - 1]
    return named["recall"], {"id": blob, "lines": f"{max(int(line) - 8, 1)}-{int(line) + 8}"}


def guesses(seen):
    """It offers every word of the question, so it is right only if that gives the answer away."""
    return seen.prompt if GAP in seen.prompt else _other_prompts(seen)


def _anthropic_reply(body, move):
    assert body["max_tokens"]
    roles = [message["role"] for message in body["messages"]]
    assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"]
    # A model that thinks must get its signed thinking back with its call.
    for message in body["messages"]:
        if any(block.get("id", "").startswith("new") for block in message["content"]):
            assert message["content"][0]["signature"] == "signed"
    content = [{"type": "thinking", "thinking": "", "signature": "signed"}]
    if isinstance(move, str):
        content.append({"type": "text", "text": move})
    else:
        call = {"id": f"new{uuid.uuid4().hex}", "name": move[0], "input": move[1]}
        content.append({"type": "tool_use", **call})
    usage = {"input_tokens": 60, "cache_read_input_tokens": 30, "output_tokens": 7}
    usage["cache_creation_input_tokens"] = 10
    stop = "end_turn" if isinstance(move, str) else "tool_use"
    return {"role": "assistant", "content": content, "stop_reason": stop, "usage": usage}


def _chat_reply(move):
    message = {"role": "assistant", "content": move, "refusal": None}
    if not isinstance(move, str):
        function = {"name": move[0], "arguments": json.dumps(move[1])}
        call = {"id": f"new{uuid.uuid4().hex}", "type": "function", "function": function}
        message |= {"content": None, "tool_calls": [call]}
    usage = {"prompt_tokens": 100, "completion_tokens": 7}
    usage["prompt_tokens_details"] = {"cached_tokens": 30}
    stop = "stop" if isinstance(move, str) else "tool_calls"
    return {"choices": [{"message": message, "finish_reason": stop}], "usage": usage}


class ModelApi:
    """Both APIs. `model` gives a text, or a tool's name and arguments. `fault` may give a reply."""

    def __init__(self, model=perfect):
        self.model = model
        self.fault = lambda request: None
        self.answered = []

    def __call__(self, request):
        if reply := self.fault(request):
            return reply
        body = request.body
        try:
            check_valid(body["messages"])
            move = self.model(seen_in(body))
            if request.path == "/v1/messages":
                assert request.headers["anthropic-version"]
                reply = _anthropic_reply(body, move)
            else:
                assert request.path == "/v1/chat/completions"
                reply = _chat_reply(move)
        except (AssertionError, ValueError) as error:
            return Reply({"error": {"message": f"the mock refuses: {error!r}"}}, 418)
        self.answered.append(request.raw)
        return Reply(reply)


def write_sessions(folder, count, **options):
    """Write so many sessions, of Claude Code and Codex in turn, and return their folder."""
    for seed in range(count):
        as_records = s.codex if seed % 2 else s.claude
        s.write(as_records(session(seed, **options)), f"{folder}/{seed}.jsonl")
    return folder
