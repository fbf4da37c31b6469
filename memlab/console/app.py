"""The routes: a GET for each page, and one POST that runs a command."""

import json
import mimetypes
import sqlite3
from collections.abc import Callable
from functools import partial
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from memlab.console import actions, pages
from memlab.console.language import Language
from memlab.console.render import compile_all, render
from memlab.console.visit import Visit
from memlab.errors import MemlabError
from memlab.lab import Lab
from memlab.runtime.faults import explain

_STATUS = {"unknown_session": 404, "not_found": 404, "bad_page": 404, "usage": 400, "too_long": 400}


def make_app(lab: Lab, prefix: str) -> Starlette:
    def show(name: str, view: Callable[[Visit], dict[str, Any]], request: Request) -> Response:
        visit = Visit(lab, request.query_params)
        if name in pages.OF_A_CONVERSATION and not visit.id:
            return RedirectResponse("./")
        common: dict[str, Any] = {"page": name, "theme": request.cookies.get("memlab-theme", ""), "heading": None}
        status = 200
        try:
            common["heading"] = pages.heading(visit)
            values = view(visit)
        except (MemlabError, sqlite3.Error, OSError) as error:
            name, values, status = "error", {"error": explain(error)}, _STATUS.get(explain(error).code, 500)
        html = render(name, visit, _language(request), **common, **values)
        return HTMLResponse(html.encode(errors="replace"), status)  # a folder's name need not be Unicode

    async def run(request: Request) -> Response:
        visit, line = Visit(lab, request.query_params), (await request.body()).decode(errors="replace")
        answer = await run_in_threadpool(actions.answer, visit, _language(request), line)
        return Response(json.dumps(answer._asdict()), media_type="application/json")

    # Windows takes these from its registry, where other programs leave types that a browser refuses to run.
    for suffix, kind in {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}.items():
        mimetypes.add_type(kind, suffix)
    lab.home.background.later("templates", compile_all)  # while the browser starts
    routes = [
        Route("/", partial(show, "conversations", pages.conversations)),
        *(Route(f"/{name}", partial(show, name, view)) for name, view in pages.PAGES.items()),
        Route("/run", run, methods=["POST"]),
        Mount("/static", StaticFiles(packages=[("memlab.console", "static")])),
    ]
    return Starlette(routes=[Mount(prefix, routes=routes)])


def _language(request: Request) -> Language:
    return Language(request.cookies.get("memlab-language") or request.headers.get("accept-language", ""))
