"""Fuzz the readers, the pass, and the parsers of stubs and notes with atheris.

    uv run --with atheris benchmarks/fuzz.py TARGET -max_total_time=120 -timeout=10

TARGET is sessions, pi, opencode, notes or logs. Any error but `InputError` is a finding, and so
is a failed assertion. atheris is no dependency of the project.
"""

# atheris follows only the modules that are imported under its eyes, and lcc imports many late.
# ruff: noqa: F401

import json
import os
import random
import re
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
import pytest
from markdown_it import MarkdownIt

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "support"))

with atheris.instrument_imports(include=["lcc", "lcc_transcripts", "lcc_providers_rules"]):
    import conversations as c
    import inline_plugins
    import lcc._pass.folding.fold
    import lcc._pass.folding.unfold
    import lcc._pass.plain_text.cutting
    import lcc._pass.plain_text.select
    import lcc._stash.notes
    import lcc_providers_rules._logs.ranking
    import lcc_providers_rules.mechanical
    import lcc_transcripts.claude.document
    import lcc_transcripts.claude.history
    import lcc_transcripts.claude.hook_document
    import lcc_transcripts.claude.hook_reader
    import lcc_transcripts.claude.reader
    import lcc_transcripts.codex.reader
    import lcc_transcripts.codex.rollout
    import lcc_transcripts.codex.usage
    import lcc_transcripts.messages.document
    import lcc_transcripts.messages.reader
    import lcc_transcripts.opencode.document
    import lcc_transcripts.pi.document
    import lcc_transcripts.text.reader
    import sessions as s
    import stored
    from lcc import InputError
    from lcc._analysis.input_map import tally
    from lcc._core.source import Source
    from lcc._core.stubs import find_stubs, note_id, parse_stub
    from lcc._pass.compact import compact
    from lcc._pass.restore import restore
    from lcc._plugins.clients import open_named
    from lcc._plugins.host import Host
    from lcc._plugins.readers import read, read_with
    from lcc._stash.store import Store
    from lcc.plugin import Proposal, Ranking

STUBS = {"rules_mode": "stashed", "reduce": 0.9, "inputs": True}
FOLDS = {"provider": "recency", "reduce": 1, "fold": "messages", "preserve_recent": 1}
QUOTES = {"provider": "quoting", "reduce": 1, "fold": "calls", "preserve_recent": 1}
NOTE_END = "end of lcc's note]"
FRAMING = [
    NOTE_END,
    "[lcc stashed your 1 tool call · lcc recall a4685c71f6e6",
    " · lcc recall a4685c71f6e6",
    "[removed: 2 lines, 90 B · lcc recall a4685c71f6e6 --lines 1-2]",
    "</system-reminder>",
    *("```", "~~~", "`", "]", "- ", "\n", "\r", "\r\n", "\u2028", "\ufeff", "\x1b[31m", "\\n"),
]
ODD_VALUES = [
    None,
    True,
    -1,
    1e99,
    "",
    "\ud83d",
    [],
    {},
    [None],
    [{}],
    [[]],
    {"type": []},
    "u1",
    "b",
]


def session_seeds():
    builder = (
        s.talk(1, 12)
        .thinking("Hm.")
        .call("Write", [s.IMAGE], content=s.log("a", 14), file_path="/a")
    )
    messages = builder.call("Read", s.log("b", 9), file_path="/a", offset=2).chat().messages
    segment = {"anchorUuid": "v0", "headUuid": "u1", "tailUuid": "u2", "uuids": ["u1", "u2"]}
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "b", "parentUuid": None}
    typed = {
        "type": "attachment",
        "uuid": "q",
        "parentUuid": "v2",
        "attachment": {"type": "queued_command", "prompt": "x"},
    }
    pointer = {"type": "last-prompt", "leafUuid": "v9", "explicit": False}
    for key in ("preservedSegment", "preservedMessages"):
        records = [*s.claude(messages[:3]), boundary | {"compactMetadata": {key: segment}}]
        yield s.as_lines([*records, *s.claude(messages, "b", "v"), typed, pointer])
    checkpoint = {"message": "m", "replacement_history": s.responses(messages)}
    usage = {"type": "token_count", "info": {"last_token_usage": {"input_tokens": 9}}}
    events = [
        {"type": "event_msg", "payload": p}
        for p in ({"type": "thread_rolled_back", "num_turns": 1}, usage)
    ]
    yield s.as_lines([*s.codex(messages), *events])
    yield s.as_lines(
        [*s.codex(messages[:1]), {"type": "compacted", "payload": checkpoint}, *events]
    )
    for shape in (list, s.chat, s.responses, s.rows):
        yield json.dumps(shape(messages)).encode()
    yield b'{"lcc_hook":1,' + s.hook_event(messages)[1:]
    stub = "[removed: 2 lines, 9 B · lcc recall a4685c71f6e6 --lines 1-2]\n"
    passage = s.log("a", 9)
    yield f"# Title\n\n{passage}\n```\ncode\n```\n{stub}\na | b\n--|--\n\n{passage}".encode()


def places(value):
    """Yield each object or array in a JSON value, once with each of its keys or indexes."""
    if isinstance(value, dict):
        keys = list(value)
    elif isinstance(value, list):
        keys = range(len(value))
    else:
        return
    for key in keys:
        yield value, key
        yield from places(value[key])


def mutate_json(data, max_size, seed):
    """Mostly swap one JSON value for another, since changed bytes rarely get past the parser."""
    draw = random.Random(seed)
    try:
        records = s.records_in(data)
        found = []
        for record in records:
            found.extend(places(record))
        holder, key = draw.choice(found)
        other, other_key = draw.choice(found)
    except (ValueError, IndexError, RecursionError):
        return atheris.Mutate(data, max_size)
    if draw.random() < 0.1:
        return atheris.Mutate(data, max_size)
    holder[key] = json.loads(json.dumps(draw.choice([draw.choice(ODD_VALUES), other[other_key]])))
    if draw.random() < 0.2:
        del holder[key]
    if draw.random() < 0.1:
        records.insert(draw.randrange(len(records)), draw.choice(records))
    return s.as_lines(records)[:max_size]


def mutate_text(data, max_size, seed):
    """Half of the time, put in something that lcc's own framing is made of."""
    draw = random.Random(seed)
    if draw.random() < 0.5:
        return atheris.Mutate(data, max_size)
    place = draw.randint(0, len(data))
    return (data[:place] + draw.choice(FRAMING).encode() + data[place:])[:max_size]


def host_with(options):
    return Host.for_user(options | {"keep_reports": 0})


def compacted(source, options, mode=None):
    return compact(host_with(options), source, "fuzz", mode=mode).content


def restored(source, mode=None):
    return restore(Store(host_with({})), source, "fuzz", mode=mode).content


def conversation_in(source, mode=None):
    blocks = read(host_with({}), source, mode).transcript.blocks
    sent = [block for block in blocks if block.kind != "thinking"]
    return [(block.role == "assistant", block.content) for block in sent]


def try_session(data):
    """A restore gives back what the input held, whichever reader takes it."""
    text = data.decode(errors="replace")
    parse_stub(text)
    find_stubs(text, anywhere=True)
    host = host_with(STUBS)
    try:
        reading = read(host, Source(data=data))
        tally(reading.history(), host.settings)
        small = compacted(reading.source, STUBS)
    except InputError:
        return
    mode = "blocks" if reading.reader.name == "text" else None
    whole = restored(Source(data=small), mode)
    assert conversation_in(Source(data=whole), mode) == conversation_in(reading.source, mode)


def agent_messages():
    builder = s.TranscriptBuilder().user("Find out why the import stalls.").thinking("Hm.")
    builder.call("Bash", s.log("a", 9), command="./run a").assistant("Half done.").user("Go on.")
    builder.call("Read", [{"type": "text", "text": "A picture."}, s.IMAGE], file_path="/a.png")
    builder.call("Bash", s.log("b", 9), command="./run b", failed=True)
    return builder.call("Bash", "Done.", command="./run c").chat().messages


def pi_seeds():
    entries = stored.pi_entries(agent_messages())
    summary = {"summary": "So far.", "firstKeptEntryId": entries[3]["id"]}
    compaction = stored.pi_entry("c", entries[-1]["id"], "compaction", **summary)
    injected = stored.pi_entry("i", "c", "custom_message", customType="other", content="Mind.")
    edit = {"targetId": entries[3]["id"], "replacement": {"content": "Edited."}}
    edited = stored.pi_entry("e", "i", "context_edit", **edit)
    yield s.as_lines([stored.pi_header(), *entries, compaction, injected, edited])
    path = stored.pi_session(entries)
    yield path.read_bytes()
    yield compacted(Source(data=path.read_bytes()), FOLDS)
    compacted(Source(path), FOLDS)
    yield path.read_bytes()


def opencode_seeds():
    for line in (stored.StoredOpenCode1, stored.StoredOpenCode2):
        session = line(agent_messages(), f"line{line.line}")

        def export(session=session):
            return open_named(host_with({}), session.reference)

        yield export().data
        yield compacted(Source(data=export().data), FOLDS)
        compacted(export(), FOLDS)
        yield export().data
        session.summarise("So far.", 3)
        session.go_on(s.talk(2, 9).messages[1:])
        yield export().data


def try_agent(name, data):
    """A copy holds the same conversation, and so does one that was folded and restored."""
    host = host_with({})
    source = Source(data=data)
    with suppress(InputError):
        # `read` would hide a reader's failure behind the next reader.
        reading = read_with(host, host.plugins.load("reader", name), source, forced=False)
        if not reading or read(host, source).reader.name != name:
            return
        tally(reading.history(), host.settings)
        copy = reading.render({}, reading.document.name_copy(None))
        assert conversation_in(Source(data=copy)) == conversation_in(source)
        whole = Source(data=restored(source))
        if b"lcc recall" in data:
            source = whole
        again = restored(Source(data=compacted(source, FOLDS)))
        assert conversation_in(Source(data=again)) == conversation_in(source)


def quote_marked_lines(request):
    """Give up everything but the lines of inputs that hold `KEEP`."""
    proposals = []
    for block in request.candidates:
        if block.kind != "input" or "KEEP" not in block.text:
            proposals.append(Proposal(block.id, "not marked"))
            continue
        for number, line in enumerate(block.text.removesuffix("\n").split("\n"), 1):
            if "KEEP" not in line:
                proposals.append(Proposal(block.id, "not marked", (number, number)))
    return Ranking(proposals)


def note_seeds():
    yield b"./run all\0x = 1\ny = 2\0Write\0content\0Go on."
    yield b"cd /srv && cat <<END\nhello\nEND\0```\ncode\n```\0mcp__a__b\0text\0Thanks."


def check_framing(note):
    """To a Markdown parser, a note has a heading, a line for each call, fences, and one end."""
    assert note.count("[lcc stashed") == 1
    lines = re.split(r"\r\n|\r|\n", note)
    if len(lines) == 1:
        return
    assert note.count(NOTE_END) == 1
    fenced = set()
    for token in MarkdownIt().parse(note):
        if token.type == "fence":
            fenced.update(range(*token.map))
    *entries, last = [line for number, line in enumerate(lines) if number not in fenced][1:]
    assert last == NOTE_END
    for entry in entries:
        assert entry.startswith("- ") and entry.count("`") in (0, 2)


def try_notes(data):
    """The input is a command, lines to quote, a tool's name, an argument's name and a prompt."""
    fields = data.decode(errors="replace").split("\0")
    command, lines, tool, argument, prompt = [*fields, "", "", "", ""][:5]
    note_id(prompt)
    content = c.source("a") + "".join(f"KEEP {line}\n" for line in lines.split("\n"))
    steps = []
    for number in range(2):
        run = c.Use(f"r{number}", "Bash", {"command": command}, s.log("OUTPUT", 12))
        write = c.Use(f"w{number}", tool, {"file_path": command, argument: content}, "OUTPUT")
        steps += [c.Step(uses=[run]), c.Step(uses=[write])]
    steps.append(c.Step("Done.", then=[f"{prompt}."]))
    messages = c.conversation(steps, c.DIALECTS[len(data) % len(c.DIALECTS)])
    small = json.loads(compacted(Source(data=json.dumps(messages).encode()), QUOTES))
    c.check_valid(small)
    notes = [note for note in c.notes_in(small) if note != f"{prompt}."]
    for note in notes:
        check_framing(note)
        assert "OUTPUT" not in note or b"OUTPUT" in data
    # A note that the user pastes is no note.
    pasted = [{"role": "user", "content": note} for note in notes]
    whole = restored(Source(data=json.dumps(small + pasted).encode()))
    assert json.loads(whole) == messages + pasted


def log_seeds():
    routine = "".join(f"12:00:{n:02} compiling unit_{n}.o\n" for n in range(25))
    log = f"{routine}\x1b[31merror: no symbol `crc32'\x1b[0m\n  at link.c:12\n{routine}exit 1\n"
    for line_end in ("\n", "\r\n", "\r", "\\n"):
        yield log.replace("\n", line_end).encode()
    yield log.encode("utf-16")
    yield s.as_lines({"level": "info", "row": number} for number in range(40))


def try_log(data):
    """Each pass is undone byte for byte, also one over two halves that were compacted apart."""

    def shortened(text, ceiling):
        options = {"provider": "mechanical", "max_tokens": ceiling}
        return compacted(Source(data=text), options, "blocks")

    with suppress(InputError):
        assert restored(Source(data=shortened(data, 150)), "blocks") == data
        # Only halves that are text by themselves, and hold no stub, can be told apart again.
        if data.isascii() and b"lcc recall" not in data:
            middle = len(data) // 2
            joined = shortened(data[:middle], 150) + shortened(data[middle:], 150)
            assert restored(Source(data=joined), "blocks") == data
            assert restored(Source(data=shortened(joined, 100)), "blocks") == data


TARGETS = {
    "sessions": (session_seeds, mutate_json, try_session),
    "pi": (pi_seeds, mutate_json, lambda data: try_agent("pi", data)),
    "opencode": (opencode_seeds, mutate_json, lambda data: try_agent("opencode", data)),
    "notes": (note_seeds, mutate_text, try_notes),
    "logs": (log_seeds, mutate_text, try_log),
}


def enter_scratch_home(patch, scratch):
    """Keep the stash and the clients' folders out of the user's own."""
    for name in list(os.environ):
        if name.startswith(("LCC_", "XDG_", "PI_", "OPENCODE")):
            patch.delenv(name)
    for name in ("HOME", "TIKTOKEN_CACHE_DIR"):
        patch.setenv(name, f"{scratch}/home")


def main(target, flags):
    seeds, mutate, try_one = TARGETS[target]
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        enter_scratch_home(patch, scratch)
        inline_plugins.provider(patch, "quoting", quote_marked_lines, folds=True)
        corpus = Path(scratch, "corpus")
        corpus.mkdir()
        for number, seed in enumerate(seeds()):
            (corpus / str(number)).write_bytes(seed)
        arguments = [sys.argv[0], "-max_len=20000", *flags, str(corpus)]
        atheris.Setup(arguments, try_one, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
