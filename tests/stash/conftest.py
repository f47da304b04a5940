import pytest

import lcc
import sessions as s
from inline_plugins import provider
from lcc.plugin import Proposal, Ranking
from stash_state import TEXT, stashed


@pytest.fixture
def blob():
    return s.ids_in(stashed(TEXT))[0]


@pytest.fixture
def cut(monkeypatch):
    """Makes a pass over a text, in which the provider proposes these runs."""
    wanted = []
    provider(monkeypatch, "runs", lambda _: Ranking([Proposal(0, "why", run) for run in wanted]))

    def run(text, *runs):
        wanted[:] = runs
        small = lcc.compact(text.encode(), provider="runs", reduce=1).text
        assert small != text
        return small

    return run
