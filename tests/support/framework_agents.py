"""An agent with lcc's window on each framework, behind one interface. Imports wait for their use.

`turn` takes a prompt and a history, and returns the answer and the new history.
"""

import asyncio
import base64
import json
from pathlib import Path

from scripted_api import MODELS, PROMPT, TOKENS

INSTRUCTIONS = "You look into faults."
FAST = {"provider": "recency"}


class PydanticAI:
    def __init__(self, api, extra_tools=(), others=(), **options):
        from pydantic_ai import Agent, BinaryContent, ModelRetry

        from lcc_loops.pydantic_ai import WindowCapability

        def read_file(path: str):
            """Read a file."""
            if not Path(path).exists():
                raise ModelRetry(f"There is no {path}.")
            if path.endswith(".png"):
                return BinaryContent(Path(path).read_bytes(), media_type="image/png")
            return Path(path).read_text()

        prefix = {"chat": "openai-chat", "responses": "openai-responses"}.get(api, api)
        self.agent = Agent(
            f"{prefix}:{MODELS[api]}",
            instructions=INSTRUCTIONS,
            tools=[read_file, *extra_tools],
            capabilities=[WindowCapability(TOKENS, **options), *others],
            retries=5,
        )

    def turn(self, prompt, history):
        result = self.agent.run_sync(prompt, message_history=history)
        return result.output, result.all_messages()

    async def async_turn(self, prompt, history):
        result = await self.agent.run(prompt, message_history=history)
        return result.output, result.all_messages()

    async def streamed_turn(self, prompt, history):
        async with self.agent.run_stream_events(prompt, message_history=history) as events:
            result = [event async for event in events][-1].result
        return result.output, result.all_messages()

    @staticmethod
    def stored(history):
        from pydantic_ai.messages import ModelMessagesTypeAdapter as adapter

        return adapter.validate_json(adapter.dump_json(history))


class LangChain:
    def __init__(self, api, extra_tools=(), others=(), checkpointer=None, model=None, **options):
        from langchain.agents import create_agent
        from langchain.chat_models import init_chat_model
        from langchain_core.tools import StructuredTool, ToolException

        from lcc_loops.langchain import WindowMiddleware

        def read_file(path: str):
            """Read a file."""
            if not Path(path).exists():
                raise ToolException(f"There is no {path}.")
            if path.endswith(".png") and api != "chat":
                data = base64.b64encode(Path(path).read_bytes()).decode()
                return [{"type": "image", "base64": data, "mime_type": "image/png"}]
            return Path(path).read_text("latin-1")

        settings = {} if api == "anthropic" else {"use_responses_api": api == "responses"}
        self.agent = create_agent(
            init_chat_model(MODELS[api], stream_usage=True, **settings, **model or {}),
            [StructuredTool.from_function(read_file, handle_tool_error=True), *extra_tools],
            system_prompt=INSTRUCTIONS,
            middleware=[*others, WindowMiddleware(TOKENS, **options)],
            checkpointer=checkpointer,
        )

    def turn(self, prompt, history):
        messages = self.agent.invoke({"messages": [*history, prompt]})["messages"]
        return messages[-1].text, messages

    async def async_turn(self, prompt, history):
        messages = (await self.agent.ainvoke({"messages": [*history, prompt]}))["messages"]
        return messages[-1].text, messages

    async def streamed_turn(self, prompt, history):
        given = {"messages": [*history, prompt]}
        async for mode, value in self.agent.astream(given, stream_mode=["messages", "values"]):
            if mode == "values":
                messages = value["messages"]
        return messages[-1].text, messages

    @staticmethod
    def stored(history):
        from langchain_core.messages import messages_from_dict, messages_to_dict

        return messages_from_dict(json.loads(json.dumps(messages_to_dict(history))))


class OpenAIAgents:
    def __init__(self, api, extra_tools=(), hooks=None, **options):
        import agents
        from openai import AsyncOpenAI

        from lcc_loops.openai_agents import add_window

        def read_file(path: str):
            """Read a file."""
            if path.endswith(".png"):
                data = base64.b64encode(Path(path).read_bytes()).decode()
                return agents.ToolOutputImage(image_url=f"data:image/png;base64,{data}")
            return Path(path).read_text()

        kind = agents.OpenAIChatCompletionsModel if api == "chat" else agents.OpenAIResponsesModel
        agent = agents.Agent(
            "Investigator",
            instructions=INSTRUCTIONS,
            model=kind(MODELS[api], AsyncOpenAI()),
            model_settings=agents.ModelSettings(include_usage=True),
            tools=[agents.function_tool(each) for each in (read_file, *extra_tools)],
            hooks=hooks,
        )
        self.agent = add_window(agent, TOKENS, **options)
        self._runner = agents.Runner

    def _arguments(self, prompt, history):
        items = [*history, {"role": "user", "content": prompt}]
        return {"starting_agent": self.agent, "input": items, "max_turns": 100}

    def turn(self, prompt, history):
        result = self._runner.run_sync(**self._arguments(prompt, history))
        return result.final_output, result.to_input_list()

    async def async_turn(self, prompt, history):
        result = await self._runner.run(**self._arguments(prompt, history))
        return result.final_output, result.to_input_list()

    async def streamed_turn(self, prompt, history):
        result = self._runner.run_streamed(**self._arguments(prompt, history))
        async for _ in result.stream_events():
            await asyncio.sleep(0)
        return result.final_output, result.to_input_list()

    @staticmethod
    def stored(history):
        return json.loads(json.dumps(history))


EACH = [(PydanticAI, "anthropic"), (LangChain, "anthropic"), (OpenAIAgents, "responses")]


def work(agent, history=()):
    """Prompt the agent until it is done, and return the history."""
    answer = ""
    while "Done." not in answer:
        answer, history = agent.turn("Go on." if history else PROMPT, list(history))
    return history
