"""Serves the console on a local port, for as long as `run` lasts."""

import secrets
import socket

import uvicorn

from memlab.console.app import make_app
from memlab.console.guard import LOOPBACK, Guard
from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.lab import Lab


class Console:
    """Listens from the start, so a browser may be sent to `url` before `run`."""

    def __init__(self, lab: Lab, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((LOOPBACK, port))
        except OSError as error:
            message = tr(
                "Port {port} cannot be used: {cause}. Without --port, a free one is chosen.",
                port=port,
                cause=error.strerror,
            )
            raise MemlabError("bad_port", message) from None
        port = self._socket.getsockname()[1]
        token = secrets.token_urlsafe(24)
        self.origin = f"http://{LOOPBACK}:{port}"
        self.url = f"{self.origin}/{token}/"
        self._guard = Guard(make_app(lab, f"/{token}"), port, token)
        # No access log: a request's address holds the token, and what is being searched for.
        self._server = uvicorn.Server(
            uvicorn.Config(
                self._guard, lifespan="off", ws="none", proxy_headers=False, access_log=False, log_level="error"
            )
        )

    def invitation(self) -> str:
        """Return an address that works once."""
        return self.origin + self._guard.invite()

    def run(self) -> None:
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True
