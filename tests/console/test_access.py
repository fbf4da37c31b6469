"""Who the console answers. Every request goes to the console that the test has started."""

import json
import mimetypes
import os
import signal
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from memlab import MemlabError
from memlab.console.server import Console


def ask(url, body=None, **headers):
    parts = urlsplit(url)
    with closing(HTTPConnection(parts.netloc, timeout=30)) as connection:
        connection.request("GET" if body is None else "POST", f"{parts.path}?{parts.query}", body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


def run(console, line, query="c=ferry"):
    return json.loads(ask(f"{console.url}run?{query}", line.encode(), Origin=console.origin)[1])


def test_every_path_needs_this_runs_token(console, ferry, lab):
    assert "Deploy the ferry" in ask(console.url)[1]
    other = Console(lab)
    other.stop()
    other.run()
    for start in ("/", "/wrong/", "/%E4%BB%A4/", urlsplit(other.url).path, urlsplit(console.url).path[:-2] + "/"):
        for path in ("", "timeline?c=ferry", "static/base.css", "export?c=ferry&format=jsonl", "changed?c=ferry"):
            status, text, _ = ask(console.origin + start + path)
            assert (status, "ferry" in text) == (403, False)
        assert ask(f"{console.origin}{start}run?c=ferry", b"off", Origin=console.origin)[0] == 403
    assert ferry.settings.enabled


def test_scripts_keep_their_type_whatever_the_system_says(request):
    mimetypes.add_type("text/plain", ".js")
    console = request.getfixturevalue("console")
    assert ask(f"{console.url}static/page.js")[2]["Content-Type"].startswith("text/javascript")


def test_only_its_own_host_name_is_answered(console):
    port = urlsplit(console.url).port
    assert ask(console.url, Host=f"localhost:{port}")[0] == 200
    for host in (f"other.test:{port}", f"127.0.0.1.other.test:{port}", "127.0.0.1", ""):
        assert ask(console.url, Host=host)[0] == 403


def test_a_command_must_come_from_its_own_page(console, ferry):
    address = f"{console.url}run?c=ferry"
    for headers in ({}, {"Origin": "null"}, {"Origin": "http://other.test"}, {"Origin": "http://127.0.0.1"}):
        assert ask(address, b"off", **headers)[0] == 403
    assert ask(console.url, Origin="http://other.test")[0] == 403
    assert ask(address)[0] == 405
    assert ferry.settings.enabled
    assert run(console, "off")["done"]
    assert not ferry.settings.enabled


def test_pages_are_neither_cached_nor_framed_nor_given_inline_code(console):
    _, _, headers = ask(console.url)
    policy = headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert (headers["Cache-Control"], headers["Set-Cookie"]) == ("no-store", None)


def test_the_address_given_to_the_browser_works_once(console):
    invitation = console.invitation()
    assert urlsplit(console.url).path.strip("/") not in invitation
    assert console.origin + ask(invitation)[2]["Location"] == console.url
    assert ask(invitation)[0] == 403


def test_the_server_itself_asks_before_a_command_that_wants_it(console, ferry):
    ref = ferry.conversation.store.get(1).ref
    assert "for good?" in run(console, f"forget purge {ref}")["dialog"]
    assert ferry.command(f"read {ref}").ok
    assert run(console, f"forget purge {ref}", "c=ferry&confirmed=1")["done"]
    assert not ferry.command(f"read {ref}").ok


def test_bad_requests_are_named_and_write_nothing(console, ferry, home):
    for path, status, words in [
        ("timeline?c=missing", 404, "no such conversation"),
        ("timeline?c=../ferry", 404, "no such conversation"),
        ("timeline?c=ferry&at=-1", 400, "whole number"),
        ("changed?since=soon", 400, "whole number"),
        ("?since=never", 400, "is no time"),
        ("export?c=ferry&format=pdf", 400, "jsonl or markdown"),
        ("hidden?c=ferry&id=zzzzz", 404, "no longer hidden"),
        ("record?c=ferry&id=zzzzz", 404, "has no record"),
        ("record?c=ferry&id=story-1&page=9", 404, "no page 9"),
    ]:
        answer = ask(console.url + path)
        assert (answer[0], words in answer[1]) == (status, True), path
    assert "no such conversation" in run(console, "off", "c=missing")["message"]
    assert "Choose a conversation" in run(console, "off", "")["message"]
    assert "Did you mean `status`" in run(console, "statsu")["message"]
    assert [path.name for path in (home / "sessions").iterdir()] == ["ferry"]


def test_a_port_in_use_is_explained(console, lab):
    with pytest.raises(MemlabError, match="Without --port"):
        Console(lab, urlsplit(console.url).port)


def test_the_command_serves_loopback_until_it_is_interrupted(ferry):
    command = [sys.executable, "-m", "memlab", "console", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            assert "TLS-4471" in ask(f"{url}timeline?c=ferry&q=certificate")[1]
        finally:
            process.send_signal(signal.SIGTERM if os.name == "nt" else signal.SIGINT)
        printed = process.stdout.read()
    assert printed.splitlines() == ["Whoever has this address on this machine can use it. Ctrl+C ends it."]
    assert process.returncode == 0 or os.name == "nt"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(url).port))
