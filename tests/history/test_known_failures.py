import pytest

ERROR = "tasks/run.py:41: ImportError: cannot import the generated schema module"


def overcome(chat):
    chat.prompt("Run the checks for the basket")
    chat.shell("make check", f"Exit code 1\n{ERROR}", failed=True)
    chat.answer("The schema has to be generated first, because the build folder is not kept in git.")
    chat.shell("ls build", "")
    chat.shell("make schema", "ok")
    chat.shell("make check", "12 passed")
    chat.answer("All twelve checks pass.")
    return chat


def fails(chat, error=ERROR):
    return chat.shell("make check", f"Exit code 1\n{error}", failed=True)


@pytest.fixture
def now(chat):
    overcome(chat(days_ago=2))
    now = chat()
    now.prompt("Make the logo bigger")
    return now


def test_the_step_after_a_known_failure_gets_the_way_past_it_once(now):
    packet = fails(now, ERROR.replace("41", "57"))
    assert "What worked: `make schema`\n" in packet and "generated first" in packet and len(packet) <= 500
    assert "for a command that failed" in now.run("why").text
    assert now.step() == ""
    assert fails(now) == "" and now.outcome() == "fix_sent"


def test_another_cause_gets_nothing(now):
    assert fails(now, "PermissionError: cannot open the cache of fonts") == "" and now.outcome() == "no_fix"
    assert "no earlier conversation" in now.run("why").text  # the prompt is still explained


def test_a_missing_file_of_another_name_is_another_cause(chat):
    earlier = chat()
    earlier.prompt("Build the manual")
    earlier.shell("make manual", "docs/logo.svg: No such file or directory", failed=True)
    earlier.shell("make logo")
    earlier.shell("make manual", "built")
    assert chat().shell("make manual", "docs/index.md: No such file or directory", failed=True) == ""
    assert "make logo" in chat().shell("make manual", "docs/logo.svg: No such file or directory", failed=True)


@pytest.mark.parametrize("last", ["make check", "make check | grep -c ok", "make check tests/test_other.py"])
def test_luck_a_filter_or_a_smaller_job_is_no_way_past(chat, last):
    earlier = chat()
    earlier.prompt("Run the checks for the basket")
    fails(earlier)
    earlier.shell(last, "3")
    assert fails(chat()) == ""


def test_another_spelling_of_the_command_is_one(chat):
    earlier = chat()
    earlier.prompt("List the changes")
    earlier.shell("forge pr diff --stat", "unknown flag: --stat, see the help", failed=True)
    earlier.shell("forge pr diff --name-only", "a.py")
    assert "--name-only" in chat().shell("forge pr diff --stat", "unknown flag: --stat, see the help", failed=True)


def test_a_small_edit_is_one_too(chat):
    earlier = chat()
    earlier.prompt("Run the checks for the basket")
    fails(earlier)
    earlier.edit("tasks/run.py", "import os", "import os\nsys.path.append('build')")
    earlier.shell("make check", "12 passed")
    assert "`sys.path.append('build')`" in fails(chat())


@pytest.mark.parametrize(
    ("tool", "arguments", "output"),
    [
        ("exec_command", {"cmd": "make check"}, f"{ERROR}\nProcess exited with code 1"),
        ("shell", {"command": ["bash", "-lc", "make check"]}, f"Exit code: 1\nWall time: 1 seconds\nOutput:\n{ERROR}"),
        ("bash", {"command": "make check"}, "building\n" * 90 + f"{ERROR}\n[exit code: 1]"),
        ("run_shell_command", {"command": "make check"}, f"Output: \n{ERROR}\nExit Code: 1\nProcess Group PGID: 7"),
    ],
)
def test_a_failure_is_known_though_only_its_output_says_so(now, tool, arguments, output):
    assert "make schema" in now.call(tool, arguments, output)


def test_within_a_conversation_only_what_left_the_context_is_told(lab, chat):
    lab.home.config.update({"share": False})
    alone = overcome(chat())
    assert fails(alone) == ""
    alone.session.compacted()
    alone.prompt("thanks")
    assert "What worked: `make schema`" in fails(alone)


def test_a_host_that_keeps_no_packets_gets_those_of_the_turn_at_each_step(chat):
    overcome(chat("checks"))
    now, seen = chat("checks"), []

    def step(*events):
        seen.extend(event.id for event in events)
        return now.session.pre_step(events, visible=seen).packet.text

    assert "twelve checks" in step(now.event("user", "Have a look at the review"))
    call = now.event("tool_call", '{"command": "make check"}', tool="bash", call_id="one")
    both = step(call, now.event("tool_result", ERROR, call_id="one", is_error=True))
    assert "twelve checks" in both and "make schema" in both and step() == both


@pytest.mark.parametrize("switch", ["inject off", "share here off", "off"])
def test_the_switches_hold(now, switch):
    now.run(switch)
    assert fails(now) == ""


@pytest.mark.parametrize(("removed", "is_remedy"), [(".git/index.lock", True), ("build/notes.txt", False)])
def test_removing_what_the_error_names_and_going_on_is_a_way_past(chat, removed, is_remedy):
    command, error = (
        "git fetch origin && git rebase origin/main",
        "error: Unable to create '.git/index.lock': File exists.",
    )
    earlier = chat()
    earlier.prompt("Bring the basket up to date")
    earlier.shell(command, error, failed=True)
    earlier.shell(f"rm -f {removed} && git rebase --continue", "Successfully rebased")
    assert (f"rm -f {removed}" in chat().shell(command, error, failed=True)) is is_remedy
