"""Plugins of other packages, including those that misbehave."""

import json
from pathlib import Path

import anyio
import pytest

import sessions as s
from mcp_client import connected

GIVEN = json.dumps(s.talk().messages).encode()
HEAD = """
from pathlib import Path
from lcc.plugin import *

@hookimpl
def lcc_describe_plugin():
    return PluginInfo(api=1, summary="", settings={"greed": 1})
"""


def ranker(body, signature="lcc_rank_blocks(request)"):
    return f"{HEAD}\n@hookimpl\ndef {signature}:\n    {body}\n"


FAULTS = {
    "ZeroDivisionError": "1 / 0",
    "SystemExit": "raise SystemExit(0)",
    "took over 0.5 s": "import time; time.sleep(60)",
    "is for plugin API 2": ranker("pass").replace("api=1", "api=2"),
    "does not implement lcc_rank_blocks": HEAD,
    "unknown hook 'lcc_rank_block'": ranker("pass", "lcc_rank_block(request)"),
    "can not be found in the hookspec": ranker("pass", "lcc_rank_blocks(transcript)"),
    "KeyError": ranker("return Ranking({}[block] for block in request.candidates)"),
    "returned no Ranking": ranker("return [1]"),
    "which does not exist": ranker("return Ranking([Proposal(999, 'x')])"),
    "protected: messages always stay": ranker("return Ranking([Proposal(0, 'x')])"),
    "cannot give": ranker("return Ranking([Proposal(request.candidates[0].id, 'x', (1, 99))])"),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_faulty_provider_is_named_and_writes_nothing(cli, install, stash, monkeypatch, cause):
    if "took over" in cause:
        monkeypatch.setenv("LCC_PLUGIN_TIMEOUT", "0.5")
    install("providers", "odd", FAULTS[cause])
    said = cli("compact", "-", "--provider", "odd", "-o", "out", stdin=GIVEN, code=1).said
    assert "the provider 'odd' (lcc-extra 2.0)" in said and cause in said
    assert not Path("out").exists() and not stash.exists()


@pytest.mark.parametrize("group", ["providers", "readers", "stashes", "reporters"])
def test_a_plugin_that_is_not_used_is_not_even_imported(cli, install, group):
    install(group, "aardvark", "open('imported', 'w').close(); 1 / 0")
    small = cli("compact", "-", "--provider", "rules", stdin=GIVEN).stdout
    cli("recall", s.ids_in(small)[0])
    assert not Path("imported").exists()
    listed = " ".join(cli("plugins").stdout.split())
    assert "aardvark lcc-extra 2.0 FAILED" in listed
    assert "jev lcc-providers-jev 0.2.0+src remote" in listed


def test_a_broken_reader_does_not_stop_plain_text(cli, install):
    install("readers", "odd", ranker("1 / 0", "lcc_read_document(source)"))
    assert "the reader 'odd'" in cli("compact", "-", stdin=b"notes").said


def test_a_clashing_name_is_an_error_only_where_it_is_used(cli, install):
    install("providers", "bm25", ranker("pass"))
    said = cli("compact", "-", "--provider", "bm25", stdin=GIVEN, code=1).said
    assert "lcc-extra 2.0" in said and "lcc-providers-rules" in said
    cli("compact", "-", "--provider", "rules", stdin=GIVEN)


def test_a_reader_that_damages_a_message_fails_the_check(cli, install, stash):
    source = ranker(
        "return Sloppy(source) if source.read(5) == b'chat:' else None", "lcc_read_document(source)"
    )
    source += """
class Sloppy:
    def __init__(self, source):
        self.text = source.read().decode()
        self.transcript = Transcript((Block(0, 0, "message", "user", self.text),))
    def name_copy(self, output):
        return Copy(output)
    def render(self, edits, copy):
        return [self.text.strip().encode()]
"""
    install("readers", "sloppy", source)
    said = cli("compact", "-", "-o", "out", stdin=b"chat: hello ", code=1).said
    assert "structural check failed" in said and "'sloppy'" in said
    assert not Path("out").exists()


def test_a_stash_that_forgets_gives_no_output(cli, install):
    void = "from lcc.testing import MemoryStash\nclass Void(MemoryStash): put = print\n"
    install("stashes", "void", void + ranker("return Void()", "lcc_open_stash(location)"))
    done = cli("compact", "-", "--stash", "void://", stdin=GIVEN, code=1)
    assert "did not keep" in done.said and done.stdout == ""


def test_a_plugin_has_typed_settings_of_its_own_and_cannot_print_into_the_data(
    cli, install, config, monkeypatch
):
    chosen = "request.candidates[: request.settings['greed']]"
    body = f"print('hi'); return Ranking([Proposal(b.id, 'x') for b in {chosen}])"
    install("providers", "own", ranker(body))

    def stubs():
        return len(
            s.ids_in(json.loads(cli("compact", "-", "--provider", "own", stdin=GIVEN).stdout))
        )

    assert stubs() == 1
    config("[plugins.own]\ngreed = 2")
    assert stubs() == 2
    monkeypatch.setenv("LCC_OWN_GREED", "3")
    assert stubs() == 3
    monkeypatch.setenv("LCC_OWN_GREED", "lots")
    assert (
        "plugin 'own': greed" in cli("compact", "-", "--provider", "own", stdin=GIVEN, code=2).said
    )


@pytest.mark.parametrize(
    "content", [b"[console_scripts]\nno equals sign\n", b"\xff\xfe[", b"[lcc.providers]\nhalf\n"]
)
def test_another_packages_broken_entry_points_stop_nothing(cli, install, content):
    site = install("providers", "unused", "")
    next(site.glob("*.dist-info/entry_points.txt")).write_bytes(content)
    assert "% saved" in cli("compact", "-", stdin=s.SAMPLE.read_bytes()).said
    assert "specialist" in cli("plugins").stdout


SETS_A_HANDLER = "import signal\nsignal.signal(signal.SIGTERM, signal.SIG_DFL)\n" + ranker(
    "return Ranking([Proposal(block.id, 'old') for block in request.candidates])"
)


def test_a_plugin_may_set_a_signal_handler_as_it_is_imported(process, install):
    install("providers", "tidy", SETS_A_HANDLER)
    assert s.ids_in(process("compact", "-", "--provider", "tidy", stdin=GIVEN).stdout)

    async def through_the_server():
        async with connected() as client:
            arguments = {"messages": s.talk().messages, "provider": "tidy"}
            return await client.call_tool("compact_transcript", arguments)

    reply = anyio.run(through_the_server)
    assert not reply.is_error and s.ids_in(reply.content[0].text)


def test_a_reader_and_a_provider_of_one_name_each_get_their_settings(cli, install, config):
    reader = ranker("Path('reader').write_text(str(dict(settings)))", "lcc_read_document(settings)")
    provider = ranker("Path('provider').write_text(str(dict(request.settings)))")
    install("readers", "twin", reader.replace("greed", "depth"), "lcc-one")
    install("providers", "twin", provider, "lcc-other")
    config("[plugins.twin]\ngreed = 2\ndepth = 3")
    said = cli("compact", "-", "--provider", "twin", stdin=b"notes\n").said
    assert "greed" not in said and "depth" not in said
    assert Path("reader").read_text() == "{'depth': 3}"
    assert Path("provider").read_text() == "{'greed': 2}"


def test_json_that_the_messages_reader_refuses_goes_to_another_reader(cli, install):
    given = b'[{"role": "user", "content": "hi"}, /* a dialect with comments */]'
    assert "not valid JSON" in cli("compact", "-", stdin=given, code=2).said
    source = ranker("return Tale(source)", "lcc_read_document(source)")
    source += """
class Tale:
    def __init__(self, source):
        self.data = source.read()
        self.transcript = Transcript((Block(0, 0, "message", "user", self.data.decode()),))
    def name_copy(self, output):
        return Copy(output)
    def render(self, edits, copy):
        return [self.data]
"""
    install("readers", "tale", source)
    assert cli("compact", "-", stdin=given).stdout_bytes == given


def test_tables_from_the_file_and_a_variable_are_merged(cli, install, config, monkeypatch):
    source = ranker("Path('seen').write_text(str(dict(request.settings)))")
    install("providers", "own", source.replace('"greed": 1', '"greed": 1, "share": 0.5'))
    config("[plugins.own]\ngreed = 9\nshare = 0.1")
    monkeypatch.setenv("LCC_PLUGINS", '{"own": {"share": 1}}')
    cli("compact", "-", "--provider", "own", stdin=GIVEN)
    assert Path("seen").read_text() == "{'greed': 9, 'share': 1.0}"
