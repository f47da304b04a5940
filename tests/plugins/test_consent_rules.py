"""Who may see a context, for each kind of plugin. No test here connects off loopback."""

import json

import pytest

import lcc
import sessions as s
from inline_plugins import everything, memory_stash, plug, provider, toy_file, toy_reader
from lcc._pass.compact import compact
from lcc._plugins.host import Host
from lcc.plugin import Ranking, Source
from loopback import Reply, Server

MESSAGES = s.talk(2).messages
REMOTE = {
    "declared": {"remote": True},
    "by its address": {"endpoint": "https://ranker.invalid"},
    "named like loopback": {"endpoint": "https://localhost.invalid"},
    "with loopback as its user": {"endpoint": "https://127.0.0.1@ranker.invalid"},
    "behind a local relay": {"endpoint": "http://127.0.0.1:9", "remote": True},
}


@pytest.mark.parametrize("how", REMOTE)
def test_a_remote_provider_sees_nothing_until_it_is_named(monkeypatch, how):
    requests = provider(monkeypatch, "Far", in_auto=True, priority=999, **REMOTE[how])
    lcc.compact(b"Some notes.\n")
    monkeypatch.setenv("LCC_PROVIDER", "far")
    with pytest.raises(lcc.ConsentError):
        lcc.compact(MESSAGES)
    assert requests == []
    lcc.compact(MESSAGES, provider="FAR")
    assert len(requests) == 1


@pytest.mark.parametrize("value", ["", "0", "no", "false", "off", "maybe", "1", " True ", "on"])
@pytest.mark.parametrize("in_auto", [False, True], ids=["configured", "in auto"])
def test_only_a_plain_yes_is_standing_consent(cli, monkeypatch, value, in_auto):
    requests = provider(monkeypatch, "far", in_auto=in_auto, remote=True)
    monkeypatch.setenv("LCC_AUTO_REMOTE", value)
    if not in_auto:
        monkeypatch.setenv("LCC_PROVIDER", "far")
    agreed = value in ("1", " True ", "on")
    cli("compact", "-", stdin="Some notes.\n", code=0 if agreed or in_auto else 2)
    assert bool(requests) == agreed


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "[::1]"])
def test_a_provider_on_loopback_needs_no_consent_but_obeys_the_network_switch(monkeypatch, host):
    address = f"http://{host}:9"
    requests = provider(monkeypatch, "near", in_auto=True, priority=999, endpoint=address)
    lcc.compact(b"Some notes.\n")
    assert len(requests) == 1
    monkeypatch.setenv("LCC_DISABLE_NETWORK", "1")
    lcc.compact(b"Some notes.\n")
    with pytest.raises(lcc.ConsentError, match="LCC_DISABLE_NETWORK"):
        lcc.compact(MESSAGES, provider="near")
    assert len(requests) == 1


def test_the_network_switch_overrides_every_consent(monkeypatch):
    requests = provider(monkeypatch, "far", in_auto=True, remote=True)
    monkeypatch.setenv("LCC_AUTO_REMOTE", "1")
    monkeypatch.setenv("LCC_DISABLE_NETWORK", "1")
    lcc.compact(b"Some notes.\n")
    with pytest.raises(lcc.ConsentError):
        lcc.compact(MESSAGES, provider="far")
    assert requests == []


@pytest.mark.parametrize("address", ["http://ranker.invalid", "ftp://127.0.0.1", "https://", "x"])
def test_an_address_without_tls_is_refused_even_with_consent(monkeypatch, address):
    requests = provider(monkeypatch, "far", endpoint=address)
    with pytest.raises(lcc.ConsentError, match="https://"):
        lcc.compact(MESSAGES, provider="far")
    assert requests == []


def test_what_a_provider_could_not_judge_is_ranked_on_this_machine(monkeypatch):
    provider(monkeypatch, "tired", lambda request: Ranking([], degraded="it gave up"))
    requests = provider(monkeypatch, "far", in_auto=True, remote=True)
    monkeypatch.setenv("LCC_AUTO_REMOTE", "1")
    result = lcc.compact(s.log("notes", 200).encode(), provider="tired")
    assert result.report.degraded
    assert requests == []


def test_measuring_tries_no_provider_that_connects(cli, monkeypatch):
    far = provider(monkeypatch, "far", in_auto=True, remote=True)
    near = provider(monkeypatch, "near", in_auto=True, priority=999, endpoint="http://localhost:9")
    local = provider(monkeypatch, "local")
    monkeypatch.setenv("LCC_AUTO_REMOTE", "1")
    cli("measure-session", s.write(s.claude(MESSAGES)))
    assert local and not far and not near


def test_a_remote_reader_sees_nothing_until_it_is_chosen(monkeypatch, config):
    toy_reader(monkeypatch, remote=True)
    source = toy_file([{"kind": "message", "role": "user", "text": "Hello."}])
    assert lcc.compact(source, provider="recency").report.format == "text"
    config('readers = ["toy"]')
    assert lcc.compact(source, provider="recency").report.format == "toy"
    monkeypatch.setenv("LCC_DISABLE_NETWORK", "1")
    assert lcc.compact(source, provider="recency").report.format == "text"


@pytest.mark.parametrize("info", [{"remote": True}, {"endpoint": "http://localhost:9"}], ids=str)
def test_a_client_that_may_not_connect_is_not_asked(cli, monkeypatch, info):
    asked = []
    plug(monkeypatch, ["clients"], "far", {"lcc_list_sessions": lambda: asked.append(1)}, **info)
    if "endpoint" in info:
        monkeypatch.setenv("LCC_DISABLE_NETWORK", "1")
    cli("stash", "verify")
    assert asked == []


def test_reading_a_local_blob_does_not_put_it_in_a_remote_stash(monkeypatch, stash):
    remote = memory_stash(monkeypatch, "far", remote=True)
    small = lcc.compact(s.write(s.claude(MESSAGES)), fold="none", **s.EVERYTHING).content
    blob = s.ids_in(small)[0]
    next(stash.glob(f"{blob}*")).unlink()
    assert lcc.recall(blob, stash="far://") == s.log("step0").encode()
    assert remote.entries() == []
    assert list(stash.glob(f"{blob}*"))


def test_a_remote_stash_is_refused_without_a_network_and_no_other_takes_its_place(
    cli, monkeypatch, stash
):
    remote = memory_stash(monkeypatch, "far", remote=True)
    monkeypatch.setenv("LCC_DISABLE_NETWORK", "1")
    monkeypatch.setenv("LCC_STASH", "far://")
    with pytest.raises(lcc.ConsentError):
        lcc.compact(MESSAGES, **s.EVERYTHING)
    with pytest.raises(lcc.ConsentError):
        lcc.recall("0" * 12)
    assert remote.entries() == []
    assert not stash.exists()


@pytest.fixture
def server(monkeypatch):
    """The endpoint of the provider `poster`, which posts the goal to it."""

    def rank(request):
        request.connection.post("/rank", {"goal": request.goal})
        return everything(request)

    with Server(lambda request: Reply({})) as running:
        provider(monkeypatch, "poster", rank, endpoint=f"{running.url}/v1/")
        yield running


def test_a_dry_run_sends_nothing_and_stores_nothing(server, home):
    report = lcc.compact(b"Some notes.\n", provider="poster", dry_run=True, output="out").report
    assert report.dry_run and not report.applied
    assert server.requests == []
    assert list(home.iterdir()) == []


def test_loopback_traffic_passes_no_proxy_and_is_all_reported(server, monkeypatch):
    with Server(lambda request: Reply({})) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        for name in ("NO_PROXY", "no_proxy", "http_proxy"):
            monkeypatch.delenv(name, raising=False)
        report = lcc.compact(MESSAGES, provider="poster", goal="Résumé").report
    assert proxy.requests == []
    (request,) = server.requests
    assert (request.path, json.loads(request.raw)) == ("/v1/rank", {"goal": "Résumé"})
    assert (report.network.requests, report.network.bytes) == (1, len(request.raw))


def test_a_redirect_takes_the_context_nowhere_else(server):
    with Server(lambda request: Reply({})) as other:
        server.answer = lambda request: Reply(status=307, headers={"Location": other.url})
        lcc.compact(MESSAGES, provider="poster")
    assert len(server.requests) == 1
    assert other.requests == []


def test_standing_consent_does_not_cover_a_provider_that_a_model_asks_for(monkeypatch):
    requests = provider(monkeypatch, "far", remote=True)
    monkeypatch.setenv("LCC_AUTO_REMOTE", "1")
    # As the MCP server does it, which would need a process of its own here.
    host = Host.for_user({}).with_options({"provider": "far"})
    with pytest.raises(lcc.ConsentError):
        compact(host, Source(data=json.dumps(MESSAGES).encode()), "mcp")
    assert requests == []
