"""Claude's thinking in the forms of gateways: no signature survives, and each note stays once."""

import pytest

import lcc
import sessions as s

NOTE, SECOND_NOTE = "Next, the shard table.", "Then the index."
FORMAT = {"format": "anthropic-claude-v1"}
DETAIL = {"type": "reasoning.text", "text": NOTE, "signature": "signed"} | FORMAT
OPENROUTER = {"providerOptions": {"openrouter": {"reasoning_details": [DETAIL]}}}
CALL = {"id": "z", "type": "function", "function": {"name": "ls", "arguments": "{}"}}
AI_SDK_CALL = {"type": "tool-call", "toolCallId": "z", "toolName": "ls", "input": {}}
INVOCATION = {"state": "result", "toolCallId": "z", "toolName": "ls", "args": {}, "result": "ok"}


def thinking(text=NOTE):
    return {"type": "thinking", "thinking": text, "signature": "signed"}


def chat(**fields):
    return [{"role": "assistant", "content": None, "tool_calls": [CALL]} | fields]


def ai_sdk(*parts, **fields):
    return [{"role": "assistant", "content": list(parts)} | fields]


FORMS = {
    "nested only": chat(provider_specific_fields={"thinking_blocks": [thinking()]}),
    "in the content": chat(content=[thinking()]),
    "in the content and a list": chat(content=[thinking()], thinking_blocks=[thinking()]),
    "in both lists": chat(thinking_blocks=[thinking()], reasoning_details=[DETAIL]),
    "split": chat(reasoning_details=[FORMAT | {"text": NOTE}, FORMAT | {"signature": "signed"}]),
    "beside another model's": chat(reasoning_details=[DETAIL, {"format": "google-gemini-v1"}]),
    "with an empty text": chat(content="", thinking_blocks=[thinking(), thinking(SECOND_NOTE)]),
    "two notes": chat(thinking_blocks=[thinking(), thinking(SECOND_NOTE)]),
    "AI SDK": ai_sdk({"type": "reasoning", "text": NOTE} | OPENROUTER, AI_SDK_CALL),
    "AI SDK with copies": ai_sdk(
        {"type": "reasoning", "text": NOTE} | OPENROUTER, AI_SDK_CALL | OPENROUTER, **OPENROUTER
    ),
    "AI SDK 4": ai_sdk(
        parts=[
            {"type": "reasoning", "reasoning": NOTE, "details": [{"signature": "signed"}]},
            {"type": "tool-invocation", "toolInvocation": INVOCATION},
        ]
    ),
    "Responses": [
        {"type": "reasoning", "content": [{"text": NOTE}], "signature": "signed"} | FORMAT,
        {"type": "function_call", "call_id": "z", "name": "ls", "arguments": "{}"},
    ],
}


def compact(model, form):
    messages = s.chat(s.talk(2).messages) + FORMS[form]
    result = lcc.compact({"model": model, "messages": messages}, provider="recency")
    assert s.ids_in(result.content)
    return result


@pytest.mark.parametrize("form", FORMS)
def test_a_binding_model_keeps_each_note_once_and_no_signature(form):
    small = compact("claude-opus-5-5", form).text
    assert "signed" not in small and small.count(NOTE) == 1
    assert small.count(SECOND_NOTE) == str(FORMS[form]).count(SECOND_NOTE)
    assert ("gemini" in small) == ("gemini" in str(FORMS[form]))


@pytest.mark.parametrize("form", FORMS)
def test_an_unknown_model_keeps_no_signature(form):
    assert "signed" not in compact("a-gateways-alias", form).text


@pytest.mark.parametrize("form", FORMS)
def test_a_model_that_does_not_bind_keeps_everything(form):
    small = compact("claude-opus-4-5", form).messages["messages"]
    assert small[-len(FORMS[form]) :] == FORMS[form]
