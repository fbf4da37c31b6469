"""The OpenAI Agents SDK: `Runner.run(**with_memory(agent, "chat-1"), input=...)`."""

import asyncio
import inspect
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from agents import Agent, FunctionTool, ModelResponse, RunConfig, RunContextWrapper, RunHooks
from agents.run_config import CallModelData, ModelInputData

from host_adapters.common.values import as_text, parse_json
from host_adapters.frameworks.items import Item
from host_adapters.frameworks.memory import Folder, Memory, after_answer, before_request
from memlab import Session, Tool

_TOOL_RAISED = "An error occurred while running the tool."  # the SDK marks a failure in no other way


def with_memory(
    agent: Agent[Any], session: Session | str, run_config: RunConfig | None = None, *, workspace: Folder | None = None
) -> dict[str, Any]:
    """Make the arguments for `Runner.run`, `run_sync` and `run_streamed`. Your own input filter runs before ours."""
    memory = Memory("openai-agents", session, workspace)
    own = memory.session()
    config = run_config or RunConfig()
    hooks = _Hooks(own)

    async def edit(data: CallModelData[Any]) -> ModelInputData:
        request: Any = data.model_data
        if config.call_model_input_filter:
            request = config.call_model_input_filter(data)
        if inspect.isawaitable(request):
            request = await request
        entries = await asyncio.to_thread(_edited, own, list(request.input), hooks.context)
        return ModelInputData(entries, request.instructions)

    return {
        "starting_agent": agent.clone(tools=[*agent.tools, *(_tool(own, tool) for tool in memory.tools)]),
        "run_config": replace(config, call_model_input_filter=edit),
        "hooks": hooks,
    }


class _Hooks(RunHooks[Any]):
    def __init__(self, session: Session) -> None:
        self._session = session
        self.context: RunContextWrapper[Any] | None = None  # it knows which calls the user refused

    async def on_agent_start(self, context: RunContextWrapper[Any], agent: object) -> None:
        self.context = context

    async def on_llm_end(self, context: object, agent: object, response: ModelResponse) -> None:
        await asyncio.to_thread(after_answer, self._session, list(_items(response.to_input_items())))


def _tool(session: Session, tool: Tool) -> FunctionTool:
    async def run(context: object, arguments: str) -> str:
        try:
            given = dict(parse_json(arguments))
        except (ValueError, TypeError):  # raising would end the run; the tool's own answer lets the model try again
            given = {}
        return (await asyncio.to_thread(session.tool, tool.name, given)).display

    return FunctionTool(tool.name, tool.description, dict(tool.schema), run, strict_json_schema=False)


def _edited(session: Session, entries: list[Any], context: RunContextWrapper[Any] | None) -> list[Any]:
    edits = before_request(session, list(_items(entries, context)))
    for place, text in edits.replaced.items():
        entries[place] = {**entries[place], "output": text}
    if edits.added:
        entries.insert(
            len(entries) if edits.after is None else edits.after + 1, {"role": "user", "content": edits.added}
        )
    return entries


def _items(entries: Iterable[Any], context: RunContextWrapper[Any] | None = None) -> Iterator[Item]:
    tools = {}  # by call id
    for place, entry in enumerate(entries):
        kind, call_id = entry.get("type"), entry.get("call_id")
        if entry.get("role") in ("user", "assistant"):
            yield Item(place, entry["role"], _text(entry["content"]))
        elif kind == "function_call":
            tools[call_id] = entry["name"]
            yield Item(place, "tool_call", entry["arguments"], tool=entry["name"], call_id=call_id)
        elif kind == "function_call_output":
            text = _text(entry["output"])
            more = not isinstance(entry["output"], str)
            item = Item(place, "tool_result", text, call_id=call_id, is_error=text.startswith(_TOOL_RAISED), image=more)
            if context and call_id in tools and context.get_rejection_message(tools[call_id], call_id) == text:
                item = item._replace(refusal=text)
            yield item
        elif kind == "shell_call":
            command = as_text({"command": "\n".join(entry["action"]["commands"])})
            yield Item(place, "tool_call", command, tool="shell", call_id=call_id)
        elif kind == "shell_call_output":
            yield _shell_result(place, call_id, entry["output"])


def _shell_result(place: int, call_id: str, commands: list[dict[str, Any]]) -> Item:
    """It is marked as more than text, since a receipt would not fit its shape."""
    text = "\n".join(command[stream] for command in commands for stream in ("stdout", "stderr") if command.get(stream))
    failed = any(command["outcome"].get("exit_code") != 0 for command in commands)
    return Item(place, "tool_result", text, call_id=call_id, is_error=failed, image=True)


def _text(content: str | list[dict[str, Any]]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if "text" in part)
