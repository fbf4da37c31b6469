"""An adapter may use only what memlab exports. The import check cannot see attributes, so this does."""

import ast
from pathlib import Path

import pytest

import host_adapters

ROOT = Path(host_adapters.__file__).parent
INTERNAL = {"conversation", "home"}  # the ways from a Session or a Lab into the engine


def internals_in(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and node.attr in INTERNAL and ast.unparse(node.value) != "Path":
            yield ast.unparse(node)
        elif isinstance(node, ast.Attribute) and node.attr.startswith("_") and not node.attr.endswith("__"):
            if ast.unparse(node.value).rpartition(".")[2] in ("session", "lab", "host"):
                yield ast.unparse(node)
        elif isinstance(node, ast.alias) and node.name == "Conversation":
            yield node.name


def test_no_adapter_reaches_into_the_engine():
    found = {str(path.relative_to(ROOT)): list(internals_in(path.read_bytes())) for path in ROOT.rglob("*.py")}
    assert {name: uses for name, uses in found.items() if uses} == {}


@pytest.mark.parametrize(
    "source",
    ["session.conversation.store", "self.lab.home.path", "log.session._guard('x')", "from memlab import Conversation"],
)
def test_the_check_sees_each_way_in(source):
    assert list(internals_in(source))
