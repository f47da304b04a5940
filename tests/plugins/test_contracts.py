"""The built-in plugins meet the contracts of `lcc.testing`."""

import json

import pytest

import sessions as s
from lcc.testing import (
    MemoryStash,
    ProviderContract,
    ReaderContract,
    ReporterContract,
    StashContract,
)


def with_each(parameters, attribute):
    """A base for a contract's subclass, which runs it once for each value of `attribute`."""

    class Each:
        @pytest.fixture(autouse=True, params=parameters)
        def _choose(self, request):
            setattr(self, attribute, request.param)

    return Each


class TestProviders(
    with_each(["rules", "specialist", "mechanical", "bm25", "recency", "random"], "name"),
    ProviderContract,
):
    pass


class TestReporters(
    with_each(["terminal", "json", "markdown", "html", "svg"], "name"), ReporterContract
):
    pass


SAMPLES = {
    "claude-code": s.as_lines(s.claude(s.talk().messages)),
    "claude-hook": b'{"lcc_hook":1,' + s.hook_event(s.talk().messages)[1:],
    "codex": s.as_lines(s.codex(s.talk().messages)),
    "messages": json.dumps(s.talk().messages).encode(),
    "text": s.log("строка").encode(),
}


class TestReaders(with_each(list(SAMPLES), "name"), ReaderContract):
    sample = property(lambda self: SAMPLES[self.name])


class TestMemoryStash(StashContract):
    def setup_method(self):
        self.stash = MemoryStash()

    def open(self, folder):
        return self.stash
