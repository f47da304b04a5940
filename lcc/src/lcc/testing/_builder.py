"""Build a conversation step by step."""

from __future__ import annotations

from typing import Any, Self

from lcc._core.jsontext import to_json
from lcc._core.model import Transcript
from lcc._core.proposals import Request
from lcc._core.source import Source
from lcc._pass.protect import prepare
from lcc._plugins.host import Host
from lcc._plugins.readers import read
from lcc._plugins.settings import Settings


class TranscriptBuilder:
    """Builds `messages`, an Anthropic message array, which `lcc.compact` takes as it is."""

    def __init__(self) -> None:
        self.messages: list[dict[str, Any]] = []

    def _add(self, role: str, block: dict[str, Any]) -> Self:
        self.messages.append({"role": role, "content": [block]})
        return self

    def user(self, text: str) -> Self:
        return self._add("user", {"type": "text", "text": text})

    def assistant(self, text: str) -> Self:
        return self._add("assistant", {"type": "text", "text": text})

    def thinking(self, text: str) -> Self:
        return self._add("assistant", {"type": "thinking", "thinking": text, "signature": "signed"})

    def call(
        self,
        tool: str,
        output: str | list[dict[str, Any]] | None,
        /,
        *,
        failed: bool = False,
        **arguments: Any,
    ) -> Self:
        """Add a call and its result. With `None` for the output, the call stays pending."""
        call = f"call_{len(self.messages)}"
        self._add("assistant", {"type": "tool_use", "id": call, "name": tool, "input": arguments})
        if output is None:
            return self
        result = {"type": "tool_result", "tool_use_id": call, "content": output}
        return self._add("user", result | {"is_error": failed})

    def chat(self, turns: int = 3) -> Self:
        """Add small talk, which moves everything before it out of the protected recent parts."""
        for _ in range(turns):
            self.assistant("Noted.").user("Go on.")
        return self

    def transcript(self) -> Transcript:
        """Return the messages as a reader gives them. It needs the distribution lcc-transcripts."""
        return read(Host(), Source(data=to_json(self.messages).encode())).transcript

    def request(self, goal: str = "") -> Request:
        """Return what a provider would be asked, under the default protections."""
        prepared = prepare(self.transcript(), Settings(), goal=goal)
        return Request(prepared.transcript, tuple(prepared.candidates.values()), prepared.goal)
