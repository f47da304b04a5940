"""How the client plugin recognises that Codex is the caller."""

import os

import pytest

from lcc_transcripts.codex import client


def test_the_requests_thread_comes_before_the_shells(monkeypatch):
    assert client.lcc_name_calling_session({}) is None
    monkeypatch.setenv("CODEX_THREAD_ID", "of the shell")
    assert client.lcc_name_calling_session({}) == "of the shell"
    assert client.lcc_name_calling_session({"threadId": "of the request"}) == "of the request"


@pytest.mark.parametrize("remedy", ["setup", "endpoint"])
def test_a_server_that_may_not_see_the_s3_endpoint_requires_one(cli, monkeypatch, remedy):
    monkeypatch.setenv("PATH", "bin")
    assert client.lcc_prepare_server() is None
    monkeypatch.setenv("PATH", os.pathsep.join(["bin", "codex-arg0x7"]))
    assert client.lcc_prepare_server() == {"LCC_S3_REQUIRE_ENDPOINT": "true"}
    if remedy == "setup":
        cli("setup", "codex")
    else:
        monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
    assert client.lcc_prepare_server() is None


def test_setup_refuses_options(cli, home):
    assert "has no options" in cli("setup", "codex", "--config", "a=b", code=2).said
    assert not (home / ".codex").exists()
