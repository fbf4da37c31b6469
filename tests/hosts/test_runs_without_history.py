"""In the real hosts: a run that asked for no history is not recorded, and every other run is."""

import pytest
from rigs.claude import installed
from rigs.codex import Codex, trust_hooks
from rigs.gemini import Gemini
from rigs.model import Call, MockModel, Reply
from rigs.terminal import wait_until


@pytest.fixture
def claude(tmp_path):
    with installed(tmp_path) as claude:
        yield claude


@pytest.fixture
def codex(tmp_path):
    with MockModel() as model:
        codex = Codex(tmp_path, model)
        codex.memlab("install", "codex")
        yield codex
        assert codex.faults() == []


@pytest.fixture
def gemini(tmp_path):
    with MockModel() as model:
        gemini = Gemini(tmp_path, model)
        gemini.memlab("install", "gemini")
        yield gemini
        assert gemini.faults() == []


@pytest.mark.parametrize(
    ("options", "variables"), [(["--no-session-persistence"], {}), ([], {"CLAUDE_CODE_SKIP_PROMPT_HISTORY": "true"})]
)
def test_claude_code_is_recorded_only_when_it_saves_the_conversation_itself(claude, options, variables):
    session = claude.ask("The tapir is public", CLAUDE_CODE_SKIP_PROMPT_HISTORY="0")["session_id"]
    for resume in ([], ["--resume", session]):
        claude.model.script(Reply("An okapi.", [Call("Bash", {"command": "echo okapi; exit 1"})]), "Still an okapi.")
        claude.ask("The okapi is private", *options, *resume, **variables)
    status = claude.ask("/memory-lab status", *options, "--resume", session, **variables)["result"]
    assert next(iter([*options, *variables])) in status
    claude.ask("The quokka is public", "--resume", session)
    assert not claude.holds("okapi")
    assert claude.holds("tapir")
    assert claude.holds("quokka")


def test_gemini_gets_the_variables_that_it_hides_in_github_actions(gemini, tmp_path):
    gemini.model.script(Call("mcp_memlab_memory_search", {"query": "okapi"}))
    gemini.ask("The okapi is private", GITHUB_SHA="1", MEMLAB="off")
    assert "[off]" in str(gemini.model.last.messages[-1])
    elsewhere = gemini.ask("The okapi goes elsewhere", GITHUB_SHA="1", MEMLAB_HOME=str(tmp_path / "elsewhere"))
    gemini.ask("The tapir is public", GITHUB_SHA="1")
    (gemini.project / ".env").write_text("OTHER=1\nMEMLAB='no-store'\n")
    gemini.ask("The okapi is private by a file", GITHUB_SHA="1")
    assert not gemini.holds("okapi")
    assert gemini.holds("tapir")
    assert ("user", "The okapi goes elsewhere") in gemini.records(elsewhere, tmp_path / "elsewhere")


def say(codex, terminal, prompt):
    end = f"End of turn {len(codex.model.requests)}."
    codex.model.script(end)
    terminal.submit(prompt)
    wait_until(lambda: end in terminal.screen and "to interrupt" not in terminal.screen, lambda: terminal.screen)
    return end


@pytest.mark.parametrize("first", ["on", "off"])
def test_each_terminal_of_codexs_background_server_has_its_own_switch(codex, first):
    second = "off" if first == "on" else "on"
    with codex.background_server(MEMLAB=first), codex.terminal(MEMLAB=first) as older:
        trust_hooks(older)
        with codex.terminal(MEMLAB=second) as newer:
            newer.wait_for("Ask Codex")
            public, private = (older, newer) if first == "on" else (newer, older)
            hidden = [say(codex, private, "The okapi is private")]
            end = say(codex, public, "The tapir is public")
            wait_until(lambda: codex.holds("tapir") and codex.holds(end))
            hidden.append(say(codex, private, "The okapi is still private"))
            codex.ask("The okapi is in a script", MEMLAB="off")
            codex.ask("The quokka is in a script")
            end = say(codex, public, "The tapir is still public")
            wait_until(lambda: codex.holds(end))
            assert "not recording" not in public.screen

            rollouts = codex.config.parent.glob("sessions/**/*.jsonl")
            private.submit("/resume " + next(path.stem[-36:] for path in rollouts if "tapir" in path.read_text()))
            private.wait_for(end)
            hidden.append(say(codex, private, "The okapi has joined"))
    codex.memlab("import", codex.config.parent / "sessions")
    assert codex.holds("quokka")
    assert not any(map(codex.holds, ["okapi", *hidden]))


def test_a_thread_resumed_without_memory_in_codexs_background_server_is_not_recorded(codex):
    with codex.background_server():
        with codex.terminal() as terminal:
            trust_hooks(terminal)
            end = say(codex, terminal, "The tapir is public")
            wait_until(lambda: codex.holds(end))
        with codex.terminal("resume", "--last", MEMLAB="no-store") as terminal:
            terminal.wait_for(end)
            say(codex, terminal, "The okapi is private")
            terminal.wait_for("not recording: MEMLAB=no-store")
    assert not codex.holds("okapi")


def test_continue_is_never_another_codex_terminals_conversation(codex):
    with codex.background_server(), codex.terminal() as mine:
        trust_hooks(mine)
        with codex.terminal() as other:
            other.wait_for("Ask Codex")
            say(codex, mine, "The tapir lives in my terminal")
            say(codex, other, "The okapi lives in the other terminal")
            mine.submit("/clear")
            wait_until(lambda: "tapir" not in mine.screen)
            wait_until(lambda: say(codex, mine, "Hello") and "$memory-lab continue" in mine.screen)
            mine.submit("$memory-lab continue")
            mine.wait_for("Blocked by hook")
            say(codex, mine, "Where does the tapir live, and where the okapi?")
    assert "lives in my terminal" in codex.model.last.text
    assert "other terminal" not in codex.model.last.text


def test_an_ephemeral_codex_run_leaves_nothing_and_cannot_use_the_tools(codex):
    codex.model.script(Call("mcp__memlab.memory_search", {"query": "okapi"}))
    codex.ask("The okapi is private", "--ephemeral")
    assert "[off]" in str(codex.model.last.messages[-1])
    thread = codex.ask("The tapir is public")
    codex.ask("The okapi is in the rollout all the same", "--ephemeral", "resume", thread)
    codex.ask("The quokka is public", "resume", thread)
    assert codex.holds("quokka")
    assert not codex.holds("okapi")
