"""Sessions as editors, shells and jq save them: read as the clean file is, or refused by cause."""

import json
import uuid
from pathlib import Path

import pytest

import conversations as c
import lcc
import sessions as s
import stored

DEEP = {"provider": "recency", "fold": "calls", "deep": True, "keep_share": 0.002}
OPENING = {"role": "user", "content": [{"type": "text", "text": "Find out why the import stalls."}]}
MESSAGES = [OPENING, *c.messages_of(c.work(12, lines=14))]


def export(line):
    session = line(MESSAGES, uuid.uuid4().hex)
    return [{"info": {"id": session.id, "directory": "/srv/app"}, "messages": session.history}]


RECORDS = {
    "claude": lambda: s.claude(MESSAGES),
    "codex": lambda: s.codex(MESSAGES),
    "pi": lambda: [stored.pi_header(), *stored.pi_entries(MESSAGES)],
    "opencode 1": lambda: export(stored.StoredOpenCode1),
    "opencode 2": lambda: export(stored.StoredOpenCode2),
    "array": lambda: [MESSAGES],
}
ON_LINES = ["claude", "codex", "pi"]
WHOLE = ["opencode 1", "opencode 2", "array"]


def folded(kind):
    data = lcc.compact(s.as_lines(RECORDS[kind]()), **DEEP).content
    assert b"[lcc stashed" in data
    return data


def conversation(data):
    Path("session").write_bytes(data)
    return stored.contents_of(Path("session"))


def dumped(records, **options):
    return "".join(json.dumps(record, **options) + "\n" for record in records).encode()


def with_keys_reversed(data):
    def reverse(pairs):
        return dict(reversed(pairs))

    return dumped(json.loads(line, object_pairs_hook=reverse) for line in data.splitlines())


def with_points(data):
    return dumped(json.loads(line, parse_int=float) for line in data.splitlines())


@pytest.mark.parametrize("kind", RECORDS)
def test_notes_are_restored_however_the_json_was_written_again(kind):
    whole = conversation(s.as_lines(RECORDS[kind]()))
    small = folded(kind)
    for saved in (
        b"\xef\xbb\xbf" + small.replace(b"\n", b"\r\n"),
        dumped(s.records_in(small), sort_keys=True, ensure_ascii=True).rstrip(),
        with_keys_reversed(small),
        with_points(small),
    ):
        assert conversation(lcc.restore(saved).content) == whole


@pytest.mark.parametrize("kind", ON_LINES)
def test_records_that_jq_spread_over_lines_or_gathered_are_refused_with_the_cure(kind):
    records = RECORDS[kind]()
    for saved in (dumped(records, indent=2), dumped(records).replace(b"\n", b"\r")):
        with pytest.raises(lcc.InputError, match=r"one on each line.*jq -c"):
            lcc.compact(saved)
    if kind != "pi":  # whose entries look like the items of a message array
        with pytest.raises(lcc.InputError, match=r"one on each line.*jq -c"):
            lcc.compact(dumped([records]))


@pytest.mark.parametrize("kind", WHOLE)
@pytest.mark.parametrize("around", [(b"Exporting session\n", b""), (b"```json\n", b"```\n")])
def test_a_session_under_a_line_of_text_is_not_cut_up_as_text(kind, around):
    data = around[0] + s.as_lines(RECORDS[kind]()) + around[1]
    with pytest.raises(lcc.InputError, match="line 1 of the input is no part of the JSON"):
        lcc.compact(data)
    assert lcc.compact(data, mode="blocks").report.format == "text"


def test_a_log_that_shows_a_request_is_still_a_text():
    log = b"Sending:\n" + s.as_lines([MESSAGES[:2]]) + s.log("after").encode()
    assert lcc.compact(log).report.format == "text"


@pytest.mark.parametrize("kind", ON_LINES)
def test_a_session_saved_in_a_windows_code_page_is_refused_and_loses_no_line(kind):
    with pytest.raises(lcc.InputError, match=r"line \d+ of the input is not UTF-8"):
        lcc.restore(folded(kind).decode().encode("cp1252"))


def test_a_log_of_json_lines_in_a_windows_code_page_is_still_a_log():
    records = [{"level": "info", "message": f"café {number}"} for number in range(200)]
    log = dumped(records, ensure_ascii=False).decode().encode("cp1252")
    assert lcc.restore(lcc.compact(log, max_tokens=200).content).content == log


def test_a_line_that_is_torn_within_a_character_is_only_skipped():
    torn = '{"type": "message", "text": "错'.encode()[:-1]
    result = lcc.compact(s.as_lines(RECORDS["pi"]()) + torn + b'{"type": "label"}\n')
    assert any("cut short" in notice for notice in result.report.notices)


@pytest.mark.parametrize("code_page", ["latin-1", "cp437"])
@pytest.mark.parametrize("kind", ["pi", "codex", "array", "text"])
def test_restore_says_when_a_wrong_encoding_has_garbled_the_stubs(kind, code_page):
    if kind == "text":
        small = lcc.compact(s.log("build", 200).encode(), max_tokens=200).content
    else:
        small = folded(kind)
    with pytest.raises(lcc.InputError, match="saved in another encoding"):
        lcc.restore(small.decode(code_page).encode())


def test_a_garbled_text_is_named_beside_one_that_is_restored():
    first, second = (lcc.compact(s.log(name, 200).encode(), max_tokens=200).text for name in "ab")
    garbled = second.encode().decode("cp437")
    result = lcc.restore((first + garbled).encode())
    assert result.text == s.log("a", 200) + garbled
    assert "saved in another encoding" in result.report.notices[0]


def test_a_garbled_stub_that_a_session_only_shows_stops_no_restore():
    garbled = "[removed: 40 lines, 1.2 KB ? lcc recall 0123456789ab]"
    messages = s.talk(2).call("Bash", garbled, command="type short.log").messages
    small = lcc.compact(messages, **s.EVERYTHING).messages
    assert lcc.restore(small).messages == messages


@pytest.mark.parametrize("kind", ["opencode 1", "opencode 2"])
def test_an_export_on_standard_input_goes_to_standard_output(cli, kind):
    result = cli("compact", "-", *s.ALL, stdin=s.as_lines(RECORDS[kind]()))
    assert s.ids_in(json.loads(result.stdout))
    assert not list(Path.cwd().iterdir())
