"""Plugins that are made of a test's own functions, and run in its process."""

import json
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

from lcc.plugin import (
    Block,
    Call,
    Copy,
    PluginInfo,
    Proposal,
    Ranking,
    Transcript,
    hookimpl,
)
from lcc.testing import MemoryStash


def plug(monkeypatch, groups, name, hooks, **info):
    """Install a plugin under each entry point group. `hooks` are functions by hook name."""
    module = ModuleType(f"inline_{groups[0]}_{name}")
    hooks = hooks | {"lcc_describe_plugin": lambda: PluginInfo(api=1, summary="", **info)}
    for hook, function in hooks.items():
        setattr(module, hook, hookimpl(function))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    site = Path.home().parent / module.__name__
    record = site / f"{module.__name__}-1.0.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text(f"Name: {module.__name__}\nVersion: 1.0\n")
    entries = [f"[lcc.{group}]\n{name} = {module.__name__}\n" for group in groups]
    (record / "entry_points.txt").write_text("".join(entries))
    monkeypatch.syspath_prepend(site)


def everything(request):
    return Ranking([Proposal(block.id, "all may go") for block in request.candidates])


def provider(monkeypatch, name, rank=everything, *, in_auto=False, **info):
    """Install a provider. Returns a list, which gains each request that it gets."""
    requests = []

    def lcc_rank_blocks(request):
        requests.append(request)
        return rank(request)

    groups = ["providers", "auto"] if in_auto else ["providers"]
    plug(monkeypatch, groups, name, {"lcc_rank_blocks": lcc_rank_blocks}, **info)
    return requests


def memory_stash(monkeypatch, name="memory", **info):
    """Install a stash at `NAME://`, and return it, so that a test can replace its methods."""
    stash = MemoryStash(f"{name}://")
    plug(monkeypatch, ["stashes"], name, {"lcc_open_stash": lambda: stash}, **info)
    return stash


def toy_file(rows):
    """A document of the toy format: a row for each block, with `Block`'s own field names."""
    return b"toy:" + json.dumps(rows).encode()


def toy_rows(data):
    return json.loads(data.removeprefix(b"toy:"))


def toy_reader(monkeypatch, write=toy_file, **info):
    """Install a reader of the toy format, whose edited rows `write` turns into bytes."""

    def lcc_read_document(source):
        if source.read(4) != b"toy:":
            return None
        rows = toy_rows(source.read())
        blocks = []
        for number, row in enumerate(rows):
            call = Call(*row["call"]) if "call" in row else None
            blocks.append(Block(number, number, **row | {"call": call}))

        def render(edits, copy):
            edited = []
            for number, row in enumerate(rows):
                text = edits.get(number, row["text"])
                if text is not None:
                    edited.append(row | {"text": text})
            return [write(edited)]

        return SimpleNamespace(transcript=Transcript(tuple(blocks)), name_copy=Copy, render=render)

    plug(monkeypatch, ["readers"], "toy", {"lcc_read_document": lcc_read_document}, **info)
