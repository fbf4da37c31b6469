import json

from rigs.events import user
from rigs.server import Server, memlab


def search(server, words):
    return json.dumps(server.call("memory_search", {"query": words}))


def test_a_client_searches_and_reads_only_the_named_conversation(lab):
    lab.session("named").ingest([user("a", "The kiln runs at 1240 degrees.")])
    lab.session("other").ingest([user("b", "The kiln key hangs by the door.")])
    with Server("mcp", "--session", "named") as server:
        assert [tool["name"] for tool in server.request("tools/list")["tools"]] == ["memory_search", "memory_read"]
        assert "1240" in search(server, "kiln") and "door" not in search(server, "kiln key")
        assert "1240" in json.dumps(server.call("memory_read", {"id": "a"}))
        assert server.call("memory_read", {"id": "b"})["isError"]
        assert server.call("memory_note", {"text": "planted"})["isError"]


def test_a_client_gets_a_bank_only_while_it_is_shared(lab, tmp_path):
    session = lab.session("one", tmp_path)
    session.ingest([user("a", "The kiln runs at 1240 degrees.")])
    bank = session.command("status").data["project"]
    assert "not_shared" in memlab("serve", "--bank", bank).stderr
    assert session.command("share on").ok
    with Server("mcp", "--bank", bank) as server:
        assert "1240" in search(server, "kiln")
        session.command("share off")
        assert "no longer shares" in search(server, "kiln")


def test_a_client_must_name_what_it_reads():
    assert "--session" in memlab("serve").stderr
    assert "unknown_session" in memlab("serve", "--session", "nobody").stderr
