"""Hands an export to the browser as a download. No copy of it is left in the data folder."""

import re
from collections.abc import Iterator
from itertools import islice

from starlette.responses import Response, StreamingResponse

from memlab.console.visit import Visit
from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.policy import Write
from memlab.store.forgetting import with_texts
from memlab.transfer import formats
from memlab.transfer.formats import Format, Header

_FORMATS: dict[str, Format] = {"jsonl": "jsonl", "markdown": "markdown"}
_MEDIA_TYPES = {"jsonl": "application/jsonl", "markdown": "text/markdown"}
_BATCH = 200  # records in one piece of the response, since each piece is a trip to another thread


def conversation_export(visit: Visit) -> Response:
    conversation = visit.session.conversation
    format = _FORMATS.get(visit.query.get("format", ""))
    if format is None:
        raise MemlabError("usage", tr("`format` in the address must be jsonl or markdown."))
    conversation.policy.require(Write.STATE)
    if not conversation.store.position:
        raise MemlabError("nothing_recorded", tr("Nothing has been recorded in this conversation yet."))
    records = conversation.store.after(0)
    lines = formats.render(Header(conversation.id, format, len(records)), with_texts(conversation.store, records))
    name = re.sub(r"[^A-Za-z0-9._-]", "_", conversation.folder.name) + formats.SUFFIXES[format]
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(_pieces(lines), headers=headers, media_type=_MEDIA_TYPES[format])


def _pieces(lines: Iterator[str]) -> Iterator[bytes]:
    while True:
        piece = "".join(islice(lines, _BATCH))
        if not piece:
            return
        yield piece.encode(errors="replace")
