"""Fuzz the readers, the pass and the stub parser with atheris.

    python benchmarks/fuzz.py -max_total_time=120 -timeout=10

Any error but `InputError` is a finding, and so is a restore that differs from the input.
"""

import json
import os
import random
import sys
import tempfile
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "support"))

with atheris.instrument_imports(include=["lcc", "lcc_transcripts", "lcc_providers_rules"]):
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
    import lcc_transcripts.text.reader  # noqa: F401
    import sessions as s
    from lcc import InputError
    from lcc._analysis.input_map import tally
    from lcc._core.source import Source
    from lcc._core.stubs import find_stubs, parse_stub
    from lcc._pass.compact import compact
    from lcc._pass.restore import restore
    from lcc._plugins.host import Host
    from lcc._plugins.readers import read
    from lcc._stash.store import Store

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


def seeds():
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


def mutate(data, max_size, seed):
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


def contents(transcript):
    return [block.content for block in transcript.blocks if block.kind != "thinking"]


def try_one(data):
    text = data.decode(errors="replace")
    parse_stub(text)
    find_stubs(text, anywhere=True)
    try:
        reading = read(HOST, Source(data=data))
        tally(reading.history(), HOST.settings)
        small = compact(HOST, reading.source, "fuzz").content
    except InputError:
        return
    mode = "blocks" if reading.reader.name == "text" else None
    whole = restore(Store(HOST), Source(data=small), "fuzz", mode=mode)
    again = read(HOST, Source(data=whole.content), mode)
    assert contents(again.transcript) == contents(reading.transcript)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TIKTOKEN_CACHE_DIR"] = scratch
        options = {"rules_mode": "stashed", "reduce": 0.9, "inputs": True, "keep_reports": 0}
        folders = {"data_dir": scratch, "stash": f"{scratch}/stash"}
        HOST = Host.for_user(options | folders)
        corpus = Path(scratch, "corpus")
        corpus.mkdir()
        for number, seed in enumerate(seeds()):
            (corpus / str(number)).write_bytes(seed)
        atheris.Setup([*sys.argv, "-max_len=20000", str(corpus)], try_one, custom_mutator=mutate)
        atheris.Fuzz()
