"""Pydantic AI: `Agent(model, capabilities=[Memlab()])`."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pydantic_ai
from pydantic_ai import FunctionToolset, RunContext, ToolDenied
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    RetryPromptPart,
    TextContent,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext

from host_adapters.common.values import as_text
from host_adapters.frameworks.items import Item
from host_adapters.frameworks.memory import Folder, Memory, after_answer, before_request
from memlab import Session, Tool


class Memlab(AbstractCapability[Any]):
    def __init__(self, session: Session | str | None = None, *, workspace: Folder | None = None) -> None:
        """Without a session or an id, each `conversation_id` is a conversation. `workspace` is its project's folder."""
        self._memory = Memory("pydantic-ai", session, workspace)

    def get_toolset(self) -> FunctionToolset[Any]:
        return FunctionToolset([self._tool(tool) for tool in self._memory.tools])

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        session = self._memory.session(ctx.conversation_id)
        request_context.messages = await asyncio.to_thread(_edited, session, request_context.messages)
        return request_context

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        await asyncio.to_thread(after_answer, self._memory.session(ctx.conversation_id), list(_items([response])))
        return response

    def _tool(self, tool: Tool) -> pydantic_ai.Tool[Any]:
        def run(ctx: RunContext[Any], /, **arguments: Any) -> str:
            return self._memory.session(ctx.conversation_id).tool(tool.name, arguments).display

        return pydantic_ai.Tool.from_schema(run, tool.name, tool.description, dict(tool.schema), takes_ctx=True)


def _edited(session: Session, history: Sequence[ModelMessage]) -> list[ModelMessage]:
    """Apply the edits. The messages are the run's stored history too, so a changed one is a copy."""
    edits = before_request(session, list(_items(history)))
    parts: dict[int, list[Any]] = {}
    for (at, part), text in edits.replaced.items():
        own = parts.setdefault(at, list(history[at].parts))
        own[part] = replace(own[part], content=text)
    if edits.added:
        last = max(at for at, message in enumerate(history) if isinstance(message, ModelRequest))
        at = last if edits.after is None else edits.after[0]
        parts.setdefault(at, list(history[at].parts)).append(UserPromptPart(edits.added))
    messages = list(history)
    for at, changed in parts.items():
        message = messages[at]
        if isinstance(message, ModelRequest):
            messages[at] = replace(message, parts=changed)
    return messages


def _prompt_text(part: UserPromptPart) -> str:
    if isinstance(part.content, str):
        return part.content
    texts = []
    for piece in part.content:
        if isinstance(piece, TextContent):
            texts.append(piece.content)
        elif isinstance(piece, str):
            texts.append(piece)
    return "\n".join(texts)


def _result(place: tuple[int, int], part: ToolReturnPart) -> Item:
    text = part.model_response_str()
    failed = part.outcome != "success"
    item = Item(place, "tool_result", text, None, part.tool_name, part.tool_call_id, failed, bool(part.files))
    if part.outcome == "denied" and part.content != ToolDenied().message:
        return item._replace(refusal=as_text(part.content))
    return item


def _items(messages: Sequence[ModelMessage]) -> Iterator[Item]:
    for at, message in enumerate(messages):
        for number, part in enumerate(message.parts):
            place = at, number
            if isinstance(part, UserPromptPart):
                yield Item(place, "user", _prompt_text(part), str(part.timestamp))
            elif isinstance(part, TextPart):
                yield Item(place, "assistant", part.content, str(message.timestamp))
            elif isinstance(part, ToolCallPart):
                yield Item(place, "tool_call", as_text(part.args or {}), None, part.tool_name, part.tool_call_id)
            elif isinstance(part, ToolReturnPart):
                yield _result(place, part)
            elif isinstance(part, RetryPromptPart) and part.tool_name:
                # Marked as more than text, since the framework wraps whatever would replace it.
                yield Item(
                    place, "tool_result", part.model_response(), None, part.tool_name, part.tool_call_id, True, True
                )
