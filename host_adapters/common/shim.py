"""A host whose JavaScript shim talks to the server through hooks/shared/server.js."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from host_adapters.common.values import dump_json
from memlab import Host, MemlabError, Session, command_description, current_language, tr


class ShimHost(Host):
    def hook(self, payload: Mapping[str, Any]) -> str:
        if payload.get("death"):
            fault = MemlabError("restarted", tr("memlab was restarted: {cause}.", cause=payload["death"]))
            self.report(f"{self.name} plugin", fault)
        if payload["event"] != "start":
            return dump_json(self.answer(payload))
        tools = [
            {"name": one.name, "description": one.description, "inputSchema": one.schema} for one in self.lab.tools()
        ]
        return dump_json(
            {
                "tools": tools,
                "deadlineMs": self.lab.settings.deadline_ms,
                "description": command_description(),
                "language": current_language(),
            }
        )

    @abstractmethod
    def answer(self, payload: Mapping[str, Any]) -> Mapping[str, Any]:
        """Reply to any request but the first."""


def run(session: Session, payload: Mapping[str, Any]) -> dict[str, Any]:
    """Run the user's command, or the model's tool."""
    if payload["event"] == "command":
        result = session.command(payload["line"])
    else:
        result = session.tool(payload["name"], payload["arguments"])
    return {"ok": result.ok, "text": result.display}
