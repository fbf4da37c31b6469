"""Defines the routes: a GET for each page, one for downloads, one for changes, and one POST that runs a command."""

import json
import mimetypes
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from memlab.console import actions, changes, downloads, health, overview, pages
from memlab.console.render import compile_all, render
from memlab.console.searches import Searches
from memlab.console.visit import Visit
from memlab.errors import MemlabError
from memlab.i18n import language
from memlab.lab import Lab
from memlab.runtime.faults import explain
from memlab.transfer.sessions import folder_of

_STATUS = {
    **dict.fromkeys(("unknown_session", "not_found", "bad_page"), 404),
    **dict.fromkeys(("usage", "too_long", "bad_value"), 400),
}
_EXAMINE_AFTER = 3  # seconds, so that the first page comes first
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def make_app(lab: Lab, prefix: str) -> Starlette:
    # Windows takes these from its registry, where other programs leave types that a browser refuses to run.
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    lab.home.background.later("templates", compile_all)  # while the browser starts
    lab.home.background.later("examine", partial(health.Examiner.of(lab.home).findings, seconds=None), _EXAMINE_AFTER)
    routes = [
        Route("/", partial(_show, "conversations", overview.gather)),
        *(Route(f"/{name}", partial(_show, name, view)) for name, view in (pages.PAGES | pages.OF_A_THING).items()),
        Route("/export", partial(_show, "controls", downloads.conversation_export)),
        Route("/changed", _changed),
        Route("/run", _run, methods=["POST"]),
        Mount("/static", StaticFiles(packages=[("memlab.console", "static")])),
    ]
    app = Starlette(routes=[Mount(prefix, routes=routes)])
    app.state.visit = partial(Visit, lab, searches=Searches())
    return app


def _show(page: str, view: Callable[[Visit], pages.Values | Response], request: Request) -> Response:
    visit = _visit(request)
    is_outside = page == "record" and ":" in visit.query.get("id", "")  # a note or a book's passage
    if page in pages.OF_A_CONVERSATION and not (visit.id or is_outside):
        return RedirectResponse("./")
    watched = visit.id if page in pages.OF_ONE_FOLDER else ""
    values: pages.Values = {
        "page": page,
        "theme": request.cookies.get("memlab-theme", ""),
        "heading": None,
        "follow": visit.link("changed", c=watched, since=int(time.time() * 1000)),
        "pending": 0,  # conversations that it has not covered yet
    }
    template, status = page, 200
    with _language(request, visit):
        try:
            values["heading"] = pages.heading(visit)
            shown = view(visit)
            if isinstance(shown, Response):
                return shown
            values |= shown
        except (MemlabError, sqlite3.Error, OSError) as error:
            values["error"] = failure = explain(error)
            template, status = "error", _STATUS.get(failure.code, 500)
        html = render(template, visit, **values)
    return HTMLResponse(html.encode(errors="replace"), status)  # a folder's name need not be Unicode


def _changed(request: Request) -> Response:
    visit = _visit(request)
    home = visit.lab.home
    try:
        since = (visit.number("since") or 0) / 1000
    except MemlabError as error:
        return JSONResponse(str(error), 400)
    return JSONResponse(changes.any_since(home, since, folder_of(home, visit.id) if visit.id else None))


async def _run(request: Request) -> Response:
    line = (await request.body()).decode(errors="replace")
    visit = _visit(request)
    with _language(request, visit):
        answer = await run_in_threadpool(actions.answer, visit, line)
    return Response(json.dumps(answer._asdict()), media_type="application/json")


def _visit(request: Request) -> Visit:
    visit: Visit = request.app.state.visit(request.query_params)
    return visit


@contextmanager
def _language(request: Request, visit: Visit) -> Iterator[None]:
    """Follow the setting. Its `auto` means the language chosen in this browser, or else the first that it lists."""
    wanted = request.cookies.get("memlab-language") or request.headers.get("accept-language")
    with language(wanted), visit.lab.home.config.users_language():
        yield
