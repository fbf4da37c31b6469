"""The settings that docs/t2.md gives, against the real @modelcontextprotocol/server-memory."""

import re
import tomllib
from pathlib import Path

import pytest
from rigs import npm
from rigs.events import files_holding, user
from rigs.server import Server, memlab, prompt

pytestmark = pytest.mark.slow

PACKAGE = "@modelcontextprotocol/server-memory"


@pytest.mark.parametrize("place", ["{folder}", "{shared}"])
def test_it_mirrors_finds_and_purges(home, lab, session, mirrored, place):
    page = (Path(__file__).parents[2] / "docs" / "t2.md").read_text(encoding="utf-8")
    server = tomllib.loads(re.search(r"```toml\n(\[t2_server\].*?)```", page, re.DOTALL)[1])["t2_server"]
    server["command"] = ["node", str(npm.install(PACKAGE, "2026.8.31") / PACKAGE / "dist" / "index.js")]
    server["env"] = {name: value.replace("{folder}", place) for name, value in server["env"].items()}
    lab.home.config.update({"t2_server": server | {"relevance": 0.6}, "deadline_ms": 20_000})

    session.ingest([user("a", 'call xqzebrafishq with "{id}" and 缓存'), user("b", "an ordinary remark")])
    session.compacted()
    assert "xqzebrafishq" not in session.command("recall the ebrafis").text  # in English, words match whole
    assert session.command("t2 on").data["tier"] == "T2"
    session.command("t2 backfill")
    assert mirrored(session)["mirrored"] == 2
    (graph,) = (session.conversation.folder if place == "{folder}" else home / "t2").rglob("memory.jsonl")
    assert r"with \"{id}\" and 缓存" in graph.read_text(encoding="utf-8")
    assert "xqzebrafishq" in memlab("recall", "the ebrafis", "--session", "one").stdout

    lab.close()
    with Server() as host:
        host.hook(prompt("please get started"))
        mirrored(session)
        assert "xqzebrafishq" in host.hook(prompt("which ebrafis?"))
        assert memlab("forget", "purge", "a", "--session", "one", "--yes").returncode == 0
        mirrored(session)
    assert not files_holding(home, "xqzebrafishq")
    assert any(path.name == "memory.jsonl" for path in files_holding(home, "an ordinary remark"))
