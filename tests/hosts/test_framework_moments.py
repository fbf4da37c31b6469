"""Earlier work reaches the model at the right moments in the real frameworks."""

import subprocess

import pytest
import rigs.codex  # noqa: F401  (teaches the mock OpenAI's protocol)
from rigs.model import Call, MockModel
from rigs.moments import REFUSAL, check_the_four_moments, check_the_refusal_is_the_users_word

from host_adapters.frameworks import memory


def shell_in(project, fail):
    def bash(command: str, description: str) -> str:
        """Run a command."""
        done = subprocess.run(command, shell=True, cwd=project, capture_output=True, text=True)
        return fail(done.stdout, done.returncode) if done.returncode else done.stdout or "(no output)"

    return bash


def drop(table: str) -> str:
    """Drop a table."""
    raise AssertionError("the user refuses this")


def langchain(url, project):
    from langchain.agents import create_agent
    from langchain.agents.middleware import HumanInTheLoopMiddleware
    from langchain_anthropic import ChatAnthropic
    from langchain_core.tools import StructuredTool, ToolException
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.types import Command

    from host_adapters.frameworks.langchain import MemlabMiddleware

    def fail(output, code):
        raise ToolException(output)

    model = ChatAnthropic(model="mock", base_url=url, api_key="dummy", streaming=True, max_tokens=100)
    tools = [StructuredTool.from_function(shell_in(project, fail), handle_tool_error=True), drop]
    middleware = [HumanInTheLoopMiddleware({"drop": True}), MemlabMiddleware(workspace=project)]
    agent = create_agent(model, tools, middleware=middleware, checkpointer=InMemorySaver())

    def ask(id, prompt):
        config = {"configurable": {"thread_id": id}}
        if "__interrupt__" in agent.invoke({"messages": [prompt]}, config):
            agent.invoke(Command(resume={"decisions": [{"type": "reject", "message": REFUSAL}]}), config)

    return ask


def pydantic_ai(url, project):
    from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ModelRetry, Tool, ToolDenied
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    from host_adapters.frameworks.pydantic_ai import Memlab

    def fail(output, code):
        raise ModelRetry(output)

    async def stream(context, events):  # the mock only streams
        async for _ in events:
            pass

    histories = {}

    def ask(id, prompt, refusals=None):
        agent = Agent(
            AnthropicModel("mock", provider=AnthropicProvider(base_url=url, api_key="dummy")),
            tools=[shell_in(project, fail), Tool(drop, requires_approval=True)],
            output_type=[str, DeferredToolRequests],
            capabilities=[Memlab(workspace=project)],
        )
        options = {"conversation_id": id, "event_stream_handler": stream, "deferred_tool_results": refusals}
        result = agent.run_sync(prompt, message_history=histories.get(id), **options)
        histories[id] = result.all_messages()
        if isinstance(result.output, DeferredToolRequests):
            denied = {call.tool_call_id: ToolDenied(REFUSAL) for call in result.output.approvals}
            ask(id, None, DeferredToolResults(approvals=denied))

    return ask


def openai_agents(url, project):
    from agents import Agent, ModelResponse, OpenAIResponsesModel, RunConfig, Runner, Usage, function_tool
    from openai import AsyncOpenAI

    from host_adapters.frameworks.openai_agents import with_memory

    class Streaming(OpenAIResponsesModel):  # the mock only streams
        async def get_response(self, *arguments, **options):
            events = [event async for event in self.stream_response(*arguments, **options)]
            return ModelResponse([one.item for one in events if one.type == "response.output_item.done"], Usage(), None)

    def fail(output, code):
        return f"{output}Exit code: {code}"  # the SDK would hide an exception's text from the model

    histories = {}

    def ask(id, prompt):
        model = Streaming("mock", AsyncOpenAI(base_url=f"{url}/v1", api_key="dummy"))
        tools = [function_tool(shell_in(project, fail)), function_tool(drop, needs_approval=True)]
        agent = Agent(name="helper", model=model, tools=tools)
        options = with_memory(agent, id, RunConfig(tracing_disabled=True), workspace=project)
        result = Runner.run_sync(**options, input=[*histories.get(id, []), {"role": "user", "content": prompt}])
        if result.interruptions:
            state = result.to_state()
            state.reject(result.interruptions[0], rejection_message=REFUSAL)
            result = Runner.run_sync(**options, input=state)
        histories[id] = result.to_input_list()

    return ask


@pytest.fixture
def model():
    with MockModel() as model:
        yield model


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture(params=[langchain, openai_agents, pydantic_ai])
def ask(request, model, home, project):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text("share = true")
    yield request.param(model.url, project)
    memory._lab(str(home)).close()


def test_the_four_moments(ask, model, project):
    check_the_four_moments(model, project, ask)


def test_the_reason_for_a_refusal_is_the_users_word(ask, model):
    model.script(Call("drop", {"table": "old"}), "Understood.")
    ask("first", "Clean up the schema")
    check_the_refusal_is_the_users_word(model, ask)
