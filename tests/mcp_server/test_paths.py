"""`compact` reads a file only within the roots that the client names."""

import os
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters, types

import sessions as s
from links import symlink
from mcp_client import SERVER, talk_in_process

LOG = s.log("early", 900) + "error: café.h is missing\n" + s.log("late", 900)


def talk_to_a_process(conversation, **client_options):
    async def session():
        server = StdioServerParameters(command=SERVER[0], args=SERVER[1:], env=dict(os.environ))
        async with Client(server, **client_options) as client:
            await conversation(client)

    anyio.run(session)


def talk(conversation, roots, mode="auto", connect=talk_in_process):
    async def list_roots(_context):
        return types.ListRootsResult(roots=[types.Root(uri=root.as_uri()) for root in roots])

    async def session(client):
        async def call(name="compact", failed=False, **arguments):
            result = await client.call_tool(name, arguments)
            assert bool(result.is_error) == failed, result
            return result.content[0].text

        await conversation(call)

    connect(session, list_roots_callback=None if roots is None else list_roots, mode=mode)


@pytest.fixture
def root():
    folder = Path("my work").resolve()
    folder.mkdir()
    (folder / "build.log").write_bytes(LOG.encode("latin-1"))
    return folder


@pytest.mark.parametrize(
    "mode, connect", [("auto", talk_to_a_process), ("legacy", talk_in_process)]
)
def test_a_file_is_read_while_it_is_within_the_roots(root, mode, connect):
    roots = [root]

    async def conversation(call):
        small = await call(path="build.log")
        assert "café.h is missing" in small and len(small) < len(LOG) / 4
        assert "café.h" in await call("recall", id=s.ids_in(small)[0], lines="901")
        assert "early_450 wrote" in await call("search", query="early_450")
        assert len(await call(path=str(root / "build.log"), max_tokens=200)) < len(small) / 4
        roots[:] = [root / "sub"]
        assert "outside" in await call(failed=True, path=str(root / "build.log"))

    talk(conversation, roots, mode, connect)


def test_nothing_else_is_read_or_told_of(root):
    outside = root.with_name("my work too")
    outside.mkdir()
    (outside / "there.log").write_text(LOG)
    symlink(outside, root / "link")
    symlink(root / "build.log", root / "alias.log")
    (root / "long.log").write_text(LOG * 20)
    with (root / "huge.log").open("wb") as huge:
        huge.truncate(129 * 1024**2)

    async def conversation(call):
        for folder in (outside, "../my work too", "link"):
            there = await call(failed=True, path=f"{folder}/there.log")
            absent = await call(failed=True, path=f"{folder}/absent.log")
            assert "outside the client's roots" in there
            assert there.replace("there.log", "absent.log") == absent
        assert "café.h" in await call(path="alias.log")
        assert "cannot read absent.log" in await call(failed=True, path="absent.log")
        assert "no regular file" in await call(failed=True, path=".")
        if hasattr(os, "mkfifo"):
            os.mkfifo(root / "pipe")
            assert "no regular file" in await call(failed=True, path="pipe")
        assert "over the limit" in await call(failed=True, path="huge.log")
        assert "smaller max_tokens" in await call(failed=True, path="long.log", reduce=0.1)
        assert "not both" in await call(failed=True, path="build.log", text="a")

    talk(conversation, [root])


def test_a_file_that_would_be_misread_is_refused(root):
    (root / "wide.log").write_bytes(LOG.encode("utf-16le"))
    (root / "a.pdf").write_bytes(b"%PDF-1.7\n" + bytes(range(256)) * 99)

    async def conversation(call):
        for name in ("wide.log", "a.pdf"):
            assert "is binary, or UTF-16" in await call(failed=True, path=name)

    talk(conversation, [root])


@pytest.mark.parametrize("roots", [None, []])
def test_with_no_roots_no_file_is_read(root, roots):
    async def conversation(call):
        assert "names no roots" in await call(failed=True, path=str(root / "build.log"))

    talk(conversation, roots)
