"""Defines the routes: a GET for each page, and one POST that runs a command."""

import json
import mimetypes
import sqlite3
from functools import partial

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from memlab.console import actions, pages
from memlab.console.render import compile_all, render
from memlab.console.visit import Visit
from memlab.errors import MemlabError
from memlab.i18n import language
from memlab.lab import Lab
from memlab.runtime.faults import explain

_STATUS = {"unknown_session": 404, "not_found": 404, "bad_page": 404, "usage": 400, "too_long": 400}
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def make_app(lab: Lab, prefix: str) -> Starlette:
    # Windows takes these from its registry, where other programs leave types that a browser refuses to run.
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    lab.home.background.later("templates", compile_all)  # while the browser starts
    routes = [
        Route("/", partial(_show, lab, "conversations", pages.conversations)),
        *(Route(f"/{name}", partial(_show, lab, name, view)) for name, view in pages.PAGES.items()),
        Route("/run", partial(_run, lab), methods=["POST"]),
        Mount("/static", StaticFiles(packages=[("memlab.console", "static")])),
    ]
    return Starlette(routes=[Mount(prefix, routes=routes)])


def _show(lab: Lab, page: str, view: pages.View, request: Request) -> Response:
    visit = _visit(lab, request)
    if page in pages.OF_A_CONVERSATION and not visit.id:
        return RedirectResponse("./")
    values: pages.Values = {"page": page, "theme": request.cookies.get("memlab-theme", ""), "heading": None}
    template, status = page, 200
    with language(visit.language):
        try:
            values["heading"] = pages.heading(visit)
            values |= view(visit)
        except (MemlabError, sqlite3.Error, OSError) as error:
            values["error"] = failure = explain(error)
            template, status = "error", _STATUS.get(failure.code, 500)
        html = render(template, visit, **values)
    return HTMLResponse(html.encode(errors="replace"), status)  # a folder's name need not be Unicode


async def _run(lab: Lab, request: Request) -> Response:
    visit = _visit(lab, request)
    line = (await request.body()).decode(errors="replace")
    with language(visit.language):
        answer = await run_in_threadpool(actions.answer, visit, line)
    return Response(json.dumps(answer._asdict()), media_type="application/json")


def _visit(lab: Lab, request: Request) -> Visit:
    """Take the language that the user has chosen, or else the first that the browser lists."""
    wanted = request.cookies.get("memlab-language") or request.headers.get("accept-language", "en")
    return Visit(lab, request.query_params, wanted[:2].lower())
