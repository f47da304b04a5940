"""A deep pass over one case's messages, into a stash of its own, with recall and search on that."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.errors import LccError
from lcc._core.events import Outcome
from lcc._core.source import Source
from lcc._pass.arrays import as_json
from lcc._pass.commit import commit, new_event
from lcc._pass.live import LivePass
from lcc._plugins.readers import read
from lcc._stash import tools
from lcc._stash.scope import Scope
from lcc._stash.store import Store

if TYPE_CHECKING:
    from lcc._analysis.trial.conversation import Message
    from lcc._pass.gauge import Gauge
    from lcc._pass.policy import Policy
    from lcc._plugins.host import Host
    from lcc._stash.backend import Backend


class _OwnStore(Store):
    """It never looks in a stash of the user's, whose blobs are not masked."""

    @property
    def cache_stash(self) -> Backend:
        return self.default_stash


class Compacted:
    def __init__(
        self, host: Host, folder: Path, messages: list[Message], policy: Policy, gauge: Gauge
    ) -> None:
        """Make the pass. All that it stores goes under `folder`."""
        settings = replace(host.settings, data_dir=str(folder), stash="", stash_dir="")
        # A remote provider would be sent the session before the user is asked, unless it is named.
        host = replace(host, settings=settings, consent=host.consent._replace(standing=False))
        self._store = _OwnStore(host)
        reading = read(host, Source(data=as_json(messages), sealed=True), "tool-calls")
        live = LivePass(self._store, reading, policy, gauge)
        content, report, transcript = live.preview
        commit(self._store, new_event("trial", Outcome.COMPACTED, report), live.plan.changes)
        self._scopes = [Scope("this conversation", Source(data=content, sealed=True))]
        self.provider = report.provider
        self.blocks_before = reading.transcript.blocks
        self.blocks_after = transcript.blocks
        self.messages: list[Message] = json.loads(content)

    def look_up(self, name: str, arguments: object) -> str:
        """Answer a call of recall or search. A mistake of the model's gets a text that names it."""
        if not isinstance(arguments, Mapping):
            return "Error: the arguments must be a JSON object"
        call = tools.call_recall if name == tools.RECALL.name else tools.call_search
        try:
            return "\n".join(call(self._store, arguments, lambda: self._scopes).texts)
        except LccError as error:
            return f"Error: {error}".replace(self._store.stash.location, "of this session")
