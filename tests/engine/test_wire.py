"""What the server makes of the bytes that a host sends."""

import json

import pytest
from rigs.events import texts
from rigs.server import Server, payload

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
