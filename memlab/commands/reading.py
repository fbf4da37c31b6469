"""Reading a record, and explaining a packet."""

from functools import partial

from memlab.context.inject import OUTCOMES, asked_for, is_at_failure, is_remark, recalls_of_turn
from memlab.context.packets import rebuild
from memlab.errors import MemlabError
from memlab.history.moments import layout_for
from memlab.i18n import tr, translatable, trn
from memlab.recall import explain, highlights
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.runtime.manifest import TAG_LENGTH, tag_of
from memlab.sharing.isolation import unshared_count
from memlab.store.changes import MarkRead
from memlab.store.recalls import Recall
from memlab.store.record import Record, Source
from memlab.types import CommandResult, Hit, Packet
from memlab.wording import facts, hit_facts, label, moment, speaker

PAGE = 7500  # characters: with its label, below the size at which hosts trim a result
_GLIMPSE = 160  # characters of a hit that `why` shows

_ALTERED = {
    "redacted": translatable("secrets masked"),
    "cut": translatable("middle cut"),
    "image": translatable("text only"),
}
_BRIEF_REASONS = {
    "this branch": translatable("how the latest work on this branch ended"),
    "similar subject": translatable("how a conversation on a similar subject ended"),
    "the latest": translatable("how the latest conversation ended"),
    "just cleared": translatable("how the conversation that you cleared ended"),
    "continued here": translatable("how the conversation that you continued ended"),
    "in that period": translatable("how the work of that time ended"),
}
_ROLES = {
    "title": translatable("names its conversation"),
    "file": translatable("a file that was changed"),
    "result": translatable("the last commit or pull request"),
    "command": translatable("one of the last commands before the compaction"),
    "diagnosis": translatable("what was made of the same error before"),
    "remedy": translatable("what got past the same error before"),
    "remark": translatable("a remark on what the agent did"),
    "pointer": translatable("a weak match, so only a pointer"),
}


def read(conversation: Conversation, ref: str, where: str, for_model: bool = False) -> CommandResult:
    origin, _, short_id = ref.strip("[]#\"'`,").partition(":")
    has_own_tag = len(origin) >= TAG_LENGTH and tag_of(conversation.id, len(origin)) == origin.lower() and short_id
    source, record = conversation.locate(short_id if has_own_tag else ref, for_user=not for_model)
    pages = max(1, -(-record.size // PAGE))
    page = checked_page(_page(source, record, where), pages)
    text = source.text(record.seq, (page - 1) * PAGE, page * PAGE)
    if source is conversation.store:
        ref = f"{origin}:{record.ref}" if has_own_tag else record.ref
        if for_model:
            conversation.writer.submit(MarkRead(record.seq))
    heading = [label(record, ref)]
    if record.altered in _ALTERED:
        heading.append(tr(_ALTERED[record.altered]))
    heading.append(tr("page {page} of {pages}", page=page, pages=pages))
    lines = [" · ".join(heading), text]
    if page < pages and for_model:
        lines.append(f'[memory_read(id="{ref}", page={page + 1}) shows the next page]')
    elif page < pages:
        lines.append(tr("[`read {id} {page}` shows the next page]", id=ref, page=page + 1))
    return CommandResult("\n".join(lines), {**facts(record, ref), "page": page, "pages": pages, "text": text})


def checked_page(page: int, pages: int) -> int:
    if not 1 <= page <= pages:
        message = trn(
            "That record has {n} page; there is no page {page}.",
            "That record has {n} pages; there is no page {page}.",
            pages,
            page=page,
        )
        raise MemlabError("bad_page", message)
    return page


def _page(source: Source, record: Record, where: str) -> int:
    """Find a page by its number, or the first that holds these words."""
    if not where or (len(where) < 10 and where.removeprefix("-").isdecimal()):
        return int(where or 1)
    at = source.text(record.seq).lower().find(where.strip('"').lower())
    if at < 0:
        raise MemlabError("not_found", tr("That record does not hold those words."))
    return min(at, record.size - 1) // PAGE + 1


def read_command(conversation: Conversation, rest: str) -> CommandResult:
    ref, *where = rest.split(None, 1)
    return read(conversation, ref, "".join(where))


def why(conversation: Conversation, _: str) -> CommandResult:
    """Explain the latest recall. If that was at a failed command, explain the one for its turn's prompt too."""
    if not conversation.settings.enabled:
        return CommandResult(tr("No packet: memory is off."), {"outcome": "off", "hits": []})
    recalls = recalls_of_turn(conversation)
    if not recalls:
        return CommandResult(tr("No packet: no prompt has been seen yet."), {"outcome": None, "hits": []})
    *earlier, last = recalls
    latest = _explained(conversation, last)
    before = [_explained(conversation, one) for one in earlier if one.packet_id or not is_at_failure(one)]
    if not before:
        return latest
    text = "\n\n".join(result.text for result in [latest, *reversed(before)])
    return CommandResult(text, {**latest.data, "earlier": [result.data for result in before]})


def _explained(conversation: Conversation, recall: Recall) -> CommandResult:
    data: dict[str, object] = {"outcome": recall.outcome, "at": recall.at, "size": recall.size}
    if recall.packet_id is None:
        lines = [tr("No packet at {time}: {reason}.", time=moment(recall.at), reason=tr(OUTCOMES[recall.outcome]))]
        if recall.outcome in ("all_visible", "no_match") and unshared_count(conversation):
            lines.append(tr("This project's other conversations were not searched, because sharing is off."))
        return CommandResult("\n".join(lines), {**data, "hits": []})
    packet = rebuild(conversation, recall) or Packet("", ())
    asked = asked_for(conversation, recall)
    reasons = [(hit, tr("always kept in context")) for hit in packet.preface]
    reasons += [(hit, reason_for(packet, hit, asked)) for hit in packet.hits]
    lines = [_summary(recall, len(reasons))]
    for hit, reason in reasons:
        lines += [f"{hit.ref} · {speaker(hit.record)} · {reason}", f"    {_glimpse(hit.text, asked)}"]
    layout = layout_for(conversation)
    for hit in packet.history:
        if hit not in packet.hits and hit.text:
            lines.append(f"{hit.ref} · {tr(_ROLES[hit.role])} · {layout.text_of(hit)}")
    listed = [{**hit_facts(hit), "why": reason} for hit, reason in reasons]
    remarks = [hit.text for hit in packet.history if hit.role == "remark"]
    if remarks:
        data["remarks"] = remarks
    return CommandResult("\n".join(lines), {**data, "hits": listed})


def reason_for(packet: Packet, hit: Hit, asked: str) -> str:
    """Say in one line why a packet holds this hit."""
    if hit.role in _ROLES:
        return tr(_ROLES[hit.role])
    if hit.role and "score" not in hit.why:
        notes = [note for title in packet.history if title.origin == hit.origin for note in title.notes]
        reasons = [tr(_BRIEF_REASONS[note]) for note in notes if note in _BRIEF_REASONS]
        return next(iter(reasons), tr("how an earlier conversation ended"))
    return explain(hit, asked)


def _summary(recall: Recall, hits: int) -> str:
    values = {"time": moment(recall.at), "size": recall.size}
    if is_remark(recall):
        return tr("The packet of {time} held one line in {size:,} characters, about an edit.", **values)
    if is_at_failure(recall):
        return trn(
            "The packet of {time} held {n} hit in {size:,} characters, for a command that failed.",
            "The packet of {time} held {n} hits in {size:,} characters, for a command that failed.",
            hits,
            **values,
        )
    if recall.prompt is None:
        return trn(
            "The packet of {time} held {n} hit in {size:,} characters, for the task in hand after a compaction.",
            "The packet of {time} held {n} hits in {size:,} characters, for the task in hand after a compaction.",
            hits,
            **values,
        )
    return trn(
        "The packet of {time} held {n} hit in {size:,} characters.",
        "The packet of {time} held {n} hits in {size:,} characters.",
        hits,
        **values,
    )


def _glimpse(text: str, asked: str) -> str:
    """Take one short line of a hit, from where it has the most of the prompt's words."""
    spans = highlights(text, asked)

    def words_from(start: int) -> int:
        return len({text[left:right].casefold() for left, right in spans if start <= left < start + _GLIMPSE // 2})

    at = 0
    if len(text) > _GLIMPSE:
        at = max((start for start, _ in spans), key=words_from, default=0)
    start = max(text.rfind("\n", 0, at) + 1, at - _GLIMPSE // 4)
    line = " ".join(text[start:].split())
    if len(line) > _GLIMPSE:
        line = f"{line[:_GLIMPSE]}…"
    return f"…{line}" if start else line


_command = partial(Command, group=translatable("Basics"))
COMMANDS = [
    _command(
        "read", read_command, translatable("Show a record: a page, or where it holds the words."), "<id> [page|words]"
    ),
    _command("why", why, translatable("What the last packet held and why, or why there was none.")),
]
