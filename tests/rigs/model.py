"""A scripted model on loopback. It records what a host sends and streams back what the test queued.

    with MockModel() as model:
        model.script(Reply("Looking.", [Call("Bash", {"command": "make"})]), "It fails.")
        ...  # run the host against model.url
        assert "the error" in model.last.text

To speak another provider's protocol, add a function to `DIALECTS`.
"""

import json
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@dataclass
class Call:
    name: str
    input: dict
    id: str = field(default_factory=lambda: f"toolu_{uuid.uuid4().hex[:20]}")


@dataclass
class Reply:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    tokens: int | None = None  # the input tokens to report; a high count makes a host compact
    when: str = ""  # kept for the first request that holds this text, e.g. a subagent's task
    unless: str | None = None  # and not this one, e.g. the prompt that only its parent has
    release: threading.Event | None = None  # the reply is held back until this is set


@dataclass
class Request:
    path: str
    headers: dict  # names in lower case
    body: dict

    @property
    def messages(self):
        listed = self.body.get("messages") or self.body.get("input") or self.body.get("contents") or []
        return [message for message in listed if message.get("type") != "additional_tools"]

    @property
    def offered(self):
        """The tools' definitions. Codex's code mode puts them in the input, also when it only asks for a title."""
        if "format" in self.body.get("text", ()):
            return []
        items = [item for item in self.body.get("input", ()) if item.get("type") == "additional_tools"]
        return self.body.get("tools") or [tool for item in items for tool in item["tools"]]

    @property
    def text(self):
        """Every string of the conversation, unescaped, without the system prompt and the tool list."""
        return "\n".join(strings(self.messages))

    @property
    def tools(self):
        return [tool.get("name") for tool in self.offered]


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def anthropic(request, reply, tokens):
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text})] if reply.text else []
    for call in reply.calls:
        start = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        blocks.append((start, {"type": "input_json_delta", "partial_json": json.dumps(call.input)}))
    message = {
        "id": f"msg_{uuid.uuid4().hex[:20]}",
        "type": "message",
        "role": "assistant",
        "model": request.body.get("model"),
        "content": [],
        "usage": {"input_tokens": tokens, "output_tokens": 0},
    }
    yield {"type": "message_start", "message": message}
    for index, (start, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = "tool_use" if reply.calls else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 3}}
    yield {"type": "message_stop"}


DIALECTS = {"/messages": anthropic}  # how the URL's path ends -> the server-sent events of one reply


class MockModel(ThreadingHTTPServer):
    """Answers "ok" once the script runs out. A request without tools (a title, say) takes nothing from the script."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.tokens = None  # the input tokens to report where a reply names none; by default, characters / 4
        self._script = []
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def script(self, *replies):
        """Queue replies: each a `Reply`, a text, or one `Call`."""
        with self._lock:
            for reply in replies:
                if isinstance(reply, Call):
                    reply = Reply(calls=[reply])
                self._script.append(Reply(reply) if isinstance(reply, str) else reply)

    @property
    def waiting(self):
        """The replies that no request has taken yet."""
        return list(self._script)

    def drop_script(self):
        with self._lock:
            self._script.clear()

    @property
    def steps(self):
        """The requests of the agent's loop: those that offer tools."""
        return [request for request in self.requests if request.offered]

    @property
    def last(self):
        return self.steps[-1]

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            if request.offered:
                text = request.text
                for index, reply in enumerate(self._script):
                    if reply.when in text and not (reply.unless and reply.unless in text):
                        return self._script.pop(index)
        return Reply("ok")


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = urlsplit(self.path).path
        dialect = next((dialect for ending, dialect in DIALECTS.items() if path.endswith(ending)), None)
        if dialect is None:
            self.send_error(404)
            return
        request = Request(path, {name.lower(): value for name, value in self.headers.items()}, json.loads(raw))
        reply = self.server.answer(request)
        if reply.release:
            reply.release.wait(120)
        tokens = reply.tokens or self.server.tokens or len(request.text) // 4
        with suppress(ConnectionError):  # a host that is exiting hangs up on its side requests
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            for event in dialect(request, reply, tokens):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
