"""What a pass leaves of each framework's own messages, as its hook is given them."""

import asyncio
import base64
import json

import pytest

import sessions as s
from lcc.plugin import note_id

pytestmark = pytest.mark.frameworks

TOKENS = 12_000
PNG = base64.b64encode(s.PNG).decode()


def through_pydantic_ai(history, capability):
    from pydantic_ai import RunContext, RunUsage
    from pydantic_ai.models import ModelRequestContext, ModelRequestParameters
    from pydantic_ai.models.test import TestModel

    context = RunContext(deps=None, model=TestModel(), usage=RunUsage(), messages=history)
    request = ModelRequestContext(
        model=context.model,
        messages=list(history),
        model_settings=None,
        model_request_parameters=ModelRequestParameters(),
    )
    return asyncio.run(capability.before_model_request(context, request)).messages


def pydantic_ai_history():
    from pydantic_ai import messages as m

    picture = m.BinaryContent(s.PNG, media_type="image/png")
    pdf = m.BinaryContent(b"%PDF-1.4 " + b"x" * 4000, media_type="application/pdf")
    link = m.ImageUrl("https://example.com/a.png")
    odd_results = [
        {"content": {"rows": s.log("json", 60).splitlines()}},
        {"content": [s.log("beside", 60), picture, pdf]},
        {"content": [s.log("linked", 60), link]},
        {"content": s.log("failed", 60), "outcome": "failed", "metadata": {"mine": 1}},
        {"content": None},
    ]
    history = [
        m.ModelRequest([m.SystemPromptPart("Be brief."), m.UserPromptPart(["See", picture])])
    ]
    for n, result in enumerate([*odd_results, *({"content": s.log(f"r{n}")} for n in range(20))]):
        arguments = json.dumps({"text": s.log(f"argument{n}", 20)})
        thought = m.ThinkingPart("", signature=f"signed{n}", provider_name="anthropic")
        call = m.ToolCallPart("run", arguments, f"t{n}", provider_details={"mark": n})
        history.append(m.ModelResponse([thought, m.TextPart(f"Step {n}."), call]))
        parts = [m.ToolReturnPart("run", tool_call_id=f"t{n}", **result)]
        if n == 6:
            parts.append(m.ToolAvailabilityDeltaPart(tools_added=["later"]))
        if n % 7 == 0:
            parts.append(m.UserPromptPart(f"Prompt {n}."))
        history.append(m.ModelRequest(parts))
    return history


@pytest.mark.parametrize("options", [{}, {"fold": "none"}, {"fold": "none", "inputs": True}])
def test_pydantic_ai_keeps_all_that_a_pass_does_not_take(options):
    from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelRequest, ModelResponse, TextPart

    from lcc_loops.pydantic_ai import WindowCapability

    history = pydantic_ai_history()
    before = ModelMessagesTypeAdapter.dump_json(history)
    capability = WindowCapability(2 * TOKENS, provider="recency", keep_share=0, **options)
    sent = through_pydantic_ai(history, capability)
    assert ModelMessagesTypeAdapter.dump_json(history) == before
    assert sent[-1] is history[-1]
    assert all(any(each is old for old in history) for each in sent if each in history)

    def parts(messages, kind):
        return [part for each in messages for part in each.parts if part.part_kind == kind]

    for kind in ("system-prompt", "text", "tool-availability-delta"):
        assert list(map(id, parts(sent, kind))) == list(map(id, parts(history, kind)))
    prompts = [
        part.content for part in parts(sent, "user-prompt") if not note_id(str(part.content))
    ]
    assert prompts[1:] == ["Prompt 0.", "Prompt 7.", "Prompt 14.", "Prompt 21."]
    assert not parts(sent, "thinking")
    calls = {part.tool_call_id: part for part in parts(sent, "tool-call")}
    results = {part.tool_call_id: part for part in parts(sent, "tool-return")}
    assert calls.keys() == results.keys()
    assert s.is_stub(results["t2"].content[0]) and results["t2"].content[1].url
    assert ("t0" in calls) == bool(options)
    if options:
        assert s.is_stub(results["t0"].content) and len(s.ids_in(results["t1"].content)) == 3
        assert (results["t3"].outcome, results["t3"].metadata) == ("failed", {"mine": 1})
        assert calls["t0"].provider_details == {"mark": 0}
        assert s.is_stub(calls["t0"].args_as_dict()["text"]) == ("inputs" in options)

    history[0].parts[0].content = "Be thorough."  # as a dynamic system prompt is, between runs
    history += [ModelResponse([TextPart("Done.")]), ModelRequest.user_text_prompt("And now?")]
    later = through_pydantic_ai(history, capability)
    assert later[0].parts[0].content == "Be thorough."
    assert [part.content for part in parts(later, "tool-return")] == [
        part.content for part in results.values()
    ]


def through_langchain(messages, middleware, state=None):
    from langchain.agents.middleware import ModelRequest

    request = ModelRequest(model=None, messages=messages, state={"messages": state or messages})
    return middleware.wrap_model_call(request, lambda request: request.messages)


def text(words):
    return {"type": "text", "text": words}


def langchain_history(name="r"):
    from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

    picture = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}}
    history = [SystemMessage("Be brief."), HumanMessage([text("See"), picture])]
    for n in range(25):
        call = {"id": f"t{n}", "name": "run", "args": {"text": s.log(f"argument{n}", 20)}}
        copy = {"id": f"t{n}", "function": {"name": "run", "arguments": json.dumps(call["args"])}}
        response = AIMessage(f"Step {n}.", tool_calls=[call], id=f"m{n}")
        response.additional_kwargs = {"tool_calls": [copy], "reasoning_content": f"Hm {n}."}
        if n == 1:
            response.tool_calls = []
            response.invalid_tool_calls = [call | {"args": "{broken"}]
        output = [text(s.log(f"{name}{n}")), picture] if n == 2 else s.log(f"{name}{n}")
        status = "error" if n == 1 else "success"
        history += [response, ToolMessage(output, tool_call_id=f"t{n}", status=status, artifact=n)]
    return history


@pytest.mark.parametrize("options", [{}, {"fold": "none"}, {"fold": "none", "inputs": True}])
def test_langchain_keeps_all_that_a_pass_does_not_take(options):
    from langchain_openai import ChatOpenAI

    import conversations as c
    from lcc_loops.langchain import WindowMiddleware

    history = langchain_history()
    middleware = WindowMiddleware(2 * TOKENS, provider="recency", keep_share=0, **options)
    sent = through_langchain(history, middleware)
    assert history == langchain_history()
    assert sent[0] is history[0] and sent[-2] is history[-2]
    assert all(any(each is old for old in history) for each in sent if each in history)
    responses = [each for each in sent if each.type == "ai"]
    assert [(each.id, each.content) for each in responses] == [
        (f"m{n}", f"Step {n}.") for n in range(25)
    ]
    assert responses[0].additional_kwargs["reasoning_content"] == "Hm 0."
    c.check_valid(ChatOpenAI(api_key="dummy")._get_request_payload(sent)["messages"])
    results = {each.tool_call_id: each for each in sent if each.type == "tool"}
    assert ("t0" in results) == bool(options)
    if options:
        assert results["t1"] is history[5]  # lcc knows it for an error, which stays
        assert s.is_stub(results["t3"].content) and results["t3"].artifact == 3
        assert len(s.ids_in(results["t2"].content)) == 2
        assert s.is_stub(responses[0].tool_calls[0]["args"]["text"]) == ("inputs" in options)


def test_histories_that_a_middleware_loads_for_the_same_words_stay_apart():
    from types import SimpleNamespace

    from langchain_core.messages import AIMessage, HumanMessage

    from lcc_loops.langchain import WindowMiddleware

    middleware = WindowMiddleware(TOKENS, provider="recency")

    def search(state, query="theirs3_30"):
        runtime = SimpleNamespace(state={"messages": [*state, AIMessage("Searching.")]})
        return middleware.tools[1].func(runtime, query=query)

    state = [HumanMessage("Go on.")]
    through_langchain(langchain_history("theirs") + state, middleware, state)
    assert "theirs3_30" not in search(state)
    for more in ([], [AIMessage("Yes."), HumanMessage("And?")]):
        state = state + more
        through_langchain(langchain_history("ours") + state, middleware, state)
        assert "theirs3_30" not in search(state)
    assert "ours3_30" in search(state, "ours3_30")


def test_the_agents_sdk_loses_claudes_bound_thinking_and_none_of_its_items():
    from agents import Agent, RunContextWrapper

    import conversations as c
    from lcc_loops.openai_agents import add_window

    thought = {"type": "reasoning", "id": "x", "summary": [], "encrypted_content": "signed"}
    thought["provider_data"] = {"model": "anthropic/claude-opus-5-5"}
    history = [c.OPENING]
    for step in c.work(30):
        history += [dict(thought), *c.responses(step)]
    agent = add_window(Agent("A", model="litellm/anthropic/claude-opus-5-5"), TOKENS)
    sent = list(history)
    asyncio.run(agent.hooks.on_llm_start(RunContextWrapper(None), agent, None, sent))
    c.check_valid(sent)
    assert thought not in sent
    assert c.spoken(sent) == c.spoken(history)
    assert {id(each) for each in sent if each in history} <= set(map(id, history))
