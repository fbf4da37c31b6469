"""Finds the conversation that the user has just come from, for hosts that do not name it."""

from memlab import Session


def last_used(session: Session, **facts: object) -> str | None:
    """The id of the latest other conversation of the same host and folder whose manifest has these facts."""
    home, own = session.conversation.home, session.conversation.manifest
    wanted = {"host": own.get("host"), "workspace": own.get("workspace"), **facts}
    others = [
        (home.last_use(folder), str(manifest["id"]))
        for folder, manifest in home.manifests()
        if manifest["id"] != session.id and all(manifest.get(key) == value for key, value in wanted.items())
    ]
    return max(others)[1] if others else None
