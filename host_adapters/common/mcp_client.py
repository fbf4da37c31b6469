"""Any other MCP client: search and read over the one conversation or shared bank that the user names."""

from collections.abc import Mapping
from typing import Any

from memlab import Host, MemlabError, Session, tr


class McpClient(Host):
    name = "mcp"
    title = "a plain MCP client"

    def configure(self, options: Mapping[str, str]) -> None:
        if len(options) != 1:
            raise MemlabError("usage", tr("Give one of --host HOST, --session ID and --bank NAME."))
        self._bank = options.get("bank")
        id = options.get("session")
        if not id:
            self._session = self._reader(options["bank"])
        elif self.lab.conversations(id=id):
            self._session = self.lab.session(id)
        else:
            message = tr("No conversation has the id {id}. See `memlab sessions`.", id=repr(id))
            raise MemlabError("unknown_session", message)

    def offers(self, tool: str) -> bool:
        return tool in ("memory_search", "memory_read")

    def bind(self, tool: str, arguments: Mapping[str, Any], meta: Mapping[str, Any]) -> Session:
        if self._bank and not self._session.settings.share:
            raise MemlabError("not_shared", f"The project of {self._bank} no longer shares its memory.")
        return self._session

    def hook(self, payload: Mapping[str, Any]) -> str:
        return ""  # such a client has no hooks, and records nothing

    def _reader(self, bank: str) -> Session:
        """Return a conversation with no records of its own, which reads what any other in that project may."""
        session = self.lab.session(f"(mcp client of {bank})")
        # A conversation keeps the name that its project had then, so each is asked for today's.
        places = {(facts.get("workspace"), facts.get("project")) for facts in self.lab.conversations()}
        for workspace, project in places:
            if workspace:
                session.set_facts(workspace=workspace, project=project or "")
                if session.project == bank and session.settings.share:
                    return session
        message = tr("No shared bank is named {name}. In the project, run `memlab bank`.", name=repr(bank))
        raise MemlabError("not_shared", message)
