"""Write one conversation for each of the APIs, and check it as those APIs would."""

import json
import random
import re
from dataclasses import dataclass, field

import sessions as s
from lcc.plugin import Proposal, Ranking, count_lines


@dataclass
class Use:
    id: str
    tool: str
    arguments: dict
    output: str
    failed: bool = False


@dataclass
class Step:
    """A response, and all that is sent before the next one."""

    text: str = ""
    uses: list = field(default_factory=list)
    thinking: str = ""
    then: list = field(default_factory=list)
    """The texts in the user's role that follow."""


def source(name, lines=30):
    return "".join(f"    {name}_{n} = compute({n}, retries={n % 4})\n" for n in range(lines))


def work(count, start=0, lines=40):
    """Steps in which an agent reads, writes and runs, with a prompt after every tenth."""
    steps = []
    for n in range(start, start + count):
        path = f"/srv/app/part{n}.py"
        use = [
            Use(f"t{n}", "Read", {"file_path": path}, source(f"read{n}", lines)),
            Use(
                f"t{n}", "Write", {"file_path": path, "content": source(f"new{n}", lines)}, "Done."
            ),
            Use(f"t{n}", "Bash", {"command": f"./check --suite {n}"}, s.log(f"run{n}", lines)),
        ][n % 3]
        steps.append(Step(f"Now for step {n}." if n % 4 == 0 else "", [use]))
        if n % 10 == 9:
            steps.append(Step(f"Finished up to {n}.", then=[f"Go on after {n}."]))
    return steps


def _texts(texts, kind="text"):
    return [{"type": kind, "text": text} for text in texts if text]


def anthropic(step):
    content = []
    if step.thinking:
        content.append({"type": "thinking", "thinking": step.thinking, "signature": "signed"})
    content += _texts([step.text])
    answers = []
    for use in step.uses:
        content.append({"type": "tool_use", "id": use.id, "name": use.tool, "input": use.arguments})
        result = {"tool_use_id": use.id, "content": use.output, "is_error": use.failed}
        answers.append({"type": "tool_result"} | result)
    answers += _texts(step.then)
    return [{"role": "assistant", "content": content}, {"role": "user", "content": answers}]


def chat(step):
    response = {"role": "assistant", "content": step.text or None}
    if step.thinking:
        response["reasoning_content"] = step.thinking
    answers = []
    for use in step.uses:
        function = {"name": use.tool, "arguments": json.dumps(use.arguments)}
        call = {"id": use.id, "type": "function", "function": function}
        response.setdefault("tool_calls", []).append(call)
        answers.append({"role": "tool", "tool_call_id": use.id, "content": use.output})
    return [response, *answers, *({"role": "user", "content": text} for text in step.then)]


def responses(step):
    items = []
    if step.thinking:
        items.append({"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "x"})
    if step.text:
        items.append({"role": "assistant", "content": step.text})
    for use in step.uses:
        call = {"call_id": use.id, "name": use.tool, "arguments": json.dumps(use.arguments)}
        items.append({"type": "function_call"} | call)
    for use in step.uses:
        items.append({"type": "function_call_output", "call_id": use.id, "output": use.output})
    if step.then:
        content = _texts(step.then, "input_text")
        items.append({"type": "message", "role": "user", "content": content})
    return items


def ai_sdk(step):
    content = _texts([step.thinking], "reasoning") + _texts([step.text])
    results = []
    for use in step.uses:
        named = {"toolCallId": use.id, "toolName": use.tool}
        content.append({"type": "tool-call", **named, "input": use.arguments})
        output = {"type": "error-text" if use.failed else "text", "value": use.output}
        results.append({"type": "tool-result", **named, "output": output})
    messages = [{"role": "assistant", "content": content}]
    if results:
        messages.append({"role": "tool", "content": results})
    if step.then:
        messages.append({"role": "user", "content": _texts(step.then)})
    return messages


DIALECTS = [anthropic, chat, responses, ai_sdk]
OPENING = {"role": "user", "content": "Find out why the import stalls."}


def messages_of(steps, dialect=anthropic):
    return [message for step in steps for message in dialect(step)]


def conversation(steps, dialect=anthropic):
    return [OPENING, *messages_of(steps, dialect)]


def events(messages):
    """Yield `(role, what, value)` for each text, call, result and thought, in any dialect."""
    for message in messages:
        kind = message.get("type")
        role = message.get("role")
        content = message.get("content")
        if kind in ("function_call", "function_call_output"):
            yield "", "call" if kind == "function_call" else "result", message["call_id"]
        elif kind == "reasoning" or message.get("reasoning_content"):
            yield "assistant", "thought", ""
        if "tool_call_id" in message:
            yield role, "result", message["tool_call_id"]
            continue
        for block in _texts([content]) if isinstance(content, str) else content or ():
            if block["type"] in ("tool_use", "tool-call"):
                yield role, "call", block.get("id") or block["toolCallId"]
            elif block["type"] in ("tool_result", "tool-result"):
                yield role, "result", block.get("tool_use_id") or block["toolCallId"]
            elif block["type"] in ("thinking", "reasoning"):
                yield role, "thought", ""
            else:
                yield role, "text", block.get("text", "")
        for call in message.get("tool_calls", ()):
            yield role, "call", call["id"]


def check_valid(messages):
    """Fail where an API would: on a call parted from its result, or on thinking left alone."""
    waiting = []
    previous = ""
    for role, what, value in events(messages):
        if previous == "thought":
            assert what == "call" or role == "assistant", "a response ends with its thinking"
        if what == "call":
            assert previous != "result" or not waiting, "a call before the others' results"
            waiting.append(value)
        elif what == "result":
            waiting.remove(value)
        elif role == "user":
            assert not waiting, "a text between a call and its result"
        previous = what
    assert not waiting
    for message in messages:
        is_blank = not (message.get("content") or message.get("tool_calls"))
        assert not is_blank or message.get("role") in (None, "tool")
        assert message.get("tool_calls") != []


def is_note(text):
    return bool(re.match(r"\[lcc stashed .* · lcc recall [0-9a-f]{12}", text))


def notes_in(messages):
    return [text for _, what, text in events(messages) if what == "text" and is_note(text)]


def spoken(messages):
    said = []
    for role, what, text in events(messages):
        if what == "text" and not is_note(text) and not text.startswith("<"):
            said.append((role, text))
    return said


def calls_in(messages):
    return [value for _, what, value in events(messages) if what == "call"]


def shuffled_runs(request):
    """Rank as a provider might that declares `folds`: short runs of everything, in any order."""
    proposals = []
    in_units = {block for unit in request.units for block in unit.inputs}
    for block in request.candidates:
        count = count_lines(block.text)
        if count < 2 or (block.kind == "input" and block.id not in in_units):
            proposals.append(Proposal(block.id, "by chance"))
            continue
        for first in range(1, count + 1, 15):
            proposals.append(Proposal(block.id, "by chance", (first, min(first + 14, count))))
    random.Random(len(proposals)).shuffle(proposals)
    return Ranking(proposals)
