"""Each backend meets the contract, and serves every command."""

import pytest

import lcc
import sessions as s
from lcc.testing import StashContract
from mcp_client import talk_in_process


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

    def recall(client):
        return client.call_tool("recall", {"id": s.ids_in(reply.stdout)[0]})

    assert talk_in_process(recall).content[0].text == s.log("step0", 50)
    assert not stash.exists()
