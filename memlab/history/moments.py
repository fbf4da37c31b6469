"""The moments at which earlier work is told to the model. Each decides early, and loads the search only if it must."""

from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

from memlab.history import messages, tools
from memlab.history.layout import Layout, without_bare_titles
from memlab.history.prompts import Need, Prompt, read_prompt
from memlab.index import cues
from memlab.index.exits import stored_has_failed
from memlab.ingest import branches
from memlab.recall import Query
from memlab.recall.selection import Sent, overlaps
from memlab.runtime.conversation import Conversation
from memlab.sharing import members
from memlab.store.record import Record
from memlab.store.records import Records
from memlab.types import Hit

_GREETINGS = 2  # so many prompts of small talk may come before the one that opens a conversation
_IN_VIEW = 12  # messages
_LATEST_RESULTS = 12  # records among which a step's failure is looked for


class Account(NamedTuple):
    """What there is to tell of earlier work."""

    hits: list[Hit]
    silence: str = ""  # without hits, the reason: a key of `OUTCOMES`. Empty if there was nowhere to look


def layout_for(conversation: Conversation) -> Layout:
    return Layout(conversation.settings.tools, conversation.budget.measure)


def is_routine(prompt: str) -> bool:
    return cues.is_routine(messages.own_words(prompt))


def at_prompt(conversation: Conversation, query: Query, room: int, compacted: bool = False) -> Account:
    """Give a prompt the brief on the work that it continues, or the answer that it needs from other conversations.

    `compacted`: no packet has been sent since a compaction.
    """
    if not (compacted or members.shares(conversation) or conversation.continued()):
        return Account([])
    opening = is_opening(conversation.store, query.prompt)
    prompt = read_prompt(messages.own_words(query.text), opening)
    if prompt.need is Need.NOTHING:
        return Account([], "routine")
    progress: list[Hit] = []
    if compacted:
        progress = after_compaction(conversation, room).hits
    if progress:
        room -= conversation.budget.measure(layout_for(conversation).body(progress)) + 1
    hits, silence = _from_others(conversation, query, prompt, opening, room)
    return Account(progress + _reviewed(conversation, hits), silence)


def _from_others(conversation: Conversation, query: Query, prompt: Prompt, opening: bool, room: int) -> Account:
    store = conversation.store
    continued = conversation.continued()
    if continued and (prompt.resumes or (opening and prompt.need is Need.ORDER)):
        from memlab.history import own

        is_new = partial(_is_new, store, store.recalls.live_spans())
        hits = own.brief_of(continued[0], prompt.words, is_new, layout_for(conversation), room)
        if hits or prompt.need is not Need.ELSEWHERE:
            return Account(hits, "nothing_recent")
    if not members.shares(conversation):
        return Account([])
    if not opening and prompt.need in (Need.ORDER, Need.RESUMING):
        return Account([], "not_asked")
    return _search(conversation, query, prompt, opening, room)


def _reviewed(conversation: Conversation, hits: list[Hit]) -> list[Hit]:
    """Leave out what a plugin drops. The order stays, since each hit belongs under a heading."""
    if not hits:
        return []
    kept = list(hits)
    conversation.hooks.call("memlab_review", hits=kept)
    places = {(hit.origin, hit.record.seq, hit.spans) for hit in kept}
    return without_bare_titles([hit for hit in hits if (hit.origin, hit.record.seq, hit.spans) in places])


def is_opening(store: Records, seq: int | None) -> bool:
    """Tell whether the prompt with this seq, or else the next, is the conversation's first of substance."""
    earlier = [prompt for prompt in store.prompts(_GREETINGS + 2) if prompt.seq != seq]
    if len(earlier) > _GREETINGS:
        return False
    return all(is_routine(store.text(prompt.seq, 0, 4000)) for prompt in earlier)


def _search(conversation: Conversation, query: Query, prompt: Prompt, opening: bool, room: int) -> Account:
    from memlab.history.search import Situation, search
    from memlab.history.upkeep import ProjectHistory
    from memlab.index.terms import terms

    store, workspace = conversation.store, conversation.workspace
    latest = store.messages(0, (query.prompt or store.position + 1) - 1, _IN_VIEW)
    answers = [store.text(record.seq, 0, 4000) for record in latest if record.visible and record.kind == "assistant"]
    branch = branches.checked_out(workspace)
    if branch is not None and branches.is_trunk(workspace, branch):
        branch = None
    situation = Situation(
        prompt=prompt,
        at=query.at or datetime.now(),
        opening=opening,
        branch=branches.branch_key(branch) if branch else None,
        previous=conversation.writer.meta("previous"),
        in_view=set(terms("\n".join(answers))),
        is_new=partial(_is_new, store, store.recalls.live_spans()),
        review=lambda hits: conversation.hooks.call("memlab_review", hits=hits),
        similar=partial(_similar, conversation, replace(query, text=prompt.words)),
        layout=layout_for(conversation),
        room=room,
    )
    history = ProjectHistory(conversation)
    hits, silence = history.search(lambda past: search(past, situation))
    if not hits and history.is_behind():
        silence = "indexing"
    return Account(hits, silence)


def _similar(conversation: Conversation, query: Query) -> list[Hit]:
    return [hit for hits in conversation.hooks.call("memlab_similar", query=query).results for hit in hits]


def _is_new(store: Records, sent: Sent, hit: Hit) -> bool:
    """Tell whether no packet in context holds a hit, and this conversation has not its record too, as a fork has."""
    if any(overlaps(span, sent.get((hit.origin, hit.record.seq), ())) for span in hit.spans):
        return False
    return not hit.origin or store.refs_of([hit.id]).get(hit.id) != hit.record.ref


def after_compaction(conversation: Conversation, room: int) -> Account:
    """List the files that the conversation has edited and its last commands, which a summary tends to lose."""
    from memlab.history.progress import progress

    return Account(_reviewed(conversation, progress(conversation, layout_for(conversation), room)))


def latest_failure(conversation: Conversation, after: int) -> Record | None:
    """Find a shell command that has failed since this seq, with no message after it, if there is a past to ask."""
    store = conversation.store
    latest = [record for record in store.after(max(after, store.position - _LATEST_RESULTS)) if not record.agent]
    just_in = True
    for record in reversed(latest):
        if record.kind in ("user", "assistant"):
            break
        just_in = just_in and record.kind == "tool_result"
        if (just_in or record.is_error) and tools.is_shell(record) and _has_failed(store, record):
            if members.shares(conversation) or store.context.newest_unseen() or conversation.continued():
                return record
            break
    return None


def _has_failed(store: Records, result: Record) -> bool:
    return stored_has_failed(store, result) and not tools.was_refused(result, store.text(result.seq, 0, 300))


def at_failure(conversation: Conversation, result: Record, room: int) -> Account:
    """Tell the way past a failure that was met before, in another conversation or out of this one's context."""
    from memlab.history import own, remedies
    from memlab.history.failures import command_words, error_lines
    from memlab.history.turns import run_of
    from memlab.history.upkeep import ProjectHistory

    store = conversation.store
    run = run_of(store, result)
    if run is None:
        return Account([], "no_fix")
    lines = error_lines(run.output)
    if not lines:
        return Account([], "no_fix")
    words = command_words(run.command)
    known = own.fixes(conversation, lines)
    if members.shares(conversation):
        known += ProjectHistory(conversation).search(partial(remedies.shared, lines=lines, words=words))
    known = [one for one in known if remedies.likeness(one.fix, lines, words)]
    if not known:
        return Account([], "no_fix")
    sent = store.recalls.live_spans()
    layout = layout_for(conversation)
    if any(remedies.was_sent(one, sent) for one in known):
        return Account([], "fix_sent")
    hits = remedies.compose(remedies.best(known, lines, words), layout, room)
    if not all(_is_new(store, {}, hit) for hit in hits):
        return Account([], "fix_sent")
    return Account(_reviewed(conversation, hits), "no_fix")
