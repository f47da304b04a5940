"""The manual's loops run, against the scripted APIs and with a smaller window."""

import json
import re

import pytest

import sessions as s
from scripted_api import TOKENS

pytestmark = pytest.mark.frameworks


def example(page, number=0):
    text = (s.ROOT / "docs" / page).read_text("utf-8")
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)[number].replace(
        "150_000", str(TOKENS)
    )


@pytest.mark.parametrize("number", [0, 1, 2], ids=["pydantic-ai", "langchain", "openai-agents"])
def test_a_frameworks_example_makes_passes_searches_and_recalls(serve, capsys, number):
    server = serve(11, lines=80, odd_steps=False)
    exec(example("frameworks.md", number), {})
    assert "Done." in capsys.readouterr().out
    assert server.passes()
    server.check_recalled()


@pytest.mark.parametrize("number", [1, 2, 3], ids=["anthropic", "responses", "chat"])
def test_a_loop_on_an_sdk_takes_five_windows_and_is_resumed(serve, number):
    server = serve(60, odd_steps=False)
    code = example("window.md", number)
    loop = {}
    exec(code, loop)
    history, text, used = loop["history"], loop["text"], loop["used"]
    while "Done." not in text:
        exec(code.partition("history = []")[0], loop)  # a new window, as in a new process
        history = json.loads(json.dumps(history))
        text, used = loop["ask"](history, "Go on.", used)
    server.check_five_windows()
    server.check_passes_are_due()
    server.check_recalled()
