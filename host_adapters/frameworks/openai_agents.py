"""The OpenAI Agents SDK: `Runner.run(**with_memory(agent, "chat-1"), input=...)`."""

import asyncio
import inspect
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from agents import Agent, FunctionTool, ModelResponse, RunConfig, RunHooks
from agents.run_config import CallModelData, ModelInputData

from host_adapters.frameworks.memory import Item, Memory, after_answer, before_request
from memlab import Session, Tool


def with_memory(agent: Agent[Any], session: Session | str, run_config: RunConfig | None = None) -> dict[str, Any]:
    """Arguments for `Runner.run`, `run_sync` and `run_streamed`. An input filter of your own runs before ours."""
    memory = Memory("openai-agents", session)
    own, config = memory.session(), run_config or RunConfig()

    async def edit(data: CallModelData[Any]) -> ModelInputData:
        given = config.call_model_input_filter(data) if config.call_model_input_filter else data.model_data
        request = await given if inspect.isawaitable(given) else given
        return ModelInputData(await asyncio.to_thread(_edited, own, list(request.input)), request.instructions)

    return {
        "starting_agent": agent.clone(tools=[*agent.tools, *(_tool(own, tool) for tool in memory.tools)]),
        "run_config": replace(config, call_model_input_filter=edit),
        "hooks": _Answers(own),
    }


class _Answers(RunHooks[Any]):
    def __init__(self, session: Session) -> None:
        self._session = session

    async def on_llm_end(self, context: object, agent: object, response: ModelResponse) -> None:
        await asyncio.to_thread(after_answer, self._session, list(_items(response.to_input_items())))


def _tool(session: Session, tool: Tool) -> FunctionTool:
    async def run(context: object, arguments: str) -> str:
        try:
            given = dict(json.loads(arguments))
        except (ValueError, TypeError):  # raising would end the run; the tool's own answer lets the model try again
            given = {}
        return (await asyncio.to_thread(session.tool, tool.name, given)).display

    return FunctionTool(tool.name, tool.description, dict(tool.schema), run, strict_json_schema=False)


def _edited(session: Session, entries: list[Any]) -> list[Any]:
    edits = before_request(session, list(_items(entries)))
    for place, text in edits.replaced.items():
        entries[place] = {**entries[place], "output": text}
    if edits.added:
        entries.insert(
            len(entries) if edits.after is None else edits.after + 1, {"role": "user", "content": edits.added}
        )
    return entries


def _items(entries: Iterable[Any]) -> Iterator[Item]:
    for place, entry in enumerate(entries):
        if entry.get("role") in ("user", "assistant"):
            yield Item(place, entry["role"], _text(entry["content"]))
        elif entry.get("type") == "function_call":
            yield Item(place, "tool_call", entry["arguments"], tool=entry["name"], call_id=entry["call_id"])
        elif entry.get("type") == "function_call_output":
            output = entry["output"]
            yield Item(place, "tool_result", _text(output), call_id=entry["call_id"], image=not isinstance(output, str))


def _text(content: str | list[dict[str, Any]]) -> str:
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content if "text" in part)
