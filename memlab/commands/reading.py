"""Searching and reading, for the user and for the model."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from memlab.commands.wording import count, facts, label, moment
from memlab.context.inject import OUTCOMES
from memlab.context.packets import rebuild
from memlab.errors import MemlabError
from memlab.ingest.clean import redacted
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command, Tool
from memlab.store.record import Record, Source
from memlab.types import CommandResult, Hit

PAGE = 7500  # characters: with its label, below the size at which hosts trim a result
_GLIMPSE = 160  # characters of a hit that `why` shows


def hit_facts(hit: Hit) -> dict[str, Any]:
    return {**facts(hit.record, hit.ref), "text": hit.text, "relevance": hit.relevance, "notes": list(hit.notes)}


def search(conversation: Conversation, words: str, for_model: bool = False) -> CommandResult:
    from memlab.recall import Query, compose, find

    hits = find(conversation, Query(redacted(conversation, words), explicit=True))
    if packet := compose(hits, limit=conversation.settings.limit, tools=for_model):
        text = packet.text if for_model else _for_people(packet.hits, len(hits))
        return CommandResult(text, {"hits": [hit_facts(hit) for hit in packet.hits]})
    if not conversation.store.position:
        return CommandResult("Nothing has been recorded in this conversation yet.", {"hits": []})
    return CommandResult("No record matches. Try other words, or an exact name.", {"hits": []})


def _for_people(hits: Sequence[Hit], found: int) -> str:
    among = f" of {found:,}" if found > len(hits) else ""
    parts = [f"{count(len(hits), 'hit')}{among}, best first. `read <id>` shows a whole record."]
    for hit in hits:
        parts.append(
            f"{' · '.join([label(hit.record, hit.ref), *hit.notes])}\n{textwrap.indent(hit.text.rstrip(), '    ')}"
        )
    return "\n\n".join(parts)


def read(conversation: Conversation, ref: str, where: str, for_model: bool = False) -> CommandResult:
    source, record = conversation.locate(ref)
    pages = max(1, -(-record.size // PAGE))
    page = _page(source, record, where)
    if not 1 <= page <= pages:
        raise MemlabError("bad_page", f"That record has {count(pages, 'page')}; there is no page {page}.")
    text = source.text(record.seq, (page - 1) * PAGE, page * PAGE)
    ref = record.ref if source is conversation.store else ref
    altered = {"redacted": " · secrets masked", "cut": " · middle cut", "image": " · text only"}.get(record.altered, "")
    lines = [f"{label(record, ref)}{altered} · page {page} of {pages}", text]
    if page < pages:
        call = f'memory_read(id="{ref}", page={page + 1})' if for_model else f"`read {ref} {page + 1}`"
        lines.append(f"[{call} shows the next page]")
    if for_model and source is conversation.store:
        conversation.writer.submit(("mark_read", {"seq": record.seq}))
    return CommandResult("\n".join(lines), {**facts(record, ref), "page": page, "pages": pages, "text": text})


def _page(source: Source, record: Record, where: str) -> int:
    """A page by its number, or the first that holds these words."""
    if not where or (len(where) < 10 and where.removeprefix("-").isdecimal()):
        return int(where or 1)
    if (at := source.text(record.seq).lower().find(where.strip('"').lower())) < 0:
        raise MemlabError("not_found", "That record does not hold those words.")
    return min(at, record.size - 1) // PAGE + 1


def read_command(conversation: Conversation, rest: str) -> CommandResult:
    ref, *where = rest.split(None, 1)
    return read(conversation, ref, "".join(where))


def why(conversation: Conversation, _: str) -> CommandResult:
    from memlab.recall import explain

    store = conversation.store
    latest = store.last_recall()
    if not conversation.settings.enabled:
        return CommandResult("No packet: memory is off.", {"outcome": "off", "hits": []})
    if latest is None:
        return CommandResult("No packet: no prompt has been seen yet.", {"outcome": None, "hits": []})
    data = {"outcome": latest.outcome, "at": latest.at, "size": latest.size}
    if latest.packet_id is None:
        return CommandResult(f"No packet at {moment(latest.at)}: {OUTCOMES[latest.outcome]}.", {**data, "hits": []})
    packet = rebuild(conversation, latest)
    hits = packet.preface + packet.hits if packet else ()
    prompt = store.first("event_id = ?", latest.prompt) if latest.prompt else next(iter(store.prompts(1)), None)
    asked = store.text(prompt.seq) if prompt else ""
    reasons = [explain(hit, asked) if packet and hit in packet.hits else "always kept in context" for hit in hits]
    cause = "" if latest.prompt else ", for the task in hand after a compaction"
    lines = [f"The packet of {moment(latest.at)} held {count(len(hits), 'hit')} in {latest.size:,} characters{cause}."]
    for hit, reason in zip(hits, reasons, strict=True):
        lines += [f"{hit.ref} · {hit.record.speaker} · {reason}", f"    {_glimpse(hit.text, asked)}"]
    listed = [{**hit_facts(hit), "why": reason} for hit, reason in zip(hits, reasons, strict=True)]
    return CommandResult("\n".join(lines), {**data, "hits": listed})


def _glimpse(text: str, asked: str) -> str:
    """One short line of a hit, from where it has the most of the prompt's words."""
    from memlab.recall import highlights

    spans = highlights(text, asked)

    def words_from(start: int) -> int:
        return len({text[left:right].casefold() for left, right in spans if start <= left < start + _GLIMPSE // 2})

    at = max((start for start, _ in spans), key=words_from, default=0) if len(text) > _GLIMPSE else 0
    start = max(text.rfind("\n", 0, at) + 1, at - _GLIMPSE // 4)
    rest = " ".join(text[start:].split())
    return f"{'…' * bool(start)}{rest:.{_GLIMPSE}}{'…' * (len(rest) > _GLIMPSE)}"


def search_tool(conversation: Conversation, arguments: Mapping[str, Any]) -> CommandResult:
    if not conversation.settings.enabled:
        raise MemlabError("off", "The user has turned memory off.")
    return search(conversation, str(arguments["query"]), for_model=True)


def read_tool(conversation: Conversation, arguments: Mapping[str, Any]) -> CommandResult:
    where = f'"{arguments["find"]}"' if arguments.get("find") else str(arguments.get("page") or "")
    return read(conversation, str(arguments["id"]), where, for_model=True)


COMMANDS = [
    Command("recall", search, "Search everything that is recorded, in context or not.", "<words>", "Basics"),
    Command("search", search, "The same as `recall`.", "<words>", "Basics"),
    Command("read", read_command, "Show a record: a page, or where it holds the words.", "<id> [page|words]", "Basics"),
    Command("why", why, "What the last packet held and why, or why there was none.", group="Basics"),
]
TOOLS = [
    Tool(
        "memory_search",
        "Search this conversation's full record, including what was compacted away. Use exact names or error text.",
        {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
        search_tool,
    ),
    Tool(
        "memory_read",
        "Read a record in full, by the id in a memlab packet, receipt or search result.",
        {
            "type": "object",
            "properties": {
                "id": {"type": "string"},
                "page": {"type": "integer", "description": "From 1."},
                "find": {"type": "string", "description": "Open the first page that holds this text."},
            },
            "required": ["id"],
        },
        read_tool,
    ),
]
