"""The commands and tools that find past work. Every command imports this file, and the rest only when needed."""

import json
from dataclasses import replace
from functools import partial
from importlib import import_module

from memlab.errors import MemlabError
from memlab.finding.options import read_line
from memlab.i18n import tr, translatable
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command, Tool, late
from memlab.types import CommandResult

TERMINAL = "(terminal)"  # the id that stands in where a command needs only the home or this folder's project


def _run(name: str, conversation: Conversation, rest: str) -> CommandResult:
    from memlab.finding.filters import Filters
    from memlab.finding.reach import Reach

    command = BY_NAME[name]
    given = read_line(rest, command.options)
    filters = Filters.read(**{key: value for key, value in given.options.items() if key in Filters._fields})
    is_bare = not given.words and filters == Filters()
    if is_bare and name != "sessions":
        raise MemlabError("usage", tr("Usage: {forms}.", forms=f"`{command.usage}`"))
    everything = "all" in given.options
    if conversation.policy.runtime.owns_all and (everything or conversation.id == TERMINAL):
        reach = Reach.of_user(conversation, everything or is_bare)
        if name == "sessions" and not reach.listed:
            reach = Reach.of_user(conversation, everything=True)
    else:
        reach = Reach.of_conversation(conversation)
    if name == "search":
        name = "recall"
    with reach:
        module = import_module(f"memlab.finding.answers.{name}")
        result: CommandResult = module.answer(reach, given, filters)
    if everything and not reach.is_users:
        remark = tr(
            "Here only what this conversation may read is covered. At a terminal, `--all` covers every project."
        )
        result = replace(result, text=f"{result.text}\n{remark}")
    if "json" in given.options and not conversation.policy.runtime.owns_all:
        result = replace(result, text=json.dumps(result.data, ensure_ascii=False))
    return result


def _command(name: str, help: str, args: str) -> Command:
    return Command(name, partial(_run, name), help, args, translatable("Basics"), standalone=True)


_RECALL_ARGS = "<words> [--all] [--since WHEN] [--until WHEN] [--kind KIND] [--file PATH] [--page N]"
COMMANDS = [
    _command(
        "recall",
        translatable("Search what was said and done. KIND is user, assistant, call, result or error."),
        _RECALL_ARGS,
    ),
    _command("search", translatable("The same as `recall`."), _RECALL_ARGS),
    _command(
        "sessions",
        translatable(
            "List conversations, or find one by a description. WHEN is 3d, yesterday or a date. "
            "`memlab sessions delete <id>` deletes one."
        ),
        "[words] [--all] [--since WHEN] [--until WHEN] [--branch NAME] [--page N]",
    ),
    _command(
        "show",
        translatable("Outline a conversation, by its id or a hit's tag, with the command that resumes it."),
        "<id> [--page N]",
    ),
    _command("about", translatable("Tell the history of a file, a symbol or a name."), "<name> [--all]"),
]
BY_NAME = {command.name: command for command in COMMANDS}
TOOLS = [
    Tool(
        "memory_search",
        "Search the full record of this conversation, including what was compacted away, and of the project's earlier "
        "conversations if it shares them. Use exact names or error text. Without a query: the conversations of a time, "
        "or a file's history.",
        {
            "type": "object",
            "properties": {
                "query": {"type": "string"},
                "since": {"type": "string", "description": "3d, yesterday or a date."},
                "until": {"type": "string"},
                "file": {"type": "string", "description": "A path. Without a query, also a symbol or name."},
            },
        },
        late("finding.tools:search_tool"),
    ),
    Tool(
        "memory_read",
        "Read a record in full, by the id in a memlab packet, receipt or search result. "
        "The part of an id before its colon gives that earlier conversation's outline.",
        {
            "type": "object",
            "properties": {
                "id": {"type": "string"},
                "page": {"type": "integer", "description": "From 1."},
                "find": {"type": "string", "description": "Open the first page that holds this text."},
            },
            "required": ["id"],
        },
        late("finding.tools:read_tool"),
    ),
]
