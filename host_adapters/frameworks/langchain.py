"""LangChain: `create_agent(model, middleware=[MemlabMiddleware()])`."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import StructuredTool
from langgraph.config import get_config

from host_adapters.common.values import as_text
from host_adapters.frameworks.items import Item
from host_adapters.frameworks.memory import Folder, Memory, after_answer, before_request
from memlab import Session, Tool

_REFUSAL = re.compile(r"User rejected the tool call for `[^`]*` with reason: (.+)", re.DOTALL)


class MemlabMiddleware(AgentMiddleware[Any, Any, Any]):
    """List it last, so that it sees the request as other middleware has trimmed it."""

    def __init__(self, session: Session | str | None = None, *, workspace: Folder | None = None) -> None:
        """Without a session or an id, each `thread_id` is a conversation. `workspace` is its project's folder."""
        self._memory = Memory("langchain", session, workspace)
        self.tools = [self._tool(tool) for tool in self._memory.tools]

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        session = self._session()
        response = handler(_edited(session, request))
        after_answer(session, list(_items(response.result)))
        return response

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        session = self._session()
        response = await handler(await asyncio.to_thread(_edited, session, request))
        await asyncio.to_thread(after_answer, session, list(_items(response.result)))
        return response

    def _session(self) -> Session:
        return self._memory.session(get_config().get("configurable", {}).get("thread_id"))

    def _tool(self, tool: Tool) -> StructuredTool:
        def run(**arguments: Any) -> str:
            return self._session().tool(tool.name, arguments).display

        return StructuredTool(name=tool.name, description=tool.description, args_schema=dict(tool.schema), func=run)


def _edited(session: Session, request: ModelRequest[Any]) -> ModelRequest[Any]:
    edits = before_request(session, list(_items(request.messages)))
    messages = list(request.messages)
    for place, text in edits.replaced.items():
        messages[place] = messages[place].model_copy(update={"content": text})
    if edits.added:
        messages.insert(len(messages) if edits.after is None else edits.after + 1, HumanMessage(edits.added))
    return request.override(messages=messages)


def _items(messages: Sequence[BaseMessage]) -> Iterator[Item]:
    for place, message in enumerate(messages):
        text = str(message.text)
        if isinstance(message, HumanMessage) and message.additional_kwargs.get("lc_source") != "summarization":
            yield Item(place, "user", text, message.id)
        elif isinstance(message, AIMessage):
            yield Item(place, "assistant", text, message.id)
            for call in message.tool_calls:
                yield Item(place, "tool_call", as_text(call["args"]), message.id, call["name"], call["id"])
        elif isinstance(message, ToolMessage):
            more = any(block["type"] != "text" for block in message.content_blocks)
            failed = message.status == "error"
            item = Item(place, "tool_result", text, message.id, message.name, message.tool_call_id, failed, more)
            refusal = _REFUSAL.fullmatch(text)
            if failed and refusal:
                item = item._replace(refusal=refusal[1])
            yield item
