"""Says what a button has done. A command's own answer names ids and further commands, which a page has no use for."""

import re

from memlab.console.labels import setting_label, value_label
from memlab.console.timeline import shortened
from memlab.i18n import tr, translatable
from memlab.types import CommandResult

_QUOTED = 100  # characters
_SENTENCE = re.compile(r".+?(?:[.!?](?:\s+|$)|[。！？]|$)")
_REVISED = translatable("It now says “{text}”")
_ABOUT_A_NOTE = {
    "remember": translatable("Saved the note “{text}”"),
    "rule": translatable("Added the rule “{text}”"),
    "correct": _REVISED,
    "rollback": _REVISED,
    "rules edit": _REVISED,
    "rules rollback": _REVISED,
    "watch": translatable("A change to “{text}” will show in the inbox."),
    "unwatch": translatable("No longer watching “{text}”"),
    "inbox accept": translatable("Kept “{text}”"),
    "inbox resolve": translatable("“{text}” holds. What conflicted with it is no longer recalled here."),
}
_FIXED = {
    "notes delete": translatable("The note is deleted. A model that has it keeps it until its next compaction."),
    "rules delete": translatable("The rule is deleted. A model that has it keeps it until its next compaction."),
    "pin": translatable("Pinned. It stays in context, also after a compaction."),
    "unpin": translatable("Unpinned."),
}


def message(name: str, result: CommandResult) -> str:
    """`name` is the command's."""
    note = result.data.get("note") or result.data
    if result.code == "stale_revision":
        return tr("That was changed elsewhere meanwhile, so nothing was done. The page now shows the latest version.")
    if not result.ok:
        return result.text
    if name in _FIXED:
        return tr(_FIXED[name])
    if name in ("set", "unset"):
        return _setting(*next(iter(result.data.items())))
    if name in ("config set", "config unset", "project set", "project unset"):
        remarks = [line.strip() for line in result.text.split("\n")[1:]]
        return "\n".join([_setting(result.data["key"], result.data["value"]), *remarks])
    if name not in _ABOUT_A_NOTE or "text" not in note:
        return _without_hints(result.text)
    if note["class"] == "setting" or note["state"] == "retired":
        return _without_hints(result.text)
    if note["state"] == "quarantined":
        return tr("It held a secret, which is masked. It waits in the inbox, and is not recalled.")
    text = shortened(" ".join(note["text"].split()), _QUOTED)
    if note.get("outcome") in ("repeated", "unchanged") and name in ("remember", "rule"):
        return tr("“{text}” was there already.", text=text)
    lines = [tr(_ABOUT_A_NOTE[name], text=text)]
    if note["conflicts"]:
        lines.append(tr("It conflicts with another note. The inbox asks which one holds."))
    return "\n".join(lines)


def _setting(key: str, value: object) -> str:
    return tr("{setting} is now: {value}", setting=setting_label(key), value=value_label(value))


def _without_hints(text: str) -> str:
    """Keep the first sentence, and of the rest what neither lists a record nor suggests a command."""
    summary, *more = text.split("\n")
    lines = [summary, *(line for line in more if " · " not in line and not line.startswith(("    ", "…")))]
    kept: list[str] = []
    for line in lines:
        sentences = _SENTENCE.findall(line)
        first = [] if kept else sentences[:1]
        kept.append("".join([*first, *(one for one in sentences[len(first) :] if "`" not in one)]).strip())
    return "\n".join(filter(None, kept))
