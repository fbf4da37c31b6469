"""The real Codex CLI. Each `ask` is a new process, so every later one of a conversation is a restart and a resume."""

import json

import pytest
from rigs.codex import DIRECT, FULL, Codex, script, trust_hooks
from rigs.model import Call, MockModel, Reply
from rigs.scratch import ERROR, QUESTION, packets
from rigs.terminal import wait_until

from memlab import PACKET_MARK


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


def test_a_fact_lost_to_compaction_comes_back_after_each_compaction(codex):
    model = codex.model
    model.script(shell("cat build.log; exit 3"), Reply("The build fails.", tokens=FULL))
    thread = codex.ask("Run the build. My password: hunter2swordfish")

    model.script(Reply("It is about a column.", tokens=FULL))
    codex.ask(QUESTION, "resume", thread)
    (packet,) = packets(model.last)
    assert ERROR in packet
    assert "Run the build" not in packet, "Codex keeps the prompts"
    assert model.last.text.count(ERROR) == 1
    assert "mcp__memlab" in model.last.tools

    codex.ask(QUESTION, "resume", thread)
    assert model.last.text.count(ERROR) == 1, "the second compaction dropped the packet, so it is sent again"
    assert not codex.holds("hunter2swordfish")
    assert codex.records(thread) == codex.imported(thread, codex.rollout(thread))


def test_in_code_mode_an_output_is_stored_once_so_that_a_purge_of_its_id_leaves_nothing(codex):
    filtered = """
        const log = await tools.exec_command({cmd: "cat build.log"})
        await tools.exec_command({cmd: "true"})
        text(log.output.split("\\n").filter((line) => line.includes("failed")).map((line) => `found: ${line}`))
    """
    codex.model.script(script(filtered), search("settled_at"), Reply("It fails.", tokens=FULL))
    thread = codex.ask("Run the build")
    assert ERROR in str(codex.model.last.messages[-1])
    assert [ERROR in text for _, text in codex.records(thread)].count(True) == 1
    assert not codex.holds(PACKET_MARK)

    (hit,) = json.loads(codex.memlab("recall", "settled_at", "--session", thread, "--json").stdout)["data"]["hits"]
    codex.memlab("forget", "purge", hit["id"], "--session", thread, "--yes")
    codex.memlab("import", codex.rollout(thread))
    assert not codex.holds("settled_at")


def test_in_direct_mode_a_compaction_in_mid_turn_gets_a_packet_and_the_tools_answer(codex):
    codex.model.script(shell("cat build.log"), shell("echo clean", tokens=FULL), search("compiling module"))
    thread = codex.ask("Find out why the ledger_v7 migration fails", "--model", DIRECT)
    compacted, searched = codex.model.steps[-2:]
    (packet,) = packets(compacted)
    assert ERROR in packet
    assert "compiling module" in str(searched.messages[-1])
    assert [ERROR in text for _, text in codex.records(thread)].count(True) == 1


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
        shell("echo the-root | tr - _"),
        Call("collaboration.spawn_agent", {"task_name": "reader", "message": "Read the log"}),
        Reply(calls=[Call("collaboration.wait_agent", {"timeout_ms": 120_000})], unless="NEW_TASK"),
        shell("cat build.log", when="NEW_TASK"),
        search("platypus", when="NEW_TASK"),
    )
    thread = codex.ask("Delegate the platypus job")
    assert any("platypus job" in "".join(packets(request)) for request in model.steps), "it searches its root"
    assert ["the_root" in text for _, text in codex.records(thread)].count(True) == 1, "its rollout has a copy"
    codex.ask(QUESTION, "resume", thread)
    assert ERROR in packets(model.last)[0]


def test_nothing_is_kept_of_a_run_that_is_off(codex):
    thread = codex.ask("Hello")
    codex.ask("The okapi is secret", "resume", thread, MEMLAB="off")
    codex.ask("Hello again", "resume", thread)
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
        wait_until(lambda: codex.holds("The build fails.") and "to interrupt" not in terminal.screen)
        terminal.submit("/rename The ledger build")
        names = codex.config.with_name("session_index.jsonl")
        wait_until(lambda: names.exists() and "The ledger build" in names.read_text(), lambda: terminal.screen)
        model.script("Welcome.")
        terminal.submit("Thanks")
        wait_until(lambda: codex.holds("The ledger build") and "to interrupt" not in terminal.screen)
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
    doctor = codex.memlab("doctor").stdout
    assert "hooks are trusted" in doctor and "last called memlab at" in doctor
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
