"""The state of a project's memory, for `bank` and `status`."""

from collections import Counter

from memlab.notes import inbox, reading, rules
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Section
from memlab.sharing import members
from memlab.sharing.pending import Pending, bank_folder


def section(conversation: Conversation) -> Section:
    project, settings = conversation.project, conversation.settings
    states = Counter(note.now.state for note in reading.listed(conversation).values() if note.kind != "rule")
    in_force = rules.in_force(conversation)
    waiting = Pending(bank_folder(conversation.home, project.name)).since() if project and settings.share else {}
    data = {
        "name": project and project.name,
        "why": project and project.why,
        "share": settings.share,
        "private": settings.private,
        "sharing": members.shares(conversation),
        "not_indexed": len(waiting.keys() - {conversation.folder.name}),
        "notes": states["active"],
        "rules": len(in_force),
        "rule_characters": sum(rules.cost(rule.now.text) for rule in in_force),
        "inbox": len(list(inbox.note_cards(conversation))),  # without candidates, which take a search to find
    }
    shared = "off" if not settings.share else "on, but not for this conversation" if settings.private else "on"
    parts = [
        project.name if project else "none",
        f"sharing {shared}",
        f"notes {data['notes']}",
        f"rules {data['rules']}",
    ]
    parts += [f"in the inbox {data['inbox']}"] if data["inbox"] else []
    parts += [f"conversations to index {data['not_indexed']}"] if data["not_indexed"] else []
    return Section("bank", [f"Project: {' · '.join(parts)}"], data)
