"""Each backend meets the contract, and serves every command."""

import anyio
import pytest

import lcc
import sessions as s
from lcc.testing import StashContract
from mcp_client import connected


class TestBackends(StashContract):
    @pytest.fixture(autouse=True)
    def _choose(self, location):
        self.location = lambda _folder: location


def test_recall_search_restore_the_hook_and_mcp_work(cli, location, stash, monkeypatch):
    monkeypatch.setenv("LCC_FOLD", "none")
    small = lcc.compact(s.talk().messages, provider="recency")
    assert lcc.restore(small.content).messages == s.talk().messages
    assert lcc.search("step1_5", small.content)[0].line == 6
    reply = cli(
        "hook", "compact", stdin=s.hook_event(s.talk(2, 50).messages, {"provider": "recency"})
    )

    async def recall():
        async with connected() as client:
            return (
                (await client.call_tool("recall", {"id": s.ids_in(reply.stdout)[0]}))
                .content[0]
                .text
            )

    assert anyio.run(recall) == s.log("step0", 50)
    assert not stash.exists()
