"""Each framework's hook, with its own trimmer and with lcc, for `benchmarks/loops.py`.

A framework builds its messages in `add`, and its next request in `prepare`. `fit` is what is timed:
it gives a hook the history as the framework would, and returns what would be sent. `texts` reads
that, with `written` for the text of each call by its id, since no trimmer here changes a call's
arguments.
"""

import json
from typing import NamedTuple

from agents import Agent, ModelResponse, RunContextWrapper, Usage
from agents.extensions import ToolOutputTrimmer
from agents.run_config import CallModelData, ModelInputData
from langchain.agents.middleware import ClearToolUsesEdit, ContextEditingMiddleware, ModelRequest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from pydantic_ai import RunContext, RunUsage
from pydantic_ai import messages as parts
from pydantic_ai.models import ModelRequestContext, ModelRequestParameters
from pydantic_ai.models.test import TestModel
from pydantic_ai.usage import RequestUsage
from pydantic_ai_harness.compaction import ClearToolResults

from lcc_loops.langchain import WindowMiddleware
from lcc_loops.openai_agents import add_window
from lcc_loops.pydantic_ai import WindowCapability


class Call(NamedTuple):
    id: str
    tool: str
    arguments: dict
    output: str


class Step(NamedTuple):
    """A response, and all that is sent before the next."""

    log: int
    text: str
    calls: list[Call]
    prompts: list[str]


class LangChain:
    names = ("LangChain", "`ContextEditingMiddleware`")

    def __init__(self, budget, options):
        if options is None:
            self.hook = ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=budget)])
        else:
            self.hook = WindowMiddleware(budget, **options)
        self.history = []

    def add(self, step, used):
        if step.text or step.calls:
            calls = [{"id": c.id, "name": c.tool, "args": c.arguments} for c in step.calls]
            usage = {"input_tokens": used, "output_tokens": 0, "total_tokens": used}
            self.history.append(AIMessage(step.text, tool_calls=calls, usage_metadata=usage))
        self.history += [ToolMessage(call.output, tool_call_id=call.id) for call in step.calls]
        self.history += map(HumanMessage, step.prompts)

    def prepare(self):
        messages = list(self.history)
        self.request = ModelRequest(model=None, messages=messages, state={"messages": messages})

    async def fit(self):
        async def model(request):
            return request.messages

        return await self.hook.awrap_model_call(self.request, model)

    def texts(self, sent, written):
        for message in sent:
            yield message.content
            for call in getattr(message, "tool_calls", ()):
                yield written[call["id"]]


class PydanticAI:
    names = ("pydantic-ai", "`ClearToolResults`")

    def __init__(self, budget, options):
        self.keeps_result = options is None  # as the newest versions of that trimmer do
        if options is None:
            self.hook = ClearToolResults(max_tokens=budget)
        else:
            self.hook = WindowCapability(budget, **options)
        self.context = RunContext(deps=None, model=TestModel(), usage=RunUsage())

    def add(self, step, used):
        history = self.context.messages
        said = [parts.TextPart(step.text)] if step.text else []
        said += [parts.ToolCallPart(call.tool, call.arguments, call.id) for call in step.calls]
        if said:
            history.append(parts.ModelResponse(said, usage=RequestUsage(input_tokens=used)))
        answers = [parts.ToolReturnPart(call.tool, call.output, call.id) for call in step.calls]
        history.append(parts.ModelRequest([*answers, *map(parts.UserPromptPart, step.prompts)]))

    def prepare(self):
        self.request = ModelRequestContext(
            model=self.context.model,
            messages=list(self.context.messages),
            model_settings=None,
            model_request_parameters=ModelRequestParameters(),
        )

    async def fit(self):
        sent = (await self.hook.before_model_request(self.context, self.request)).messages
        if self.keeps_result:
            self.context.messages = list(sent)
        return sent

    def texts(self, sent, written):
        for message in sent:
            for part in message.parts:
                yield written[part.tool_call_id] if hasattr(part, "args") else part.content


class OpenAIAgents:
    names = ("OpenAI Agents SDK", "`ToolOutputTrimmer`")

    def __init__(self, budget, options):
        self.agent = Agent("Replay")
        self.trimmer = ToolOutputTrimmer()  # it has no budget
        if options is not None:
            add_window(self.agent, budget, **options)
        self.context = RunContextWrapper(None)
        self.history = []

    def add(self, step, used):
        if step.text:
            self.history.append({"role": "assistant", "content": step.text})
        for call in step.calls:
            fields = {
                "call_id": call.id,
                "name": call.tool,
                "arguments": json.dumps(call.arguments),
            }
            self.history.append({"type": "function_call"} | fields)
        for call in step.calls:
            fields = {"call_id": call.id, "output": call.output}
            self.history.append({"type": "function_call_output"} | fields)
        self.history += [{"role": "user", "content": prompt} for prompt in step.prompts]
        self.response = ModelResponse([], Usage(input_tokens=used), None)

    def prepare(self):
        self.items = [dict(item) for item in self.history]  # the runner copies them each time

    async def fit(self):
        hooks = self.agent.hooks
        if not hooks:
            data = ModelInputData(self.items, None)
            return self.trimmer(CallModelData(data, self.agent, None)).input
        await hooks.on_llm_end(self.context, self.agent, self.response)
        await hooks.on_llm_start(self.context, self.agent, None, self.items)
        return self.items

    def texts(self, sent, written):
        for item in sent:
            if "arguments" in item:
                yield written[item["call_id"]]
            else:
                yield item.get("content") or item.get("output") or ""


FRAMEWORKS = (LangChain, PydanticAI, OpenAIAgents)
