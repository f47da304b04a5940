"""Anthropic's API and both of OpenAI's on loopback, with one model that reads files by a script.

It refuses what the real ones do: a request over the window, half a pair, and thinking whose history
has changed. Every conversation gets the same call ids, and is known only by what the model said.
"""

import hashlib
import json
import re
import threading
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import platformdirs

import conversations as c
import sessions as s
from conversations import Step, Use
from lcc.plugin import estimate_tokens
from loopback import Reply, Server, event_stream

TOKENS = 16_000
MODELS = {"anthropic": "claude-opus-5-5", "chat": "gpt-5.1", "responses": "gpt-5.1"}
PROMPT = "Find out why the import stalls."
_HIDDEN_TOKENS = 2000
"""What the API adds to each request, which only its counts can tell."""
_RATIOS = {"anthropic": 1.5, "chat": 1.25, "responses": 1.25}
_STEPS_IN_A_TURN = 12


class ScriptedApi(Server):
    """After `steps` of reading, the model searches and recalls, and then says that it is done."""

    def __init__(self, steps, *, lines=60, odd_steps=True):
        """With `odd_steps`, the model also reads a picture and a file that does not exist."""
        super().__init__(self._answer)
        self.steps = steps
        self.odd_steps = odd_steps
        self._lines = lines
        self.tool_prefix = ""
        self.limit = TOKENS
        self.has_ids_by_job = False
        self.sent = defaultdict(list)
        """By job, the messages of each request."""
        self.sizes = defaultdict(list)
        self.said = defaultdict(list)
        self.answers = defaultdict(dict)
        """By job, what lcc's tools answered to each question."""
        self.refusals = []
        self.fails_at = set()
        """The steps whose first request fails."""
        self.other_calls = {}
        """By step, what the model calls instead."""
        self.before_each = lambda job, step: None
        self._lock = threading.Lock()
        Path("shot.png").write_bytes(s.PNG)

    def log_of(self, job, step):
        return s.log(f"job{job}step{step}", self._lines)

    def check_passes_are_due(self):
        """Fail if the prefix changed while the window still had room."""
        assert self.passes()
        for number in self.passes():
            assert self.sizes[0][number - 1] > 0.7 * TOKENS, (number, self.sizes[0])

    def check_recalled(self, job=0):
        answers = self.answers[job]
        assert f"job{job}step1_30 wrote" in answers["ours"]
        assert answers["recalled"] == self.log_of(job, 1)
        assert answers["mistake"].startswith("Error: ")

    def passes(self, job=0):
        """The numbers of the requests that did not open with the one before."""
        pairs = enumerate(pairwise(self.sent[job]), 1)
        return [number for number, (old, new) in pairs if new[: len(old)] != old]

    def check_five_windows(self):
        """Fail unless five windows went by, with every message, in passes that were recorded."""
        assert not self.refusals
        logs = [estimate_tokens(path.read_text()) for path in Path().glob("*.log")]
        assert min(_RATIOS.values()) * sum(logs) > 5 * TOKENS
        spoken = [text for _, text in c.spoken(self.sent[0][-1])]
        assert [text for text in spoken if text.startswith("Job ")] == self.said[0][:-1]
        assert spoken.count(PROMPT) == 1
        assert spoken.count("Go on.") == self.steps // _STEPS_IN_A_TURN
        reports = list(platformdirs.user_data_path("lcc", False).glob("reports/*.json"))
        assert 5 <= len(self.passes()) == len(reports) <= self.steps / 2, self.passes()

    def _answer(self, request):
        body = request.body
        api = "chat" if "chat" in request.path else "responses" if "input" in body else "anthropic"
        messages = body.get("messages") or body["input"]
        said = re.findall(r"Job (\d+), step (\d+)\.", json.dumps(messages))
        with self._lock:
            job, step = (int(said[-1][0]), int(said[-1][1]) + 1) if said else (len(self.sent), 0)
            self.sent[job] += []
        self.before_each(job, step)
        size = _size(api, body)
        try:
            assert size <= self.limit, f"the request has {size} tokens"
            assert "lcc_place" not in request.raw.decode()
            c.check_valid(messages)
            _check_reasoning(messages)
        except (AssertionError, ValueError) as error:
            self.refusals.append(f"step {step}: {error!r}")
            return Reply({"error": {"message": self.refusals[-1]}}, 400)
        self.sent[job].append(messages)
        self.sizes[job].append(size)
        if step in self.fails_at:
            self.fails_at.remove(step)
            return Reply({"error": {"message": "Try again."}}, 400)
        response = self._respond(job, step, messages)
        self.said[job].append(response.text)
        return _WRITERS[api](response, step, size, body)

    def _respond(self, job, step, messages):
        uses = []
        for number, (tool, arguments) in enumerate(self._calls(job, step, messages)):
            ending = f"_{job}" if self.has_ids_by_job else ""
            uses.append(Use(f"call_{step}_{number}{ending}", tool, arguments, ""))
        text = f"Job {job}, step {step}." + (" Done." if step >= self.steps and not uses else "")
        return Step(text, uses, thinking=f"Pondering{job}x{step} what comes next.")

    def _calls(self, job, step, messages):
        if step in self.other_calls:
            return self.other_calls[step]
        if step >= self.steps:
            return self._questions(job, step - self.steps, messages)
        if step % _STEPS_IN_A_TURN == _STEPS_IN_A_TURN - 1:
            return []
        Path(f"{job}-{step}.log").write_text(self.log_of(job, step))
        paths = [f"{job}-{step}.log"]
        if self.odd_steps and step % 8 == 2:
            paths += ["shot.png"] if step == 2 else ["missing.log"]
        elif step % 8 == 5:
            Path(f"{job}-{step}b.log").write_text(self.log_of(job, f"{step}b"))
            paths.append(f"{job}-{step}b.log")
        return [("read_file", {"path": path}) for path in paths]

    def _questions(self, job, number, messages):
        answers = self.answers[job]
        search, recall = self.tool_prefix + "search", self.tool_prefix + "recall"
        if number == 0:
            queries = [f"job{job}step1_30", f"job{1 - job}step1_30", "shot.png"]
            return [(search, {"query": query}) for query in queries]
        if number == 1:
            found = _results(messages, self.steps)
            answers.update(zip(["ours", "theirs", "shot"], map(str, found), strict=True))
            calls = [(recall, {"id": _first_id(answers["ours"])}), (recall, {"lines": 7})]
            calls.append((recall, {"id": _first_id(self.answers[1 - job].get("ours", ""))}))
            return [*calls, (recall, {"id": "shot.png"})]
        if number == 2:
            names = ["recalled", "mistake", "their id", "picture"]
            answers.update(zip(names, _results(messages, self.steps + 1), strict=True))
        return []


def _first_id(text):
    found = re.search(r"([0-9a-f]{12}):\d", text)
    return found[1] if found else "0" * 12


def _results(messages, step):
    """The results of a step's calls, in the order of those."""
    found = {}
    for message in messages:
        content = message.get("content")
        for holder in [message, *(content if isinstance(content, list) else ())]:
            call_id = holder.get("tool_use_id") or holder.get("tool_call_id")
            if holder.get("type") == "function_call_output":
                call_id = holder["call_id"]
            if call_id and call_id.startswith(f"call_{step}_"):
                result = holder.get("content") or holder.get("output")
                is_text = isinstance(result, list) and "text" in result[0]
                found[call_id] = result[0]["text"] if is_text else result
    return [found[call_id] for call_id in sorted(found)]


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if key not in ("type", "role", "signature", "status"):
                yield from _strings(item)


def _size(api, body):
    return _HIDDEN_TOKENS + round(_RATIOS[api] * sum(map(estimate_tokens, _strings(body))))


def _signature(messages):
    return hashlib.sha256(json.dumps(messages, sort_keys=True).encode()).hexdigest()[:16]


def _check_reasoning(messages):
    for place, message in enumerate(messages):
        for block in message["content"] if isinstance(message.get("content"), list) else ():
            if block["type"] == "thinking":
                assert block["signature"] == _signature(messages[:place]), "stale thinking"
        if str(message.get("id")).startswith("fc_"):
            wanted = "rs_" + message["id"].split("_")[1]
            assert any(each.get("id") == wanted for each in messages), "a call lacks its reasoning"


def _anthropic(response, step, size, body):
    thinking, *rest = c.anthropic(response)[0]["content"]
    content = [thinking | {"signature": _signature(body["messages"])}, *rest]
    usage = {"input_tokens": 10, "cache_read_input_tokens": size - 110, "output_tokens": 30}
    usage["cache_creation_input_tokens"] = 100
    message = {"id": f"msg_{step}", "type": "message", "role": "assistant", "model": body["model"]}
    stop = {"stop_reason": "tool_use" if response.uses else "end_turn", "stop_sequence": None}
    if not body.get("stream"):
        return Reply(message | stop | {"content": content, "usage": usage})
    events = [{"type": "message_start", "message": message | {"content": [], "usage": usage}}]
    for index, block in enumerate(content):
        if block["type"] == "tool_use":
            start = block | {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        else:
            keys = [key for key in block if key != "type"]
            start = block | dict.fromkeys(keys, "")
            deltas = [{"type": f"{key}_delta", key: block[key]} for key in keys]
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
    return event_stream(events)


def _chat(response, step, size, body):
    message = c.chat(Step(response.text, response.uses))[0]
    usage = {"prompt_tokens": size, "completion_tokens": 30, "total_tokens": size + 30}
    head = {"id": f"chatcmpl-{step}", "created": 1, "model": body["model"]}
    end = {"index": 0, "finish_reason": "tool_calls" if response.uses else "stop"}
    if not body.get("stream"):
        choices = [end | {"message": message}]
        return Reply(head | {"object": "chat.completion", "choices": choices, "usage": usage})
    for index, call in enumerate(message.get("tool_calls", ())):
        call["index"] = index
    chunks = [{"choices": [{"index": 0, "delta": message}]}, {"choices": [end | {"delta": {}}]}]
    if body.get("stream_options", {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    head["object"] = "chat.completion.chunk"
    text = "".join(f"data: {json.dumps(head | chunk)}\n\n" for chunk in chunks)
    return Reply(text + "data: [DONE]\n\n", headers={"Content-Type": "text/event-stream"})


def _responses(response, step, size, body):
    text = {"type": "output_text", "text": response.text, "annotations": []}
    done = {"status": "completed"}
    items = [
        {"type": "reasoning", "id": f"rs_{step}", "summary": [], "encrypted_content": "x"},
        {"type": "message", "id": f"msg_{step}", "role": "assistant", "content": [text]} | done,
    ]
    for number, call in enumerate(c.responses(Step(uses=response.uses))[: len(response.uses)]):
        items.append(call | {"id": f"fc_{step}_{number}"} | done)
    usage = {"input_tokens": size, "output_tokens": 30, "total_tokens": size + 30}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    head = {"id": f"resp_{step}", "object": "response", "created_at": 1, "model": body["model"]}
    head |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    whole = head | done | {"output": items, "usage": usage}
    if not body.get("stream"):
        return Reply(whole)
    events = [("created", {"response": head | {"output": [], "status": "in_progress"}})]
    for index, item in enumerate(items):
        at = {"output_index": index, "item_id": item["id"]}
        if item["type"] == "message":
            events.append(("output_item.added", at | {"item": item | {"content": []}}))
            at |= {"content_index": 0, "logprobs": []}
            events.append(("output_text.delta", at | {"delta": response.text}))
            events.append(("output_text.done", at | {"text": response.text}))
        elif item["type"] == "function_call":
            events.append(("output_item.added", at | {"item": item | {"arguments": ""}}))
            events.append(("function_call_arguments.delta", at | {"delta": item["arguments"]}))
        else:
            events.append(("output_item.added", at | {"item": item}))
        events.append(("output_item.done", at | {"item": item}))
    events.append(("completed", {"response": whole}))
    return event_stream(
        {"type": f"response.{kind}", "sequence_number": number} | fields
        for number, (kind, fields) in enumerate(events)
    )


_WRITERS = {"anthropic": _anthropic, "chat": _chat, "responses": _responses}
