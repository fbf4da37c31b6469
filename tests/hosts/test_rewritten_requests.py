"""Archiving in the real hosts that let a plugin rewrite each request: both versions of OpenCode, and pi."""

import pytest
from rigs import opencode, pi
from rigs.model import Call, MockModel
from rigs.scratch import packets

from memlab import RECEIPT_MARK

HOSTS = {
    "opencode-1": (opencode.OpenCode, "opencode", opencode.bash),
    "opencode-2": (opencode.OpenCode2, "opencode", opencode.shell),
    "pi": (pi.Pi, "pi", pi.bash),
}


@pytest.mark.parametrize("name", HOSTS)
def test_old_results_become_receipts_and_come_back_exactly_and_what_the_host_cut_is_recalled(name, tmp_path):
    rig, installed_as, shell = HOSTS[name]
    with MockModel() as model:
        host = rig(tmp_path, model)
        host.memlab("install", installed_as)
        model.script(shell("echo walrus_quota is 4471 | tr _ -; seq 2500"))
        for number in range(9):
            lines = (f"part {number} line {line} of the listing" for line in range(300))
            (host.project / f"{number}.txt").write_text("\n".join(lines))
            model.script(shell(f"cat {number}.txt; exit {int(number == 1)}"))
        session = host.ask("Read the parts")
        whole = model.last.messages
        assert "walrus-quota" not in model.last.text

        model.script(Call("memory_read", {"id": "nothing"}))
        host.ask("What is the walrus-quota?", "--session", session)
        first, second = model.steps[-2:]
        assert "walrus-quota is 4471" in packets(first)[0]
        assert packets(second) == packets(first)
        assert RECEIPT_MARK in first.text
        assert [f"part {number} line 150 " in first.text for number in (0, 1, 8)] == [False, False, True]
        assert second.messages[-1]["content"][0]["is_error"], "a call of ours that fails"
        (read,) = (tool for tool in first.body["tools"] if tool["name"] == "memory_read")
        assert read["input_schema"]["required"] == ["id"]

        host.memlab("restore", "all", "--session", session)
        host.ask("Go on", "--session", session)
        assert model.last.messages[: len(whole) - 2] == whole[:-2], "the last two carry the cache marks"
        assert "walrus-quota is 4471" not in model.last.text, "a packet is gone with its turn"
