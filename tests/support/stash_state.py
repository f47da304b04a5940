"""Stashes and ledgers in a known state, and ways to look into them."""

import hashlib

import lcc
import sessions as s
from sessions import EVERYTHING

TEXT = "first\nsecond\x0cstill second\u2028too\nОшибка: третья\r\n" + s.log("rest")
APPLY = ("stash", "gc", "--apply", "--sole-user")


def stashed(*texts, name="Begin."):
    builder = s.TranscriptBuilder().user(name)
    for text in texts:
        builder.call("Bash", text)
    return lcc.compact(builder.chat().messages, provider="recency", reduce=1).content


def put(stash, data):
    stash.mkdir(parents=True, exist_ok=True)
    (stash / (digest := hashlib.sha256(data).hexdigest())).write_bytes(data)
    return digest


def digests(cli):
    return [line.split()[0] for line in cli("stash", "ls").stdout.splitlines()]


def ledger_in(home):
    return next(home.rglob("ledger.db"))


def session_with_stubs(home):
    """A compacted session in Claude Code's folder, with no original beside it."""
    source = s.write(s.claude(s.talk().messages), home / ".claude/projects/p/source.jsonl")
    path = source.with_name(f"{s.SESSION}.jsonl")
    lcc.compact(source, output=path, fold="none", **EVERYTHING)
    source.unlink()
    return path
