"""The real Gemini CLI. Each `ask` is a new process, so every later one of a conversation is a restart and a resume."""

import pytest
from rigs.gemini import FULL, Gemini, submit_until
from rigs.model import Call, MockModel, Reply
from rigs.scratch import ERROR, QUESTION, packets
from rigs.terminal import wait_until


@pytest.fixture
def gemini(tmp_path):
    with MockModel() as model:
        gemini = Gemini(tmp_path / "a b 项目", model)
        gemini.memlab("install", "gemini")
        yield gemini
        assert gemini.faults() == []


def shell(command, **reply):
    return Reply(calls=[Call("run_shell_command", {"command": command})], **reply)


def test_a_fact_lost_to_compression_comes_back_in_mid_turn_and_is_sent_once(gemini):
    model = gemini.model
    model.script(shell("cat build.log; exit 3"), "The build fails.")
    session = gemini.ask("Run the build")

    forged = Call("mcp_memlab_memory_search", {"query": "Run the build", "conversation": "another"})
    model.script(shell("echo one", tokens=FULL), shell("echo two"), Reply(calls=[forged]), "Found it.")
    gemini.ask(QUESTION, "--resume", session)
    before, compressed, recalled, searched = model.steps[-4:]
    assert not packets(before), "the model still saw the original"
    assert ERROR not in compressed.text
    assert ERROR in packets(recalled)[0]
    assert "Run the build" in str(searched.messages[-1])

    model.script(Call("mcp_memlab_memory_search", {"query": "Run the build"}))
    gemini.ask("The okapi is secret", "--resume", session, MEMLAB="off")
    assert "off" in str(model.last.messages[-1]), "the tools' server has the variable too"
    gemini.ask(QUESTION, "--resume", session)
    assert model.last.text.count(ERROR) == searched.text.count(ERROR)
    assert not gemini.holds("okapi")
    alone = gemini.imported(session, gemini.transcript(session).parent)
    off = alone.index(("user", "The okapi is secret"))
    assert gemini.records(session) == alone[:off] + alone[off + 2 :]


def test_a_subagents_work_and_the_middle_of_a_long_result_are_recorded(gemini):
    model = gemini.model
    model.script(
        shell("seq 5000; echo the-middle | tr - _; seq 20000"),
        Call("invoke_agent", {"agent_name": "generalist", "prompt": "SUBTASK read the log"}),
        shell("cat build.log", when="SUBTASK"),
        Call("complete_task", {"result": {"response": "It is read."}}),
    )
    session = gemini.ask("Delegate the job")
    assert "the_middle" not in model.last.text
    assert ERROR not in model.last.text
    assert gemini.holds("the_middle")
    assert [ERROR in text for _, text in gemini.records(session)].count(True) == 1
    gemini.ask(QUESTION, "--resume", session)
    assert ERROR in packets(model.last)[0]


def test_the_command_compress_clear_a_checkpoint_and_uninstall_in_the_terminal(gemini):
    model = gemini.model

    def say(line, *replies):
        model.script(*replies)
        terminal.submit(line)
        terminal.wait_for(replies[-1])
        wait_until(lambda: gemini.holds(replies[-1]) and "esc to cancel" not in terminal.screen)

    def command(line, answer):
        submit_until(terminal, line, lambda screen: answer in screen)

    with gemini.terminal() as terminal:
        terminal.wait_for("Type your message")
        say("Run the build", shell("cat build.log"), "The build fails.")
        model.tokens = 100_000
        say("Thanks", "Welcome.")
        command("/compress", "compressed")
        model.tokens = None
        say(QUESTION, "A column exists.")
        assert ERROR in packets(model.last)[0]
        assert model.last.text.count(ERROR) == 1

        say(r"Pass **a** to C:\alpha", "Passed.")
        command("/memory-lab recall pass alpha", r"  > Pass **a** to C:\alpha")
        command("/chat save build", "checkpoint saved")
        (saver,) = (folder.name for folder in gemini.memlab_home.glob("sessions/*"))

        command("/clear", "/memory-lab continue")
        requests = len(model.steps)
        command("/memory-lab continue", "Agent execution blocked")
        assert len(model.steps) == requests
        say(QUESTION, "Still that column.")
        assert ERROR in packets(model.last)[0]
        assert "memory_read" in model.last.text

        gemini.memlab("off", "--session", saver)
        submit_until(terminal, "/clear", lambda screen: "Still that column." not in screen)
        command("/chat resume build", "Passed.")
        terminal.submit("The okapi is secret")
        terminal.wait_for("memory is now off here")
        wait_until(lambda: "okapi" in model.last.text)
    assert not gemini.holds("okapi")

    assert "it has loaded memlab, and last called at" in gemini.memlab("doctor").stdout
    gemini.memlab("uninstall", "gemini")
    assert not (gemini.folder / "extensions" / "memlab").exists()


def test_a_headless_command_is_an_answer_and_a_run_without_approval_is_not_pointed_to_tools(gemini):
    model = gemini.model
    model.script(shell("cat build.log"), "The build fails.")
    session = gemini.ask("Run the build")

    requests = len(model.requests)
    done = gemini.run(*gemini.command, "--resume", session, "-p", "/memory-lab recall ledger_v7")
    assert ERROR in done.stdout and len(model.requests) == requests

    gemini.command.remove("--yolo")
    gemini.memlab("rule", "Never drop a column", "--session", session, "--yes")
    gemini.ask(QUESTION, "--resume", session)
    assert "Never drop a column" in packets(model.last)[0]
    assert "memory_read" not in str(model.last.body)
    assert "memory-lab recall" not in model.last.text
