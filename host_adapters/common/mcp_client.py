"""Any other MCP client: search and read over the one conversation or shared bank that the user names."""

from collections.abc import Mapping
from typing import Any

from memlab import Host, MemlabError, Session


class McpClient(Host):
    name = "mcp"
    title = "a plain MCP client"

    def configure(self, options: Mapping[str, str]) -> None:
        if len(options) != 1:
            raise MemlabError("usage", "Give one of --host HOST, --session ID and --bank NAME.")
        known = [manifest for _, manifest in self.lab.home.manifests()]
        self._bank = options.get("bank")
        if id := options.get("session"):
            if id not in [manifest["id"] for manifest in known]:
                raise MemlabError("unknown_session", f"No conversation has the id {id!r}. See `memlab sessions`.")
            self._session = self.lab.session(id)
        else:
            self._session = self._reader(options["bank"], known)

    def _reader(self, bank: str, known: list[dict[str, Any]]) -> Session:
        """A conversation with no records of its own, which reads what any other in that project may."""
        session = self.lab.session(f"(mcp client of {bank})")
        for manifest in known:
            if manifest.get("project") == bank:
                session.conversation.manifest.describe(workspace=manifest["workspace"], project=bank)
                if (project := session.conversation.project) and project.name == bank and session.settings.share:
                    return session
        raise MemlabError("not_shared", f"No shared bank is named {bank!r}. In the project, run `memlab bank`.")

    def offers(self, tool: str) -> bool:
        return tool in ("memory_search", "memory_read")

    def bind(self, tool: str, arguments: Mapping[str, Any], meta: Mapping[str, Any]) -> Session:
        if self._bank and not self._session.settings.share:
            raise MemlabError("not_shared", f"The project of {self._bank} no longer shares its memory.")
        return self._session

    def hook(self, payload: Mapping[str, Any]) -> str:
        return ""  # such a client has no hooks, and records nothing
