"""`auto` picks among providers by what they declare, whoever wrote them."""

import json

import pytest

import sessions as s

GIVEN = json.dumps(s.talk().messages).encode()


def provider(declares):
    return f"""
from lcc.plugin import PluginInfo, Proposal, Ranking, hookimpl

@hookimpl
def lcc_describe_plugin():
    return PluginInfo(api=1, summary="Oldest first.", {declares})

@hookimpl
def lcc_rank_blocks(request):
    return Ranking([Proposal(block.id, "old") for block in request.candidates])
"""


def picked(cli, data=GIVEN):
    cli("compact", "-", "--question", "shard", stdin=data)
    return json.loads(cli("explain", "--json").stdout)["provider"]


@pytest.mark.parametrize(
    ("declares", "expected"),
    [
        ("priority=25", "eager"),
        ("priority=15", "specialist"),
        ("priority=25, suits=('text',)", "specialist"),
        ("priority=25, unavailable='set a key'", "specialist"),
        ("priority=25, remote=True, endpoint='https://example.invalid'", "specialist"),
    ],
)
def test_auto_picks_a_third_partys_provider_by_what_it_declares(cli, install, declares, expected):
    install("providers", "eager", provider(declares), in_auto=True)
    assert picked(cli) == expected


def test_a_provider_that_does_not_offer_itself_is_never_picked(cli, install):
    install("providers", "eager", provider("priority=99"))
    assert picked(cli) == "specialist"


def test_auto_names_a_provider_that_fails_to_load_and_goes_on(cli, install):
    install("providers", "eager", "1 / 0", in_auto=True)
    said = cli("compact", "-", stdin=GIVEN).said
    assert "'eager' (lcc-extra 2.0)" in said and "% saved" in said
