"""Reasoning and prices follow the model."""

import json

import pytest

import lcc
import sessions as s

NOTE, THOUGHT = "Next, the shard table.", "The count looks wrong."
BINDING = [
    *("claude-opus-5-5", "claude-sonnet-5-6", "claude-fable-5-1", "claude-opus-6"),
    *("us.anthropic.claude-opus-5-6-v1:0", "anthropic/claude-sonnet-5.5", "claude-opus-5-6[1m]"),
]
NOT_BINDING = [
    *("claude-haiku-4-5-20251001", "claude-opus-4-20250514", "claude-3-7-sonnet-20250219"),
    *("claude-opus-4-8", "claude-fable-5", "claude-opus-4-5@20251101"),
]


def thinking(text):
    return {"type": "thinking", "thinking": text, "signature": "signed"}


def messages_with_thinking():
    messages = s.talk(2).messages
    messages[1]["content"][:0] = [thinking(THOUGHT), thinking(NOTE)]
    messages[3]["content"][:0] = [{"type": "redacted_thinking", "data": "sealed"}]
    return messages


def compact(model, messages, **body):
    return lcc.compact({"model": model, "messages": messages} | body, provider="recency")


@pytest.mark.parametrize("model", BINDING)
def test_bound_thinking_goes_and_a_note_stays_as_text(model):
    result = compact(model, messages_with_thinking())
    first, call = result.messages["messages"][1]["content"]
    assert (first, call["type"]) == ({"type": "text", "text": NOTE}, "tool_use")
    assert "thinking" not in result.text
    assert (result.report.thinking_removed, result.report.remarks_kept) == (2, 1)
    assert result.report.messages == result.report.messages_kept == 8
    stashed = next(d for d in result.report.decisions if d.kind == "thinking")
    assert lcc.recall(stashed.id).decode() == THOUGHT


@pytest.mark.parametrize(("display", "kept"), [("updates", [THOUGHT, NOTE]), ("titles", [])])
def test_the_requests_display_says_what_is_a_note(display, kept):
    options = {"type": "adaptive", "display": display}
    small = compact("claude-opus-5-6", messages_with_thinking(), thinking=options).messages
    assert [block["text"] for block in small["messages"][1]["content"][:-1]] == kept


@pytest.mark.parametrize("model", NOT_BINDING)
def test_thinking_that_is_not_bound_stays_through_compact_and_restore(model):
    messages = messages_with_thinking()
    result = compact(model, messages)
    assert s.ids_in(result.content) and result.report.thinking_removed == 0
    assert result.messages["messages"][1] == messages[1]
    assert lcc.restore(result.messages).messages["messages"] == messages


def test_the_setting_names_the_model_of_a_bare_array():
    messages = messages_with_thinking()
    assert lcc.compact(messages, model="claude-haiku-4-5").messages[1] == messages[1]
    unknown = lcc.compact(messages)
    assert "signature" not in unknown.text and "--model" in unknown.report.thinking_policy


CLAUDE_DETAIL = {"type": "reasoning.text", "text": NOTE, "signature": "signed"}
CHAT_FORMS = {
    "LiteLLM": {
        "thinking_blocks": [thinking(NOTE)],
        "reasoning_content": NOTE,
        "provider_specific_fields": {"thinking_blocks": [thinking(NOTE)], "citations": None},
    },
    "OpenRouter": {
        "reasoning_details": [CLAUDE_DETAIL | {"format": "anthropic-claude-v1"}],
        "reasoning": NOTE,
    },
    "no format": {"reasoning_details": [CLAUDE_DETAIL]},
}


@pytest.mark.parametrize("form", CHAT_FORMS)
def test_signatures_in_chat_form_are_thinking_too(form):
    messages = s.chat(s.talk(2).messages)
    messages[1] |= CHAT_FORMS[form]
    assert "sign" not in compact("a-gateways-alias", messages).text
    assert compact("anthropic/claude-opus-4.5", messages).messages["messages"][1] == messages[1]
    bound = compact("anthropic/claude-opus-5.6", messages)
    assert "sign" not in bound.text and bound.text.count(NOTE) == 1
    assert bound.messages["messages"][1]["content"] == NOTE


def test_other_models_reasoning_in_chat_form_stays():
    messages = s.chat(s.talk(2).messages)
    detail = {"type": "reasoning.encrypted", "data": "sealed", "format": "google-gemini-v1"}
    messages[1] |= {"reasoning_details": [detail]}
    messages[3] |= {"reasoning_content": THOUGHT}
    small = lcc.compact(messages)
    assert s.ids_in(small.content) and small.messages[1:4:2] == messages[1:4:2]


def test_claudes_signature_in_an_ai_sdk_part_is_thinking_too():
    messages = s.talk(2).messages
    signed = {"providerOptions": {"anthropic": {"signature": "signed"}}}
    messages[-2]["content"][:0] = [{"type": "reasoning", "text": THOUGHT} | signed]
    assert "signed" not in lcc.compact(messages).text


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ("gpt-6.2-astra", "The API will drop the 1 reasoning item after"),
        ("gpt-6.1-sol", "the API goes on using them"),
        ("", "From GPT-6.2 on, the API drops"),
    ],
)
def test_the_report_says_what_openais_api_does_with_reasoning(cli, model, said):
    builder = s.TranscriptBuilder().user("Go.").thinking("Before the change.")
    builder.call("Bash", s.log("a")).thinking("After it.").chat()
    body = {"model": model, "input": s.responses(builder.messages)}
    result = cli("compact", "-", stdin=json.dumps(body))
    assert said in result.said and result.stdout.count("sealed") == 2


@pytest.mark.parametrize(
    ("model", "ttl", "read", "write"),
    [
        ("claude-sonnet-4-6", "5m", 0.1, 1.25),
        ("claude-sonnet-4-6", "1h", 0.1, 2),
        ("claude-opus-5-5", "1h", 0.05, 2),
        ("claude-fable-5-1", "5m", 0.025, 1.25),
        ("gpt-5.5", "5m", 0.1, 1),
        ("gpt-6.3-astra", "5m", 0.1, 1.25),
    ],
)
def test_the_payback_follows_the_model_and_the_caches_lifetime(model, ttl, read, write):
    report = compact(
        model, s.talk().messages, cache_control={"type": "ephemeral", "ttl": ttl}
    ).report
    each_request = (report.tokens_before - report.tokens_after) * read
    expected = report.tokens_after * (write - read) / each_request
    assert report.payback_requests == pytest.approx(expected + 0.5, abs=0.51)


def test_a_price_that_is_set_overrides_only_itself(monkeypatch):
    monkeypatch.setenv("LCC_CACHE_WRITE_PRICE", "3")
    report = compact("claude-opus-5-5", s.talk().messages).report
    assert (report.cache_read_price, report.cache_write_price) == (0.05, 3)
