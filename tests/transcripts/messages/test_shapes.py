"""Everything that is sent is counted, and tool output leaves in every shape that the SDKs list."""

import base64
import io
import json
import re
from functools import cache
from pkgutil import resolve_name

import pypdf
import pytest
from pydantic import TypeAdapter

import lcc
import sessions as s
from sessions import EVERYTHING

LOG = s.log("bulk", 60)
LOG_TOKENS = 600
PICTURE = base64.b64encode(s.PNG + bytes(range(256))).decode()
PICTURE_URL = f"data:image/png;base64,{PICTURE}"
TALK = [{"role": role, "content": "Go on."} for role in ("assistant", "user") * 4]


def pdf(pages):
    writer, file = pypdf.PdfWriter(), io.BytesIO()
    for _ in range(pages):
        writer.add_blank_page(100, 100)
    writer.write(file)
    return base64.b64encode(file.getvalue()).decode()


def text(content=LOG):
    return {"type": "text", "text": content}


def document(kind, **source):
    return {"type": "document", "title": "Notes", "source": {"type": kind, **source}}


TEXT_DOCUMENT = document("text", media_type="text/plain", data=LOG)
PDF_DOCUMENT = document("base64", media_type="application/pdf", data=pdf(2))
SEARCH_RESULT = {"type": "search_result", "source": "wiki", "title": "Shards", "content": [text()]}


def client_result(*blocks, **call):
    use = {"type": "tool_use", "id": "t", "name": "fetch", "input": {}} | call
    result = {"type": "tool_result", "tool_use_id": "t", "content": list(blocks)}
    return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]


def server_result(name, content):
    use = {"type": "server_tool_use", "id": "s", "name": name, "input": {}}
    result = {"type": f"{name}_tool_result", "tool_use_id": "s", "content": content}
    return [{"role": "assistant", "content": [use, result, text("Seen.")]}]


def ran(name):
    streams = {"stdout": LOG, "stderr": "", "return_code": 0, "content": []}
    return server_result(name, {"type": f"{name}_result"} | streams)


def edited(kind, **fields):
    name = "text_editor_code_execution"
    return server_result(name, {"type": f"{name}_{kind}_result"} | fields)


MCP_USE = {"type": "mcp_tool_use", "id": "m", "name": "rows", "server_name": "db", "input": {}}
MCP_RESULT = {"type": "mcp_tool_result", "tool_use_id": "m"}
ANTHROPIC = {
    "text document": client_result(TEXT_DOCUMENT),
    "PDF": client_result(PDF_DOCUMENT | {"citations": {"enabled": True}}),
    "content document": client_result(document("content", content=[text(), s.IMAGE])),
    "string document": client_result(document("content", content=LOG)),
    "search result": client_result(SEARCH_RESULT),
    "image with options": client_result(
        s.IMAGE | {"transformations": {"oversized_image": "error"}}
    ),
    "MCP": [{"role": "assistant", "content": [MCP_USE, MCP_RESULT | {"content": [text()]}]}],
    "MCP string": [{"role": "assistant", "content": [MCP_USE, MCP_RESULT | {"content": LOG}]}],
    "web fetch": server_result(
        "web_fetch", {"type": "web_fetch_result", "url": "https://a.test", "content": TEXT_DOCUMENT}
    ),
    "fetched PDF": server_result(
        "web_fetch", {"type": "web_fetch_result", "url": "https://a.test", "content": PDF_DOCUMENT}
    ),
    "advisor": server_result("advisor", {"type": "advisor_result", "text": LOG}),
    "code execution": ran("code_execution"),
    "bash": ran("bash_code_execution"),
    "viewed file": edited("view", content=LOG, file_type="text"),
    "replaced lines": edited("str_replace", lines=LOG.splitlines()),
}

DONE = {"id": "i", "status": "completed"}
PAIR = DONE | {"call_id": "c"}
FUNCTION_CALL = {"type": "function_call", "call_id": "c", "name": "fetch", "arguments": "{}"}


def function_output(*parts):
    return [FUNCTION_CALL, {"type": "function_call_output", "call_id": "c", "output": list(parts)}]


def streams(exit_code):
    return {"stdout": LOG, "stderr": "", "outcome": {"type": "exit", "exit_code": exit_code}}


OPENAI = {
    "file": function_output(
        {
            "type": "input_file",
            "filename": "the plan (1).pdf",
            "file_data": f"data:application/pdf;base64,{pdf(1)}",
        }
    ),
    "file without a media type": function_output({"type": "input_file", "file_data": pdf(1)}),
    "audio": function_output(
        {"type": "input_audio", "audio_url": "data:audio/wav;base64," + "UklG" * 90_000}
    ),
    "shell": [
        PAIR | {"type": "shell_call", "action": {"commands": ["./import"]}},
        PAIR | {"type": "shell_call_output", "output": [streams(0), streams(0)]},
    ],
    "patch": [
        PAIR | {"type": "apply_patch_call", "operation": {"type": "delete_file", "path": "a"}},
        PAIR | {"type": "apply_patch_call_output", "output": LOG},
    ],
    "computer": [
        PAIR
        | {"type": "computer_call", "action": {"type": "screenshot"}, "pending_safety_checks": []},
        PAIR
        | {
            "type": "computer_call_output",
            "output": {"type": "computer_screenshot", "image_url": PICTURE_URL},
        },
    ],
    "generated image": [DONE | {"type": "image_generation_call", "result": PICTURE}],
    "MCP": [
        DONE
        | {"type": "mcp_call", "name": "rows", "server_label": "db", "arguments": "{}"}
        | {"output": LOG}
    ],
    "code interpreter": [
        DONE
        | {"type": "code_interpreter_call", "code": "run()", "container_id": "k"}
        | {"outputs": [{"type": "logs", "logs": LOG}, {"type": "image", "url": PICTURE_URL}]}
    ],
    "file search": [
        DONE | {"type": "file_search_call", "queries": ["q"], "results": [{"text": LOG}]}
    ],
    "web search": [
        DONE
        | {"type": "web_search_call", "action": {"type": "search", "query": "q"}}
        | {"results": [{"type": "text_result", "snippet": LOG}]}
    ],
    "program": [
        {"type": "program", "id": "i", "call_id": "c", "code": "run()", "fingerprint": "f"},
        PAIR | {"type": "program_output", "result": LOG},
    ],
    "other agent": [
        {"type": "multi_agent_call", "call_id": "c", "action": "wait_agent", "arguments": "{}"},
        {"type": "multi_agent_call_output", "call_id": "c", "action": "wait_agent"}
        | {"output": [{"type": "output_text", "text": LOG}]},
    ],
    "video": [
        {"type": "video_read_call_output", "call_id": "c", "execution": "client"}
        | {"status": "completed"}
        | {"output": {"frames": [{"image_url": PICTURE_URL, "timestamp_seconds": 1.5}] * 3}}
    ],
}


def ai_sdk(**result):
    ids = {"toolCallId": "c", "toolName": "bash"}
    return [
        {"role": "assistant", "content": [ids | {"type": "tool-call", "input": {"command": "ls"}}]},
        {"role": "tool", "content": [ids | {"type": "tool-result"} | result]},
    ]


def cline(call, *content):
    return [{"role": "assistant", "content": [call]}, {"role": "user", "content": list(content)}]


ROWS = [{"row": number, "shard": f"shard_{number * 7919}"} for number in range(90)]
MEDIA = {"type": "media", "data": PICTURE, "mediaType": "image/png"}
HEADING = "[read_file for 'a.txt'] Result:"
XML_CALL = text("<read_file>\n<path>a.txt</path>\n</read_file>")
OTHERS = {
    "AI SDK text": ai_sdk(output={"type": "text", "value": LOG}),
    "AI SDK JSON": ai_sdk(output={"type": "json", "value": ROWS}),
    "AI SDK content": ai_sdk(output={"type": "content", "value": [text(), MEDIA]}),
    "AI SDK 4": ai_sdk(result={"rows": ROWS}),
    "AI SDK UI": [
        {
            "role": "assistant",
            "parts": [
                {"type": "tool-bash", "toolCallId": "c", "state": "output-available"}
                | {"input": {}, "output": LOG}
            ],
        }
    ],
    "Cline, native call": cline(
        {"type": "tool_use", "id": "t", "name": "read_file", "input": {}}, text(f"{HEADING}\n{LOG}")
    ),
    "Cline, XML call": cline(
        XML_CALL, text(HEADING), text(), s.IMAGE, text("<environment_details>…")
    ),
    "Cline, string": [
        {"role": "assistant", "content": XML_CALL["text"]},
        {"role": "user", "content": f"{HEADING}\n\n{LOG}"},
    ],
    "Chat function": [
        {"role": "assistant", "function_call": {"name": "rows", "arguments": "{}"}},
        {"role": "function", "name": "rows", "content": LOG},
    ],
    "Chat image": [
        {"role": "tool", "tool_call_id": "c"}
        | {"content": [{"type": "image_url", "image_url": {"url": PICTURE_URL, "detail": "low"}}]}
    ],
}


def conversation(middle):
    return [{"role": "user", "content": "Begin."}, *middle, *TALK]


def consume(value):
    """pydantic checks an iterable only as it is read."""
    if isinstance(value, dict):
        value = value.values()
    if hasattr(value, "__iter__") and not isinstance(value, str):
        for item in value:
            consume(item)


def leaves_and_comes_back(middle):
    messages = conversation(middle)
    result = lcc.compact(messages, **EVERYTHING)
    assert result.report.tokens_before > LOG_TOKENS
    assert result.report.tokens_after < 200
    assert all(lcc.recall(blob) for blob in s.ids_in(result.content))
    assert "bulk_30" not in result.text and PICTURE not in result.text
    assert lcc.compact(result.messages, **EVERYTHING).messages == result.messages
    assert lcc.restore(result.messages).messages == messages
    half = lcc.compact(messages, provider="specialist")
    assert lcc.restore(half.messages).messages == messages
    return result.messages


SCHEMAS = [
    pytest.param(ANTHROPIC, "anthropic.types.beta:BetaMessageParam", id="anthropic"),
    pytest.param(OPENAI, "openai.types.beta:BetaResponseInputItemParam", id="openai"),
]
"""They are given by name, since every worker would take seconds to import the SDKs."""


@cache
def adapter_of(schema):
    return TypeAdapter(list[resolve_name(schema)])


@pytest.mark.parametrize(("shapes", "schema"), SCHEMAS)
def test_output_leaves_and_the_request_stays_valid_for_the_sdk(shapes, schema, subtests):
    adapter = adapter_of(schema)
    for name, middle in shapes.items():
        with subtests.test(name):
            consume(adapter.validate_python(conversation(middle)))
            consume(adapter.validate_python(leaves_and_comes_back(middle)))


def with_fresh_ids(middle):
    return json.loads(re.sub(r'(_?id": ")', r"\1again-", json.dumps(middle)))


@pytest.mark.parametrize(
    ("shapes", "schema"), [*SCHEMAS, pytest.param(OTHERS, "builtins:dict", id="others")]
)
def test_every_shape_folds_or_stays_valid_and_comes_back(shapes, schema, subtests):
    adapter = adapter_of(schema)
    calls_folded = 0
    for name, middle in shapes.items():
        with subtests.test(name):
            messages = conversation(middle + with_fresh_ids(middle))
            result = lcc.compact(messages, fold="messages", **EVERYTHING)
            consume(adapter.validate_python(result.messages))
            assert lcc.restore(result.messages).messages == messages
            calls_folded += result.report.calls_folded
    assert calls_folded >= 3


@pytest.mark.parametrize("shape", OTHERS)
def test_output_of_other_agents_leaves(shape):
    leaves_and_comes_back(OTHERS[shape])


def test_a_pdf_counts_by_its_pages_and_is_recalled_as_a_pdf():
    sizes = []
    for pages in (1, 11):
        block = document("base64", media_type="application/pdf", data=pdf(pages))
        result = lcc.compact(conversation(client_result(block)), **EVERYTHING)
        assert lcc.recall(s.ids_in(result.content)[0]) == base64.b64decode(block["source"]["data"])
        sizes.append(result.report.tokens_before)
    assert 15_000 <= sizes[1] - sizes[0] <= 30_000


def test_a_model_recalls_a_pdf_as_its_text_and_never_as_a_picture(cli):
    writer, file = pypdf.PdfWriter(), io.BytesIO()
    page = writer.add_blank_page(200, 200)
    stream = pypdf.generic.DecodedStreamObject()
    stream.set_data(b"BT /F1 9 Tf (Shard 7 is full) Tj ET")
    page.replace_contents(stream)
    resources = b"<< /Font << /F1 << /Subtype /Type1 /BaseFont /Helvetica >> >> >> "
    page[pypdf.generic.NameObject("/Resources")] = pypdf.generic.read_object(
        io.BytesIO(resources), None
    )
    writer.write(file)
    data = base64.b64encode(file.getvalue()).decode()
    block = document("base64", media_type="application/pdf", data=data)
    (blob,) = s.ids_in(lcc.compact(conversation(client_result(block)), **EVERYTHING).content)
    call = {"session": s.SESSION, "tool": "recall", "arguments": {"id": blob}}
    reply = json.loads(cli("hook", "call", stdin=json.dumps(call)).stdout)
    assert reply["image"] is None and "Shard 7 is full" in reply["text"]


def cites(key):
    return [{"role": "assistant", "content": [text("So.") | {"citations": [{key: 0}]}]}]


WEB_PAGE = {"type": "web_search_result", "url": "https://a.test", "title": "A"}
STAYS = {
    "a later message cites it": conversation(
        client_result(TEXT_DOCUMENT) + cites("document_index")
    ),
    "cites it": conversation(client_result(SEARCH_RESULT) + cites("search_result_index")),
    "content that the API has encrypted": conversation(
        server_result("web_search", [WEB_PAGE | {"encrypted_content": "Eq0" * 1500}])
    ),
    "a block of the type 'smell'": conversation(client_result({"type": "smell", "of": LOG})),
    "the type 'smell'": conversation([{"type": "smell", "of": LOG}]),
    "attached files stay": conversation([{"role": "user", "content": [TEXT_DOCUMENT]}]),
    "a message's field 'scent'": conversation([{"role": "user", "content": "Hm.", "scent": LOG}]),
    "the system prompt": {"system": [text()], "messages": TALK},
    "system prompt": {"instructions": LOG, "input": TALK},
    "tool definitions": {"tools": [{"name": "rows", "description": LOG}], "messages": TALK},
    "the user's answer": conversation(
        cline(
            text("<ask_followup_question>"),
            text(f"[ask_followup_question for 'Which?'] Result:\n<answer>{LOG}</answer>"),
        )
    ),
    "messages always stay": conversation([{"role": "user", "content": f"{HEADING}\n{LOG}"}]),
}


@pytest.mark.parametrize("why", STAYS)
def test_what_cannot_leave_is_counted_and_named(cli, why):
    given = STAYS[why]
    result = cli("compact", "-", "--max-tokens", 300, "-r", "report.json", stdin=json.dumps(given))
    assert json.loads(result.stdout) == given
    with open("report.json", encoding="utf-8") as file:
        report = json.load(file)
    reason, tokens = next(iter(report["remaining"].items()))
    assert not report["target_met"] and tokens > LOG_TOKENS and why in reason
    assert sum(report["remaining"].values()) == report["tokens_after"]
    assert f"{tokens:,} {reason}" in result.said


def test_what_cannot_be_counted_is_named(cli):
    linked = {"type": "document", "source": {"type": "url", "url": "https://a.test/a.pdf"}}
    said = cli("compact", "-", stdin=json.dumps(conversation(client_result(linked)))).said
    assert "may be larger: a file or image that is given by its URL or id (1)" in said


CALLED_BY_CODE = {"caller": {"type": "code_execution_20260120", "tool_id": "s"}}
SUMMARY = {"role": "assistant", "content": [{"type": "compaction", "content": "We began."}]}


@pytest.mark.parametrize(
    "middle",
    [
        [*client_result(text()), SUMMARY],
        client_result(text(), **CALLED_BY_CODE),
        [
            FUNCTION_CALL | {"caller": {"type": "program", "caller_id": "p"}},
            {"type": "function_call_output", "call_id": "c", "output": LOG},
        ],
        [{"role": "system", "content": LOG, "clear_at": "next_user_message"}],
    ],
    ids=["before a compaction", "for running code", "for a program", "cleared"],
)
def test_what_the_model_is_not_sent_neither_counts_nor_changes(middle):
    result = lcc.compact(conversation(middle), **EVERYTHING)
    assert result.messages == conversation(middle)
    assert result.report.tokens_before < 100


def test_a_compaction_that_failed_hides_nothing():
    failed = {"role": "assistant", "content": [{"type": "compaction", "content": None}]}
    leaves_and_comes_back([*client_result(text()), failed])


def test_a_stub_before_a_later_compaction_is_still_restored():
    messages = conversation(client_result(text()))
    small = lcc.compact(messages, **EVERYTHING).messages
    assert lcc.restore([*small, SUMMARY]).messages == [*messages, SUMMARY]


@pytest.mark.parametrize("shape", [list, s.chat, s.responses, s.rows])
def test_a_last_batch_that_the_model_has_not_seen_stays(shape):
    builder = s.talk(1)
    for number in range(9):
        builder.call("Bash", s.log(f"unseen{number}"))
    batch = builder.messages[-18:]
    builder.messages[-18:] = batch[::2] + batch[1::2]
    small = lcc.compact(shape(builder.user("And hurry.").messages), **EVERYTHING).text
    assert len(s.ids_in(small)) == 1 and small.count("_39 wrote") == 9


@pytest.mark.parametrize("link", [{"previous_response_id": "resp_1"}, {"conversation": "conv_1"}])
def test_a_request_that_holds_only_what_is_new_stays(link):
    body = link | {"input": s.responses(s.talk().messages)}
    result = lcc.compact(body, **EVERYTHING)
    assert result.messages == body
    assert "earlier turns" in next(iter(result.report.uncounted))


@pytest.mark.parametrize("number", ["1e400", "-1E-400", "0.10000000000000000001", "1.50", "NaN"])
@pytest.mark.parametrize("odd", ["", "\\ud83d"], ids=["plain", "with a lone surrogate"])
@pytest.mark.parametrize("indent", [None, 2])
def test_numbers_are_written_as_they_came(cli, number, odd, indent):
    messages = s.talk(1).call("calc", "ok", x="NUMBER", y="ODD").chat().messages
    given = json.dumps(messages, indent=indent).replace('"NUMBER"', number).replace("ODD", odd)
    small = cli("compact", "-", stdin=given).stdout
    assert s.ids_in(small) and f'"x":{number},' in small.replace(": ", ":")
