"""The console's port and its life: it answers for as long as `run` does."""

import secrets
import socket

import uvicorn

from memlab.console.app import make_app
from memlab.console.guard import LOOPBACK, Guard
from memlab.errors import MemlabError
from memlab.lab import Lab


class Console:
    """Listens from the start, so a browser may be sent to `url` before `run`."""

    def __init__(self, lab: Lab, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((LOOPBACK, port))
        except OSError as error:
            message = f"Port {port} cannot be used: {error.strerror}. Without --port, a free one is chosen."
            raise MemlabError("bad_port", message) from None
        port, token = self._socket.getsockname()[1], secrets.token_urlsafe(24)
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
        """An address that works once."""
        return self.origin + self._guard.invite()

    def run(self) -> None:
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True
