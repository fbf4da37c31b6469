"""Admits only a request that has this run's token, is addressed to this port, and comes from the console's own page.

The token is the first part of every path. A cookie would also be sent to every other port of this machine.
"""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memlab.i18n import language, tr

LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app = app
        self._hosts = {f"{LOOPBACK}:{port}", f"localhost:{port}"}
        self._token = token
        self._invitation: str | None = None

    def invite(self) -> str:
        """Return a path that leads to the token once. Other users can read the address that a browser starts with."""
        self._invitation = secrets.token_urlsafe(24)
        return f"/{self._invitation}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caching = "no-store"
        if scope["path"].startswith(f"/{self._token}/static/"):
            caching = "private, max-age=86400"

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update({**_HEADERS, "Cache-Control": caching})
            await send(message)

        with language(Headers(scope=scope).get("accept-language", "en")):
            app = self._app_for(scope)
        await app(scope, receive, with_headers)

    def _app_for(self, scope: Scope) -> ASGIApp:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if host not in self._hosts:
            return _refusal(tr("The console answers only at {address}.", address=min(self._hosts)))
        origin = headers.get("origin")
        is_navigation = origin is None and scope["method"] in ("GET", "HEAD")
        if origin != f"http://{host}" and not is_navigation:
            return _refusal(tr("The console answers only its own page."))
        given = scope["path"][1:].partition("/")[0].encode()
        if secrets.compare_digest(given, self._token.encode()):
            return self._app
        if self._invitation and secrets.compare_digest(given, self._invitation.encode()):
            self._invitation = None
            return RedirectResponse(f"/{self._token}/")
        return _refusal(
            tr("This address is not that of the running console. Open the one that `memlab console` printed.")
        )


def _refusal(reason: str) -> ASGIApp:
    return PlainTextResponse(reason, 403)
