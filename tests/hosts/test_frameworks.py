"""The real frameworks, with their real provider clients, against the mock model."""

import asyncio
import re
import subprocess
import sys
from pathlib import Path

import pytest
import rigs.codex  # noqa: F401  (teaches the mock OpenAI's protocol)
from rigs.events import log, texts
from rigs.model import Call, MockModel

from host_adapters.frameworks import memory
from memlab import PACKET_MARK, RECEIPT_MARK

ERROR = "FATAL: relation ledger_rows is locked by migration 0042"


def build(target: str) -> str:
    """Build a target."""
    return f"{ERROR}\n{log(target)}" if target == "db" else log(target)


def langchain(url, asynchronous):
    from langchain.agents import create_agent
    from langchain_anthropic import ChatAnthropic

    from host_adapters.frameworks.langchain import MemlabMiddleware

    model = ChatAnthropic(model="mock", base_url=url, api_key="dummy", streaming=True, max_tokens=100)
    agent = create_agent(model, [build], middleware=[MemlabMiddleware()])

    def ask(id, history, prompt):
        arguments = {"messages": [*history, prompt]}, {"configurable": {"thread_id": id}}
        return (asyncio.run(agent.ainvoke(*arguments)) if asynchronous else agent.invoke(*arguments))["messages"]

    return ask


def pydantic_ai(url, asynchronous):
    from pydantic_ai import Agent
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    from host_adapters.frameworks.pydantic_ai import Memlab

    async def stream(context, events):  # the mock only streams
        async for _ in events:
            pass

    def ask(id, history, prompt):
        model = AnthropicModel("mock", provider=AnthropicProvider(base_url=url, api_key="dummy"))
        agent = Agent(model, tools=[build], capabilities=[Memlab()])
        options = {"message_history": history, "conversation_id": id, "event_stream_handler": stream}
        result = asyncio.run(agent.run(prompt, **options)) if asynchronous else agent.run_sync(prompt, **options)
        return result.all_messages()

    return ask


def openai_agents(url, asynchronous):
    from agents import Agent, ModelResponse, OpenAIResponsesModel, RunConfig, Runner, Usage, function_tool
    from openai import AsyncOpenAI

    from host_adapters.frameworks.openai_agents import with_memory

    class Streaming(OpenAIResponsesModel):  # the mock only streams
        async def get_response(self, *arguments, **options):
            events = [event async for event in self.stream_response(*arguments, **options)]
            return ModelResponse([one.item for one in events if one.type == "response.output_item.done"], Usage(), None)

    def ask(id, history, prompt):
        model = Streaming("mock", AsyncOpenAI(base_url=f"{url}/v1", api_key="dummy"))
        agent = Agent(name="helper", model=model, tools=[function_tool(build)])
        options = with_memory(agent, id, RunConfig(tracing_disabled=True))
        options |= {"input": [*history, {"role": "user", "content": prompt}], "max_turns": 20}
        return (asyncio.run(Runner.run(**options)) if asynchronous else Runner.run_sync(**options)).to_input_list()

    return ask


@pytest.fixture
def model():
    with MockModel() as model:
        yield model


@pytest.fixture(
    params=[(one, mode) for one in (langchain, openai_agents, pydantic_ai) for mode in ("sync", "async")],
    ids=lambda param: f"{param[0].__name__}-{param[1]}",
)
def ask(request, model, home):
    framework, mode = request.param
    yield framework(model.url, mode == "async")
    memory._lab(str(home)).close()


def test_what_the_application_drops_comes_back_in_its_own_conversation_only(ask, model, lab):
    model.script(Call("build", {"target": "db"}), "It failed; I will retry on Tuesday.")
    history = ask("chat", [], "Build the database.")
    ask("chat", history, "Which relation was locked?")
    assert PACKET_MARK not in model.last.text

    ask("other chat", [], "Which relation was locked?")
    assert ERROR not in model.last.text

    model.script(Call("build", {"target": "docs"}), "Done.")
    history = ask("chat", [], "Which relation was locked?")
    assert [ERROR in step.text and step.text.count(PACKET_MARK) for step in model.steps[-2:]] == [1, 1]
    assert PACKET_MARK not in str(history)
    stored = texts(lab.session("chat"))
    assert stored.count("It failed; I will retry on Tuesday.") == stored.count("Done.") == 1
    assert stored.count("Which relation was locked?") == 2 and stored.count("Build the database.") == 1


def test_old_results_become_receipts_that_the_model_can_read(ask, model):
    model.script(*(Call("build", {"target": f"part{number}"}) for number in range(9)), "Built.")
    history = ask("chat", ask("chat", [], "Build everything."), "ok")
    assert "part0 step 5 finished" not in model.last.text and "part8 step 5 finished" in model.last.text
    assert RECEIPT_MARK not in str(history)

    model.script(Call("memory_read", {"id": re.search(r'memory_read\(id="(\w+)"', model.last.text)[1]}), "Read.")
    ask("chat", history, "ok")
    assert RECEIPT_MARK in model.last.text and log("part0") in model.last.text


@pytest.mark.parametrize("name", ["bare_loop", "with_langchain", "with_openai_agents", "with_pydantic_ai"])
def test_the_example_recalls(name):
    output = subprocess.check_output([sys.executable, Path(__file__).parents[2] / f"examples/{name}.py"], text=True)
    assert "harbour-7" in output.rpartition(PACKET_MARK)[2] and PACKET_MARK in output
