"""A typo in the configuration neither blocks recall nor opens the network."""

import json
from pathlib import Path

import pytest

import lcc
import sessions as s
from loopback import Reply, Server
from stash_state import ledger_in

TYPOS = [
    "reduec = 0.4",
    'reduce = "half"',
    "reduce = 40",
    "reduce = = 0.4",
    'stash = "sqlight:///stash.db"',
    '[plugins.rules]\nmdoe = "stashed"',
]


@pytest.mark.parametrize("typo", TYPOS)
def test_a_typo_in_the_config_blocks_no_way_back(cli, config, typo, monkeypatch):
    monkeypatch.setenv("PATH", "")
    config(typo)
    event = s.hook_event(s.talk().messages, {"provider": "rules"}, limit=100)
    reply = json.loads(cli("hook", "compact", stdin=event).stdout)
    assert "search reaches the rest" in reply["toast"] and "using the default" in reply["toast"]
    call = {"session": s.SESSION, "tool": "search", "arguments": {"query": "step3_7"}}
    found = json.loads(cli("hook", "call", stdin=json.dumps(call)).stdout)["text"]
    recalled = cli("recall", found[:12])
    assert recalled.stdout == s.log("step3")
    assert "using the default" in recalled.said or typo.startswith(("[plugins", "stash"))
    doctor = cli("doctor", code=1).stdout
    assert "FIX   Settings" in doctor and "ok    Stash" in doctor


def test_the_sound_settings_hold_beside_a_typo(cli, config):
    blob = s.ids_in(lcc.compact(s.talk().messages, stash="sqlite:///~/own.db").content)[0]
    ledger_in(Path.home()).unlink()
    config('stash = "sqlite:///~/own.db"\nreduec = 0.4')
    assert "wrote" in cli("recall", blob).stdout


@pytest.mark.parametrize("typo", ["disable_netwrok = true", "disable_network = ture"])
def test_a_typo_does_not_open_the_network(cli, config, typo, monkeypatch):
    config(typo)
    with Server(lambda _: Reply(status=500)) as server:
        monkeypatch.setenv("TYPESAFE_BASE_URL", server.url)
        monkeypatch.setenv("TYPESAFE_API_KEY", "dummy")
        event = s.hook_event(s.talk().messages, {"provider": "jev"})
        assert "forbids all of them" in cli("hook", "compact", stdin=event).stdout
    assert not server.requests
