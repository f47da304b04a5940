"""Each real framework, with one line of lcc's, against the scripted APIs."""

import asyncio
import copy
import gc
import itertools
import json
import shutil
import threading
import weakref

import pytest

import lcc
import sessions as s
from framework_agents import EACH, FAST, LangChain, OpenAIAgents, PydanticAI, work
from scripted_api import PROMPT

pytestmark = pytest.mark.frameworks

each_framework = pytest.mark.parametrize("framework, api", EACH)


async def work_async(turn):
    answer, history = "", []
    while "Done." not in answer:
        answer, history = await turn("Go on." if history else PROMPT, history)
    return history


@pytest.mark.parametrize(
    "framework, api, mode",
    [
        (PydanticAI, "anthropic", "streamed_turn"),
        (PydanticAI, "chat", "turn"),
        (PydanticAI, "responses", "async_turn"),
        (LangChain, "anthropic", "turn"),
        (LangChain, "anthropic", "streamed_turn"),
        (LangChain, "chat", "async_turn"),
        (LangChain, "responses", "streamed_turn"),
        (OpenAIAgents, "responses", "turn"),
        (OpenAIAgents, "responses", "streamed_turn"),
        (OpenAIAgents, "chat", "async_turn"),
    ],
)
def test_five_windows_of_work_with_every_message_and_a_steady_prefix(serve, framework, api, mode):
    server = serve(60)
    agent = framework(api)
    history = work(agent) if mode == "turn" else asyncio.run(work_async(getattr(agent, mode)))
    server.check_five_windows()
    server.check_recalled()
    picture = json.dumps(server.sent[0][-1][-3:])
    assert (s.IMAGE["source"]["data"] in picture) == (api != "chat" or framework is PydanticAI)
    assert "job0step1_59" in repr(history) and "lcc stashed" not in repr(history)


@each_framework
def test_a_conversation_goes_on_in_a_new_agent_with_the_same_prefix(serve, framework, api):
    server = serve(36, lines=35)
    answer, history = "", []
    while "Done." not in answer:
        prompt = "Go on." if history else PROMPT
        answer, history = framework(api, **FAST).turn(prompt, framework.stored(history))
    server.check_passes_are_due()
    server.check_recalled()


@pytest.mark.parametrize("framework", [PydanticAI, LangChain])
def test_on_a_machine_without_the_record_of_a_pass_it_makes_a_new_one(serve, stash, framework):
    server = serve(24)
    answer, history = "", []
    while "Done." not in answer:
        shutil.rmtree(stash.with_name("windows"), ignore_errors=True)
        answer, history = framework("anthropic", **FAST).turn(PROMPT, history)
    server.check_recalled()


@each_framework
def test_two_processes_that_take_turns_share_their_passes(serve, framework, api):
    server = serve(36, lines=35)
    agents = itertools.cycle([framework(api, **FAST), framework(api, **FAST)])
    answer, history = "", []
    while "Done." not in answer:
        answer, history = next(agents).turn("Go on.", history)
    server.check_passes_are_due()
    server.check_recalled()


@each_framework
def test_two_conversations_of_one_agent_that_open_alike_stay_apart(serve, framework, api):
    server = serve(18)
    in_step = threading.Barrier(2, timeout=100)
    server.before_each = lambda job, step: in_step.wait()
    agent = framework(api, **FAST)

    async def both():
        await asyncio.gather(work_async(agent.async_turn), work_async(agent.async_turn))

    asyncio.run(both())
    for job in (0, 1):
        server.check_recalled(job)
        assert server.passes(job)
        assert f"job{1 - job}step1_30 wrote" not in json.dumps(server.sent[job])
        assert f"Job {1 - job}," not in json.dumps(server.sent[job])
    # Whichever asked second knew the other's id. The first asked for one that does not exist.
    for answers in server.answers.values():
        assert "not an id of this conversation" in answers["their id"]


@each_framework
def test_the_event_loop_runs_during_a_pass(serve, monkeypatch, framework, api):
    server = serve(11, lines=80)
    fit = lcc.Window.fit

    async def run():
        loop = asyncio.get_running_loop()

        def fit_once_the_loop_has_run(*arguments, **options):
            asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop).result(timeout=20)
            return fit(*arguments, **options)

        monkeypatch.setattr(lcc.Window, "fit", fit_once_the_loop_has_run)
        await framework(api, **FAST).async_turn(PROMPT, [])

    asyncio.run(run())
    assert server.passes()


@each_framework
def test_a_server_keeps_only_its_newest_conversations_in_memory(serve, monkeypatch, framework, api):
    serve(0).other_calls = {0: []}
    windows = weakref.WeakSet()
    fit = lcc.Window.fit

    def noting_fit(window, *arguments, **options):
        windows.add(window)
        return fit(window, *arguments, **options)

    monkeypatch.setattr(lcc.Window, "fit", noting_fit)
    agent = framework(api)
    for number in range(70):
        agent.turn(f"Question {number}?", [])
    gc.collect()
    assert len(windows) == 64


@each_framework
def test_a_run_that_fails_is_tried_again_within_the_window(serve, framework, api):
    server = serve(24)
    server.fails_at = {15, 22}
    agent = framework(api, **FAST)
    answer, history = "", []
    while "Done." not in answer:
        try:
            answer, history = agent.turn("Go on.", history)
        except Exception as error:
            assert "Try again." in str(error)
    assert not server.fails_at
    server.check_recalled()


@each_framework
def test_a_tool_of_the_same_name_is_refused_and_a_prefix_helps(serve, framework, api):
    def search(words: str):
        """Search the web."""

    server = serve(11, lines=80)
    with pytest.raises(Exception, match="search"):
        framework(api, [search]).turn(PROMPT, [])
    assert not server.requests
    server.tool_prefix = "lcc__"
    work(framework(api, [search], tool_prefix="lcc__", **FAST))
    server.check_recalled()


@each_framework
@pytest.mark.parametrize(
    "options, cause", [({"keep_share": 2}, "share"), ({"session": "a"}, "many conversations")]
)
def test_a_bad_option_is_refused_at_once(serve, framework, api, options, cause):
    serve(0)
    with pytest.raises(lcc.InputError, match=cause):
        framework(api, **options)


def test_langchain_with_a_checkpointer_standard_blocks_and_an_outer_middleware(serve):
    from langchain.agents.middleware import wrap_model_call
    from langgraph.checkpoint.memory import InMemorySaver

    @wrap_model_call
    def copies(request, handler):
        return handler(request.override(messages=copy.deepcopy(request.messages)))

    server = serve(24)
    saver = InMemorySaver()
    answer = ""
    while "Done." not in answer:
        model = {"output_version": "v1"}
        agent = LangChain("anthropic", others=[copies], checkpointer=saver, model=model, **FAST)
        state = agent.agent.invoke({"messages": ["Go on."]}, {"configurable": {"thread_id": "1"}})
        answer = state["messages"][-1].text
    server.check_passes_are_due()
    server.check_recalled()


def test_the_agents_sdk_with_a_session_and_hooks_of_the_users(serve):
    from agents import AgentHooks, Runner, SQLiteSession

    seen = set()

    class Hooks(AgentHooks):
        def __getattribute__(self, name):
            seen.add(name)
            return super().__getattribute__(name)

    server = serve(24)
    session = SQLiteSession("1")
    answer = ""
    while "Done." not in answer:
        agent = OpenAIAgents("responses", hooks=Hooks(), **FAST).agent
        answer = Runner.run_sync(agent, "Go on.", session=session, max_turns=50).final_output
    stored = repr(asyncio.run(session.get_items()))
    session.close()
    assert "job0step1_59" in stored and "lcc stashed" not in stored
    server.check_passes_are_due()
    server.check_recalled()
    assert seen >= {name for name in dir(AgentHooks) if name.startswith("on_")} - {"on_handoff"}


def test_after_a_handoff_the_next_agent_goes_on_from_the_same_pass(serve):
    from agents import Runner

    server = serve(11, lines=80, odd_steps=False)
    server.other_calls = {9: [("transfer_to_second", {})]}
    first, second = (OpenAIAgents("responses", **FAST).agent for _ in range(2))
    second.name = "second"
    first.handoffs = [second]
    assert Runner.run_sync(first, PROMPT, max_turns=50).last_agent is second
    assert server.passes()[0] < 10 and 10 not in server.passes()
    server.check_recalled()


def test_pydantic_ai_with_only_the_new_messages_stored_and_a_passing_reminder(serve):
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.messages import ModelRequest

    class Reminder(AbstractCapability):
        async def before_model_request(self, ctx, request):
            request.messages = [*request.messages, ModelRequest.user_text_prompt("<be brief>")]
            return request

    server = serve(24, odd_steps=False)
    answer, history = "", []
    while "Done." not in answer:
        agent = PydanticAI("chat", others=[Reminder()], **FAST).agent
        result = agent.run_sync("Go on.", message_history=history)
        answer, history = result.output, PydanticAI.stored(history + result.new_messages())
    for messages in server.sent[0]:
        assert messages.pop()["content"] == "<be brief>"
    server.check_passes_are_due()
    server.check_recalled()
