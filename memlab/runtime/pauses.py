"""Keeps the record of when memory was off, and judges by it, so that nothing said then is caught up later.

A wide switch (config.toml, or a host's form) can be overridden by an `on` for one project or conversation.
That `on` is noted against the very pause that it overrides, and so means nothing in the next one.
"""

import time
from collections.abc import Iterable, Mapping, Sequence

from memlab.runtime.home import Home
from memlab.store.locks import TIMEOUT
from memlab.store.tombstones import Span

_CLOCK_SKEW = 60.0  # seconds by which a host's clock may be ahead of ours


def conversation_scope(id: str) -> str:
    return f"conversation {id}"


def form_scope(host: object) -> str:
    """Its pauses bar nothing, since each of a host's profiles has a form. They only tell one `off` from the next."""
    return f"settings form of {host}"


def set_paused(home: Home, scope: str, paused: bool, at: float, timeout: float = TIMEOUT) -> None:
    """Open or close the scope's pause at this time, unless it is so already."""
    update(home, scope, home.tombstones.pauses(scope)[scope], paused, at, timeout)


def update(home: Home, scope: str, spans: Sequence[Span], paused: bool, at: float, timeout: float) -> bool:
    """Do what `set_paused` does, given the scope's pauses. Return whether anything was written."""
    now = time.time()
    starts = [span.start for span in spans if span.open]
    if paused and not any(start <= now for start in starts):  # a start in the future is from a clock since set back
        home.tombstones.pause(scope, min(at, now), timeout=timeout)
        return True
    if not paused and starts:
        home.tombstones.resume(scope, at, timeout)
        return True
    return False


def let_in(home: Home, narrow: str, wide: Iterable[str], allowed: bool, at: float) -> None:
    """Note that memory is on in the narrow scope despite the wide ones' present pauses, or no longer is."""
    for scope, spans in home.tombstones.pauses(*wide).items():
        for span in spans:
            if span.open:
                set_paused(home, _exception(narrow, scope, span), allowed, at)


def is_let_in(home: Home, narrow: str, wide: Iterable[str]) -> bool:
    """Whether an `on` was said for the narrow scope since each of the wide ones was switched off."""
    for scope, spans in home.tombstones.pauses(*wide).items():
        exceptions = [_exception(narrow, scope, span) for span in spans if span.open]
        found = home.tombstones.pauses(*exceptions).values()
        if not exceptions or not all(any(span.open for span in spans) for spans in found):
            return False
    return True


def barred(home: Home, pauses: Mapping[str, Sequence[Span]], narrow: Sequence[str], now: float) -> list[Span]:
    """List the times that these pauses bar, less those for which one of the narrow scopes was let in."""
    result = []
    for scope, spans in pauses.items():
        for span in spans:
            parts = _without_the_future(home, scope, span, now)
            names = [_exception(name, scope, span) for name in narrow] if scope not in narrow else []
            for exceptions in home.tombstones.pauses(*names).values():
                for exception in exceptions:
                    parts = [piece for part in parts for piece in _minus(part, exception)]
            result += parts
    return result


def _exception(narrow: str, wide: str, pause: Span) -> str:
    return f"{narrow} is on despite {wide} from {pause.start!r}"


def _without_the_future(home: Home, scope: str, span: Span, now: float) -> list[Span]:
    """A pause that ends in the future was noted by a clock that has been set back. It must not bar the present."""
    if span.open or span.end <= time.time() + 1:
        return [span]
    noticed = f"clock set back in {scope} until {span.end!r}"
    set_paused(home, noticed, True, now)
    since = min(one.start for one in home.tombstones.pauses(noticed)[noticed])
    return _minus(span, Span(since, now + _CLOCK_SKEW))


def _minus(span: Span, hole: Span) -> list[Span]:
    parts = Span(span.start, min(span.end, hole.start)), Span(max(span.start, hole.end), span.end)
    return [part for part in parts if part.start < part.end]
