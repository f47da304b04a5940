"""The frameworks' agents as servers use them: shared, resumed, cloned and on a failing disk."""

import asyncio
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

import conversations as c
import framework_agents
import sessions as s
from framework_agents import EACH, FAST, LangChain, OpenAIAgents, work
from scripted_api import PROMPT, TOKENS

pytestmark = pytest.mark.frameworks

each_framework = pytest.mark.parametrize("framework, api", EACH)
GO_ON_IN_A_PROCESS = """
import json, pathlib, framework_agents as f
history = json.loads(pathlib.Path("history.json").read_text())
f.work(f.OpenAIAgents("responses", **f.FAST), history)
"""


def test_a_second_process_sends_the_same_prefix_and_recalls(serve, monkeypatch):
    server = serve(12, lines=50)
    _, history = OpenAIAgents("responses", **FAST).turn(PROMPT, [])
    Path("history.json").write_text(json.dumps(history))
    assert server.passes()
    first = len(server.sent[0])
    monkeypatch.setenv("PYTHONPATH", str(Path(framework_agents.__file__).parent))
    subprocess.run([sys.executable, "-c", GO_ON_IN_A_PROCESS], check=True)
    assert first not in server.passes()
    server.check_recalled()


@each_framework
def test_two_conversations_in_threads_stay_apart_also_by_path(serve, framework, api):
    server = serve(11, lines=80, odd_steps=False)
    server.other_calls = {10: [("recall", {"id": f"{job}-1.log"}) for job in (0, 1)]}
    in_step = threading.Barrier(2, timeout=100)
    server.before_each = lambda job, step: in_step.wait()
    agent = framework(api, **FAST)

    def run(_):
        if framework is LangChain:
            return agent.turn(PROMPT, [])
        return asyncio.run(agent.async_turn(PROMPT, []))  # `run_sync` leaves its loop open

    with ThreadPoolExecutor() as pool:
        list(pool.map(run, range(2)))
    for job in (0, 1):
        assert f"job{job}step1_59 wrote" in json.dumps(server.sent[job][11])
        assert f"job{1 - job}step1_30 wrote" not in json.dumps(server.sent[job])


def test_runs_that_share_a_context_wrapper_stay_apart(serve):
    from agents import RunContextWrapper, Runner

    server = serve(9, lines=80, odd_steps=False)
    server.has_ids_by_job = True
    in_step = threading.Barrier(2, timeout=100)
    server.before_each = lambda job, step: in_step.wait()
    agent = OpenAIAgents("responses", **FAST).agent
    # As when a tool hands its own context to several runs.
    options = {"context": RunContextWrapper(None), "max_turns": 50}

    async def both():
        await asyncio.gather(*(Runner.run(agent, PROMPT, **options) for _ in range(2)))

    asyncio.run(both())
    for job in (0, 1):
        assert f"job{1 - job}step1_30 wrote" not in json.dumps(server.sent[job])
        server.check_recalled(job)


def test_a_run_never_finds_the_instructions_of_another_that_opened_alike(serve):
    from agents import Runner

    server = serve(11, lines=80)
    agent = OpenAIAgents("responses", **FAST).agent
    agent.instructions = lambda run, agent: f"The customer's code is {run.context}."
    server.other_calls = {0: []}
    Runner.run_sync(agent, PROMPT, context="alpha-4711")
    server.other_calls = {10: [("search", {"query": "customer's code"})]}
    Runner.run_sync(agent, PROMPT, context="beta-0815", max_turns=50)
    assert server.passes(1)
    assert "alpha-4711" not in json.dumps(server.sent[1])


@pytest.mark.parametrize("clones", [False, True])
def test_hooks_that_are_set_later_work_beside_the_window(serve, clones):
    from agents import AgentHooks

    class Counter(AgentHooks):
        requests = 0

        async def on_llm_start(self, *arguments):
            self.requests += 1

    server = serve(11, lines=80)
    loop = OpenAIAgents("responses", **FAST)
    if clones:
        loop.agent = loop.agent.clone(hooks=Counter())
    else:
        loop.agent.hooks = Counter()
    work(loop)
    server.check_recalled()
    assert loop.agent.hooks.requests == len(server.sent[0])


@each_framework
def test_a_run_goes_on_while_the_data_folder_cannot_be_written(
    serve, stash, caplog, framework, api
):
    server = serve(11, lines=80, odd_steps=False)
    stash.parent.parent.mkdir(parents=True, exist_ok=True)
    stash.parent.write_text("a file, where the data folder should be")
    server.limit = 2 * TOKENS

    def mend_the_folder(job, step):
        if step == 9:
            stash.parent.unlink()

    server.before_each = mend_the_folder
    work(framework(api, **FAST))
    assert server.sizes[0][8] > TOKENS > server.sizes[0][10]
    assert caplog.text.count("goes on without a pass") == 1
    server.check_recalled()


def test_hooks_that_pass_each_call_on_to_those_before_them_make_no_second_window(serve):
    from agents import AgentHooks

    server = serve(11, lines=80)
    loop = OpenAIAgents("responses", **FAST)
    earlier, loop.agent.hooks = loop.agent.hooks, AgentHooks()
    loop.agent.hooks.on_llm_start = earlier.on_llm_start
    loop.agent.hooks.on_llm_end = earlier.on_llm_end
    work(loop)
    server.check_passes_are_due()
    server.check_recalled()


def test_a_clone_with_other_tools_can_still_recall(serve):
    server = serve(11, lines=80)
    loop = OpenAIAgents("responses", **FAST)
    loop.agent = loop.agent.clone(tools=loop.agent.tools[:1])
    work(loop)
    assert [tool.name for tool in loop.agent.tools] == ["read_file", "recall", "search"]
    server.check_recalled()


def answer_by_hand(agent, requests):
    """Call an agent's hooks as its runner does, for each request's items, output and count."""
    from agents import ModelResponse, RunContextWrapper, Usage

    async def run():
        context = RunContextWrapper(None)
        for items, output, used in requests:
            sent = list(items)
            await agent.hooks.on_llm_start(context, agent, None, sent)
            response = ModelResponse(output, Usage(input_tokens=used), None)
            await agent.hooks.on_llm_end(context, agent, response)
        return sent

    return asyncio.run(run())


def test_a_request_that_the_window_did_not_hold_is_reported_once(serve, caplog):
    serve(0)
    agent = OpenAIAgents("responses", **FAST).agent
    answer_by_hand(agent, [([c.OPENING], [], TOKENS)])
    assert not caplog.text
    answer_by_hand(agent, [([c.OPENING], [], TOKENS + 1)] * 2)
    assert caplog.text.count("16,001 tokens") == 1


def test_a_count_that_adds_up_a_hosted_tools_requests_makes_no_pass(serve):
    from openai.types.responses import ResponseFileSearchToolCall

    serve(0)
    before = [c.OPENING]
    for step in c.work(5):
        before += c.responses(step)
    search = {"type": "file_search_call", "id": "fs_1", "queries": [], "status": "completed"}
    after = [*before, search, {"role": "user", "content": "Go on."}]
    requests = [(before, [ResponseFileSearchToolCall(**search)], 3 * TOKENS), (after, [], 0)]
    assert answer_by_hand(OpenAIAgents("responses", **FAST).agent, requests) == after


@pytest.mark.parametrize("others_between", [0, 70])
def test_forks_and_an_edited_history_find_only_what_they_hold(home, others_between):
    from langchain.agents.middleware import ModelRequest
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

    from lcc_loops.langchain import WindowMiddleware

    middleware = WindowMiddleware(TOKENS, **FAST)

    def send(history):
        request = ModelRequest(model=None, messages=history, state={"messages": history})
        return middleware.wrap_model_call(request, lambda request: request.messages)

    def read_logs(history, name):
        send(history)
        for number in range(10):
            call = {"id": f"c{len(history)}", "name": "read_file", "args": {"path": f"{number}"}}
            result = ToolMessage(s.log(f"{name}{number}", 80), tool_call_id=call["id"])
            history = [*history, AIMessage("", tool_calls=[call]), result]
            send(history)
        return history

    def found_by(history):
        runtime = SimpleNamespace(state={"messages": history})
        names = set()
        for name in ("shared", "left", "right"):
            if f"{name}1_30 wrote" in middleware.tools[1].func(runtime, query=f"{name}1_30"):
                names.add(name)
        return names

    shared = read_logs([HumanMessage(PROMPT)], "shared")
    left, right = read_logs(shared, "left"), read_logs(shared, "right")
    sent = send(left)
    for number in range(others_between):
        send([HumanMessage(f"Question {number}?")])
    assert (found_by(left), found_by(right)) == ({"shared", "left"}, {"shared", "right"})
    assert send(left) == sent
    edited = [*left[:4], ToolMessage("(withdrawn)", tool_call_id="c3"), *left[5:]]
    send(edited)
    assert found_by(edited) == {"left"}
