"""The hooks that are the same for every client with an adapter."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from lcc.plugin import hookimpl

if TYPE_CHECKING:
    from lcc.plugin import Finding, Services
    from lcc_transcripts._shared.adapters.events import Event
    from lcc_transcripts._shared.adapters.hook import Agent
    from lcc_transcripts._shared.adapters.installation import Installation

_EVENTS = ("marks", "pass", "call", "guard")
"""Those that an adapter sends to `lcc hook`. `events.py` has their fields."""
_FIRST_EVENTS = ("marks", "pass")
"""A new or a resumed session opens with one of these."""


class AdapterHooks:
    """It takes functions, so that nothing is imported for a hook that does not run."""

    def __init__(
        self, name: str, installation: Callable[[], Installation], agent: Callable[[Event], Agent]
    ) -> None:
        self._name = name
        self._installation = installation
        self._agent = agent

    @hookimpl
    def set_up(self, services: Services, options: Sequence[str], remove: bool) -> Iterator[str]:
        return self._installation().set_up(services, options, remove)

    @hookimpl
    def check(self, services: Services) -> list[Finding]:
        return self._installation().check(services)

    @hookimpl
    def answer(self, services: Services, event: str, data: bytes) -> bytes | None:
        if event not in _EVENTS:
            return None
        from lcc_transcripts._shared.adapters.events import decode
        from lcc_transcripts._shared.adapters.hook import answer

        if event in _FIRST_EVENTS:
            self._installation().follow_upgrade(services)
        fields = decode(data, self._name)
        return answer(services, event, fields, self._agent(fields))
