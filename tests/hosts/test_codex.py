"""The real Codex CLI. Each `ask` is a new process, so every later one of a conversation is a restart and a resume."""

import json

import pytest
from rigs.codex import FULL, Codex, trust_hooks
from rigs.model import Call, MockModel, Reply
from rigs.scratch import ERROR, QUESTION, packets
from rigs.terminal import wait_until


@pytest.fixture
def codex(tmp_path):
    with MockModel() as model:
        codex = Codex(tmp_path / "a b 项目", model)
        codex.before = codex.config.read_bytes()
        codex.memlab("install", "codex")
        yield codex
        assert codex.faults() == []


def shell(command, **reply):
    return Reply(calls=[Call("exec_command", {"cmd": command})], **reply)


def search(query, **reply):
    return Reply(calls=[Call("mcp__memlab.memory_search", {"query": query})], **reply)


def test_a_fact_lost_to_compaction_comes_back_after_a_resume_and_in_a_fork(codex):
    model = codex.model
    model.script(shell("cat build.log; exit 3"), Reply("The build fails.", tokens=FULL))
    thread = codex.ask("Run the build. My password: hunter2swordfish")

    model.script(Reply("It is about a column.", tokens=FULL))
    codex.ask(QUESTION, "resume", thread)
    (packet,) = packets(model.last)
    assert ERROR in packet
    assert "Run the build" not in packet, "Codex keeps the prompts"
    assert model.last.text.count(ERROR) == 1

    codex.ask(QUESTION, "resume", thread)
    assert model.last.text.count(ERROR) == 1, "the second compaction dropped the packet, so it is sent again"
    assert not codex.holds("hunter2swordfish")
    assert codex.records(thread) == codex.imported(thread, codex.rollout(thread))

    requests = len(model.requests)
    codex.ask("$memory-lab inject off", "resume", thread)
    assert len(model.requests) == requests
    model.script(search("ledger_v7 settled_at"))
    fork = codex.ask("Search for it.", "fork", thread)
    assert ERROR in str(model.last.messages[-1])
    assert codex.records(fork)[:-2] == codex.records(thread)
    assert json.loads((codex.memlab_home / "sessions" / fork / "control.json").read_text()) == {"inject": False}


def test_a_compaction_in_mid_turn_gets_a_packet_for_the_task(codex):
    codex.model.script(shell("cat build.log"), shell("echo clean", tokens=FULL))
    codex.ask("Find out why the ledger_v7 migration fails")
    (packet,) = packets(codex.model.last)
    assert ERROR in packet


def test_a_full_packet_in_chinese_arrives_whole(codex):
    topics = ["缓存", "队列", "日志", "网关", "索引", "账本", "订单", "库存", "支付", "会话", "路由", "证书"]
    for number, topic in enumerate(topics):
        filler = "".join(chr(0x5000 + number * 400 + offset) for offset in range(380))
        (codex.project / f"{number}.txt").write_text(f"{topic}服务的过期时间是{number}秒{filler}", encoding="utf-8")
    reads = [Call("exec_command", {"cmd": f"cat {number}.txt"}) for number in range(len(topics))]
    codex.model.script(Reply(calls=reads), Reply("读完了。", tokens=FULL))
    thread = codex.ask("读一下这些文件")
    codex.ask(f"{'、'.join(topics)}服务的过期时间分别是多少？", "resume", thread)
    (packet,) = packets(codex.model.last)
    assert len(packet.encode()) > 10_000, "Codex's default limit"
    assert "truncated" not in packet


def test_a_subagents_work_is_recalled_in_its_root(codex):
    model = codex.model
    model.script(
        Reply(calls=[Call("multi_agent_v1.spawn_agent", {"message": "SUBTASK read the log"})], when="Delegate"),
        *[shell("until grep -rqs 'task_complet[e]' ~/.codex/sessions; do sleep 0.1; done", when="agent_id")] * 6,
        shell("cat build.log", when="SUBTASK", unless="agent_id"),
        search("platypus", when="SUBTASK", unless="agent_id"),
    )
    thread = codex.ask("Delegate the platypus job")
    assert any("Delegate the platypus job" in request.text and ERROR in request.text for request in model.steps)
    codex.ask(QUESTION, "resume", thread)
    assert ERROR in packets(model.last)[0]


def test_nothing_is_kept_of_a_run_that_is_off_or_ephemeral(codex):
    thread = codex.ask("Hello")
    codex.ask("The okapi is secret", "resume", thread, MEMLAB="off")
    codex.ask("Hello again", "resume", thread)
    codex.ask("The okapi is ephemeral", "--ephemeral")
    assert [text for kind, text in codex.records(thread)] == ["Hello", "ok", "Hello again", "ok"]
    assert not codex.holds("okapi")


def test_trust_the_command_clear_and_uninstall_in_the_terminal(codex):
    model = codex.model
    codex.ask("Untrusted", trusted=False)
    assert not codex.holds("Untrusted")
    assert "not trusted" in codex.memlab("doctor", check=False).stdout

    with codex.terminal() as terminal:
        trust_hooks(terminal)
        model.script(shell("cat build.log"), "The build fails.")
        terminal.submit("Run the build")
        terminal.wait_for("The build fails.")
        wait_until(lambda: codex.holds("The build fails."))
        terminal.submit("/clear")
        wait_until(lambda: "The build fails." not in terminal.screen)
        terminal.submit("Hello")
        terminal.wait_for("$memory-lab continue")
        wait_until(lambda: "Hello" in model.last.text and "to interrupt" not in terminal.screen)
        terminal.submit("$memory-lab continue")
        terminal.wait_for("Blocked by hook")
        model.script("A column exists.")
        terminal.submit(QUESTION)
        terminal.wait_for("A column exists.")
    assert ERROR in packets(model.last)[0]
    assert "memory-lab continue" not in model.last.text

    codex.memlab("install", "codex")
    assert "hooks are trusted" in codex.memlab("doctor").stdout
    codex.memlab_home = codex.memlab_home.with_name("elsewhere")
    codex.memlab("install", "codex")
    assert "changed since they were trusted" in codex.memlab("doctor", check=False).stdout

    codex.memlab("uninstall", "codex")
    after = codex.config.read_bytes()
    assert after.startswith(codex.before), "what follows is the terminal's own"
    assert b"memlab" not in after[len(codex.before) :]
    assert b"hooks" not in after[len(codex.before) :]
    codex.ask("Hello")
    assert "mcp__memlab" not in model.last.tools
