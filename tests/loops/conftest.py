import asyncio
import gc
import os
from contextlib import ExitStack

import pytest

from scripted_api import ScriptedApi

_NO_TELEMETRY = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
    "DO_NOT_TRACK": "1",
}


def pytest_itemcollected(item):
    # The frameworks leave their SDK's client open, and warn of old models by today's date.
    for rule in ("ignore::ResourceWarning", "ignore:Model .* is deprecated"):
        item.add_marker(pytest.mark.filterwarnings(rule))


@pytest.fixture(autouse=True)
def warn_in_time():
    """An open client or event loop of a framework warns in its own test, and not in a later one."""
    yield
    asyncio.set_event_loop(None)
    gc.collect()
    gc.freeze()  # or the next collection walks all of the frameworks again


@pytest.fixture(autouse=True)
def no_real_service(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_", "LOGFIRE_")):
            monkeypatch.delenv(name)
    for name, value in _NO_TELEMETRY.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def serve(home, no_real_service, monkeypatch):
    """Starts a scripted API, at which the SDKs then point."""
    with ExitStack() as stack:

        def start(*arguments, **options):
            server = stack.enter_context(ScriptedApi(*arguments, **options))
            monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
            monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
            for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY"):
                monkeypatch.setenv(name, "dummy")
            return server

        yield start
