"""The requests and replies of Anthropic's Messages API and of OpenAI's Chat Completions."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from lcc._analysis.trial.conversation import Message, text_block
from lcc._core.jsontext import to_json

if TYPE_CHECKING:
    from lcc._core.exchanges import Exchange


class ModelCall(NamedTuple):
    id: str
    name: str
    arguments: object


class Response(NamedTuple):
    message: Message
    """To send back as it came, since reasoning is signed."""
    text: str
    calls: list[ModelCall]
    is_cut_off: bool
    input_tokens: int
    cached_tokens: int
    output_tokens: int


class Api(Protocol):
    name: str
    default_url: str
    url_variable: str
    key_variables: tuple[str, ...]
    path: str

    def base_of(self, path: str) -> str:
        """Return the path of a URL that the user gave, as it stands before the API's own."""

    def headers(self, key: str, variable: str) -> dict[str, str]: ...

    def request(self, exchange: Exchange) -> dict[str, Any]: ...

    def response(self, reply: Any) -> Response:
        """Read a reply. One of another shape raises what indexing it does."""

    def results(self, answered: Sequence[tuple[ModelCall, str]]) -> list[Message]: ...


def _count(usage: Mapping[str, Any] | None, name: str) -> int:
    """Return a count of tokens. Local servers leave some out, or give `null`."""
    return int((usage or {}).get(name) or 0)


class Anthropic:
    name = "anthropic"
    default_url = "https://api.anthropic.com"
    url_variable = "ANTHROPIC_BASE_URL"
    key_variables: tuple[str, ...] = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    path = "/v1/messages"

    def base_of(self, path: str) -> str:
        return path.removesuffix("/messages").removesuffix("/v1")

    def headers(self, key: str, variable: str) -> dict[str, str]:
        # This version stays supported, and is the one that compatible servers know.
        headers = {"anthropic-version": "2023-06-01"}
        if key and variable == "ANTHROPIC_AUTH_TOKEN":
            headers["Authorization"] = f"Bearer {key}"
        elif key:
            headers["x-api-key"] = key
        return headers

    def request(self, exchange: Exchange) -> dict[str, Any]:
        *earlier, last = exchange.history
        *blocks, end_of_history = last["content"]
        blocks.append(end_of_history | {"cache_control": {"type": "ephemeral"}})
        blocks.append(text_block(exchange.prompt))
        tools = []
        for name, description, schema in exchange.tools:
            tools.append({"name": name, "description": description, "input_schema": schema})
        return {
            "model": exchange.model,
            "max_tokens": exchange.max_tokens,
            "system": exchange.system,
            "tools": tools,
            "messages": [*earlier, {"role": "user", "content": blocks}],
        }

    def response(self, reply: Any) -> Response:
        texts = []
        calls = []
        content = []
        for block in reply["content"]:
            if block["type"] == "text" and not block["text"].strip():
                continue  # the API would not take it back
            content.append(block)
            if block["type"] == "text":
                texts.append(block["text"])
            elif block["type"] == "tool_use":
                calls.append(ModelCall(block["id"], block["name"], block["input"]))
        usage = reply.get("usage")
        cached = _count(usage, "cache_read_input_tokens")
        uncached = _count(usage, "input_tokens") + _count(usage, "cache_creation_input_tokens")
        limits = ("max_tokens", "model_context_window_exceeded", "refusal")
        return Response(
            message={"role": "assistant", "content": content},
            text="\n".join(texts),
            calls=calls,
            is_cut_off=reply.get("stop_reason") in limits,
            input_tokens=cached + uncached,
            cached_tokens=cached,
            output_tokens=_count(usage, "output_tokens"),
        )

    def results(self, answered: Sequence[tuple[ModelCall, str]]) -> list[Message]:
        blocks = []
        for call, text in answered:
            blocks.append({"type": "tool_result", "tool_use_id": call.id, "content": text})
        return [{"role": "user", "content": blocks}]


class OpenAi:
    name = "openai"
    default_url = "https://api.openai.com/v1"
    url_variable = "OPENAI_BASE_URL"
    key_variables: tuple[str, ...] = ("OPENAI_API_KEY",)
    path = "/chat/completions"

    def base_of(self, path: str) -> str:
        return path.removesuffix(self.path) if path else "/v1"

    def headers(self, key: str, variable: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def request(self, exchange: Exchange) -> dict[str, Any]:
        *earlier, last = exchange.history
        last = {"role": "user", "content": [*last["content"], text_block(exchange.prompt)]}
        messages = [{"role": "system", "content": exchange.system}]
        for message in [*earlier, last]:
            messages += _as_chat(message)
        tools = []
        for name, description, schema in exchange.tools:
            function = {"name": name, "description": description, "parameters": schema}
            tools.append({"type": "function", "function": function})
        return {
            "model": exchange.model,
            "max_completion_tokens": exchange.max_tokens,
            "tools": tools,
            "messages": messages,
        }

    def response(self, reply: Any) -> Response:
        choice = reply["choices"][0]
        message = choice["message"]
        calls = []
        for call in message.get("tool_calls") or ():
            arguments = call["function"].get("arguments") or "{}"
            try:
                arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
            except ValueError:
                call["function"]["arguments"] = "{}"  # a server would not take broken JSON back
            calls.append(ModelCall(call.get("id", ""), call["function"]["name"], arguments))
        content = message.get("content") or ""
        if isinstance(content, list):
            content = "\n".join(part.get("text", "") for part in content)
        usage = reply.get("usage") or {}
        return Response(
            message={key: value for key, value in message.items() if value not in (None, [])},
            text=content.rpartition("</think>")[2],  # some servers leave the reasoning in
            calls=calls,
            is_cut_off=choice.get("finish_reason") in ("length", "content_filter"),
            input_tokens=_count(usage, "prompt_tokens"),
            cached_tokens=_count(usage.get("prompt_tokens_details"), "cached_tokens"),
            output_tokens=_count(usage, "completion_tokens"),
        )

    def results(self, answered: Sequence[tuple[ModelCall, str]]) -> list[Message]:
        return [_tool_message(call.id, text) for call, text in answered]


def _tool_message(call_id: str, text: str) -> Message:
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def _as_chat(message: Mapping[str, Any]) -> list[Message]:
    """Return one of Anthropic's messages as those of Chat, where each result is one of its own."""
    messages = []
    texts = []
    calls = []
    for block in message["content"]:
        if block["type"] == "tool_result":
            messages.append(_tool_message(block["tool_use_id"], block["content"]))
        elif block["type"] == "tool_use":
            function = {"name": block["name"], "arguments": to_json(block["input"])}
            calls.append({"id": block["id"], "type": "function", "function": function})
        else:
            texts.append(block["text"])
    if calls:
        content = "\n\n".join(texts) or None
        messages.append({"role": "assistant", "content": content, "tool_calls": calls})
    elif texts:
        messages.append({"role": message["role"], "content": "\n\n".join(texts)})
    return messages


APIS: dict[str, Api] = {"anthropic": Anthropic(), "openai": OpenAi()}
