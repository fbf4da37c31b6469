"""What the server makes of the bytes that a host sends."""

import json
import subprocess

import pytest
from rigs.events import texts
from rigs.server import MEMLAB, Server, payload

from memlab.server.stdio import repair_surrogates


@pytest.mark.parametrize(
    ("sent", "read"),
    [
        (r"cut \ud83e", "cut \ufffd"),
        (r"\uDD89 rest", "\ufffd rest"),
        (r"\ud83e\udd89", "🦉"),
        (r"\ud83e\ud83e\udd89", "\ufffd🦉"),
        (r"\\ud83e", r"\ud83e"),
        (r"\\\ud83e", "\\\ufffd"),
    ],
)
def test_only_half_pairs_are_replaced(sent, read):
    assert json.loads(repair_surrogates(f'"{sent}"'.encode())) == read


def test_a_hook_with_half_a_surrogate_pair_is_recorded(session):
    with Server() as server:
        server.hook(payload("UserPromptSubmit", prompt="The owl 🦉 was cut: \ud83e", prompt_id="cut"))
    assert texts(session) == ["The owl 🦉 was cut: \ufffd"]


@pytest.mark.slow
def test_a_client_that_gave_up_on_discovery_while_the_server_started_can_still_initialize():
    envelope = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    opening = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}}
    requests = [
        {"jsonrpc": "2.0", "id": 1, "method": "server/discover", "params": {"_meta": envelope}},
        {"jsonrpc": "2.0", "id": 2, "method": "initialize", "params": opening},
    ]
    command = [*MEMLAB, "serve", "--host", "copilot"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write("".join(json.dumps(request) + "\n" for request in requests).encode())
        server.stdin.flush()
        answer = next(answer for answer in map(json.loads, server.stdout) if answer["id"] == 2)
    assert answer["result"]["protocolVersion"] == "2025-11-25"
