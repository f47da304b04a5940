"""Files as clients and people really leave them: cut short, damaged, odd or huge."""

import json
import sys
from pathlib import Path

import pytest

import lcc
import sessions as s

CLIENTS = pytest.mark.parametrize("client", [s.claude, s.codex])


@CLIENTS
@pytest.mark.parametrize(
    "save",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.rstrip(),
        lambda data: b"\n" + data.replace(b"\n", b"\n \n"),
        lambda data: data.replace(b"\\u2028", "\u2028".encode()).replace(b"\\u0085", b"\xc2\x85"),
    ],
    ids=["bom", "crlf", "no final newline", "blank lines", "raw separators"],
)
def test_how_a_file_was_saved_does_not_matter(client, save):
    clean = s.as_lines(client(s.talk().call("Bash", s.log("a\u2028\x85\x0c")).chat().messages))
    assert s.sent(lcc.compact(save(clean)).content) == s.sent(lcc.compact(clean).content)


@CLIENTS
def test_a_last_line_cut_short_is_skipped_with_a_notice(cli, client):
    data = s.as_lines(client(s.talk().messages)) + '{"type": "user", "text": "é'.encode()[:-1]
    assert "cut short" in cli("compact", "-", stdin=data).said


@CLIENTS
@pytest.mark.parametrize("number", [1, 5])
@pytest.mark.parametrize(
    "junk", [b"oops", b'{"a', b'{"a": 1,}', b"\0" * 5000, b"[1]", b"7"], ids=len
)
def test_a_broken_line_is_skipped_with_a_notice(cli, client, number, junk):
    clean = s.as_lines(client(s.talk().messages))
    lines = clean.split(b"\n")
    lines.insert(number - 1, junk)
    result = cli("compact", "-", *s.ALL, stdin=b"\n".join(lines))
    assert f"line {number} is cut short or no JSON object" in result.said
    assert s.sent(result.stdout_bytes) == s.sent(
        cli("compact", "-", *s.ALL, stdin=clean).stdout_bytes
    )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \n", "is empty"),
        (b"[]", "holds no messages"),
        (b'{"event": "start"}\n{"event": "stop"}\n', "no reader knows"),
        (b'{"settings": {}}', "no reader knows"),
        (b'[{"role": "user", "content": "cut', "not valid JSON"),
        (b'{"type": "mode", "sessionId": "x"}\n', "no messages"),
        (b"\x89PNG\r\n\x1a\n\xff", "is binary"),
        ("notes".encode("utf-16")[:-1], "damaged UTF-16"),
        (b"\x28\xb5\x2f\xfd....", "is compressed"),
    ],
)
def test_input_that_cannot_be_used_is_an_error_that_says_why(cli, data, cause):
    assert cause in cli("compact", "-", stdin=data, code=2).said


def test_a_missing_file_and_a_folder_are_errors(cli):
    assert "cannot read nothing.jsonl" in cli("compact", "nothing.jsonl", code=2).said
    assert "cannot read ." in cli("compact", ".", code=2).said


@CLIENTS
def test_a_lone_surrogate_is_stashed_and_recalled_exactly(cli, client):
    text = s.log("half \ud83d")
    data = s.as_lines(client(s.talk(0).call("Bash", text, command="\ud83d").chat().messages))
    small = cli("compact", "-", *s.ALL, "-r", "report.html", stdin=data).stdout_bytes
    assert cli("recall", *s.ids_in(small)).stdout_bytes.decode(errors="surrogatepass") == text
    assert "\\ud83d" in cli("explain").stdout


@pytest.mark.parametrize("provider", ["specialist", "rules", "mechanical"])
@pytest.mark.parametrize("text", [" " * 10**6, "a" * 40_000, "1.\n" * 10**5, "é" * 10**6], ids=len)
def test_degenerate_outputs_go_through(provider, text):
    messages = s.talk(0).call("Bash", text, command=text).chat().messages
    result = lcc.compact(messages, provider=provider, reduce=1)
    assert lcc.recall(s.ids_in(result.content)[0]) == text.encode()


@CLIENTS
def test_unknown_records_blocks_and_fields_pass_through(client):
    records = client(s.talk().messages)
    stranger = {"type": "hologram", "uuid": "h", "payload": {"depth": [1.5, None]}}
    content = (records[1].get("message") or records[1]["payload"])["content"]
    content.append({"type": "smell", "of": "rain"})
    records[1]["novel"] = True
    written = s.records_in(lcc.compact(s.as_lines([*records[:3], stranger, *records[3:]])).content)
    assert written[3] == stranger
    assert written[1]["novel"] and "rain" in json.dumps(written[1])


@pytest.mark.parametrize("depth", [201, 100_000])
def test_nesting_past_the_limit_is_refused(cli, depth):
    line = b'{"type": "x", "deep": ' + b"[" * depth + b"]" * depth + b"}\n"
    data = s.as_lines(s.claude(s.talk().messages)) + line
    assert "deeper than the limit of 200" in cli("compact", "-", stdin=data, code=2).said


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
@pytest.mark.slow
def test_a_line_past_the_limit_is_refused_within_a_memory_cap(process):
    import resource

    path = s.write(s.claude(s.talk().messages))
    with path.open("ab") as file:
        file.truncate(8 * 1024**3)  # sparse

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (600 * 1024**2,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    assert "over the limit of 128 MiB" in process("compact", path, code=2, preexec_fn=cap).said
    Path(path).unlink()


def test_a_call_id_with_a_lone_surrogate_is_restored():
    data = json.dumps(s.talk().messages).replace("call_1", "\\ud83d").encode()
    assert lcc.restore(lcc.compact(data, reduce=1).content).messages == json.loads(data)
