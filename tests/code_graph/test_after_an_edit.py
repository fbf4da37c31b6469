"""The step after an edit is told who uses a definition that has changed."""

import json
import subprocess
import time
from itertools import count

import pytest
from rigs.code import Agent, users, write
from rigs.server import Server, memlab, payload

from memlab import Lab, glimpse
from memlab.code.findings import Findings

LINE = (
    "The signature of `total` in shop/prices.py changed. Its users that you have not edited: "
    "shop/__init__.py, shop/bill.py, shop/cart.py (sure, by import or type)."
)


def test_the_next_step_is_told_once_and_why_explains_it(agent):
    text = agent.change_total()
    assert text.splitlines()[1:-1] == [LINE]
    assert LINE in agent.session.command("why").text
    assert "1 hit in" in agent.session.command("status").text
    assert glimpse(agent.session, *agent.session.state.last_recall.hits, "").text == LINE
    assert agent.edit("shop/prices.py", "currency", "currency, tax") + agent.step() + agent.prompt() == ""


def test_without_a_thread_steps_that_edit_nothing_are_not_read_again(agent, home, shop):
    with Lab(home, background=False) as lab:
        alone = Agent(lab.session("alone", shop), shop)
        assert not any(alone.call("Bash", {"command": "make"}) for _ in range(25))
        assert Findings(alone.session.conversation).through > 20
        assert alone.change_total().count(LINE) == 1


def test_many_unsure_users_are_only_counted_and_alone_get_no_line(agent, shop):
    write(shop, {f"other_{number}.py": "def f(thing):\n    thing.due()\n" for number in range(4)})
    text = agent.edit("shop/cart.py", "due(self)", "due(self, day)") + agent.step()
    assert "shop/bill.py (sure, by import or type); perhaps 4 more (unsure, same name only)." in text
    (shop / "shop/bill.py").unlink()
    assert agent.prompt() + agent.edit("shop/cart.py", "day", "day, hour") + agent.step() == ""


def test_files_that_were_edited_before_or_after_it_are_left_out(agent):
    agent.edit("shop/cart.py", "total([])", "total([], 'EUR')")
    text = agent.edit("shop/prices.py", "total(items)", "total(items, currency)")
    later = agent.edit("shop/bill.py", "due())", "due(), 'EUR')")
    assert "edited: shop/__init__.py" in text + later
    assert "cart.py" not in text + later
    assert "bill.py" not in later


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("sum(items)", "max(items)"),
        ("total(items)", "total(\n    items,  # prices\n)"),
        ("total(items):", "total(items:"),
        ("rounded(n)", "rounded(n, digits)"),
        ("def total(items):\n    return sum(items)", "from shop.stats import total"),
    ],
    ids=["body", "layout", "syntax error", "unused", "imported back"],
)
def test_an_edit_that_breaks_no_user_is_met_with_silence(agent, old, new):
    assert agent.edit("shop/prices.py", old, new) + agent.step() == ""


def test_a_deleted_file_in_a_patch_names_its_class_and_not_each_method(agent, shop):
    (shop / "shop/cart.py").unlink()
    text = agent.call("apply_patch", "*** Begin Patch\n*** Delete File: shop/cart.py\n*** End Patch") + agent.step()
    assert "`Cart` is gone from shop/cart.py. Its users that you have not edited: shop/bill.py (sure" in text
    assert "due" not in text


def test_a_definition_that_is_removed_and_written_anew_has_changed_and_is_not_gone(agent):
    text = agent.edit("shop/prices.py", "def total(items)", "def draft(items)")
    text += agent.edit("shop/prices.py", "def draft(items)", "def total(items, currency)") + agent.step()
    assert LINE in text


def test_a_change_that_a_scan_met_first_is_still_told(agent, shop):
    write(shop, {"shop/prices.py": "def total(items, currency): ...\n"})
    assert agent.session.command(f"library add {shop}").ok
    assert LINE in agent.call("Write", {"file_path": "shop/prices.py", "content": "..."}) + agent.step()


def test_a_host_that_keeps_no_packet_gets_the_line_for_the_rest_of_the_turn(agent):
    agent.change_total()
    assert LINE in agent.step(visible=["e0"])
    assert agent.step(visible=["e0", agent.packet.id]) == ""


@pytest.mark.parametrize(("stop", "start"), [("inject off", "inject on"), ("off", "on")])
def test_a_switch_stops_the_line_for_good(agent, stop, start):
    assert agent.session.command(stop).ok
    assert agent.change_total() == ""
    assert agent.session.command(start).ok
    assert agent.step() == ""


def test_plan_first_holds_the_line_back(agent):
    assert agent.session.command("planfirst on").ok
    assert agent.change_total() == ""
    assert agent.session.command("planfirst off").ok
    assert LINE in agent.step()


def test_a_forgotten_edit_takes_its_line_along(agent):
    agent.change_total()
    call = agent.session.conversation.store.by_event("e1-call")
    assert agent.session.command(f"forget preview {call.ref}").ok
    assert agent.session.command("forget apply").ok
    assert "total" not in agent.session.command("why").text


def test_without_a_thread_the_step_of_the_edit_parses_the_file(home, shop):
    with Lab(home, background=False) as lab:
        agent = Agent(lab.session("one", shop), shop)
        agent.session.command(f"library add {shop}")
        agent.prompt()
        assert LINE in agent.edit("shop/prices.py", "total(items)", "total(items, currency)")
        assert agent.step() == ""


def test_a_worktree_has_its_own_users_and_its_branch_is_no_edit(lab, shop, tmp_path):
    tree = tmp_path / "feature"
    for command in ("init -q", "add .", "commit -qm first", f"worktree add -q {tree.as_posix()}"):
        subprocess.run(
            ["git", "-c", "user.name=a", "-c", "user.email=a@a.test", *command.split()], cwd=shop, check=True
        )
    main = lab.session("main", shop)
    assert main.command(f"library add {shop}").ok
    write(tree, {"extra.py": "from shop import total\n"})
    write(tree, {"shop/cart.py": (tree / "shop/cart.py").read_text().replace("due(self)", "due(self, day)")})
    agent = Agent(lab.session("feature", tree), tree)
    agent.prompt()
    assert agent.edit("shop/cart.py", "total([])", "total([1])") + agent.step() == ""
    assert "edited: extra.py, shop/__init__.py, shop/bill.py (sure" in agent.change_total()
    assert "extra.py" not in users(main, "total")
    assert "def total(items)\n" in main.command("about total").text


@pytest.mark.slow
def test_a_hook_of_the_real_server_carries_the_line(shop):
    assert memlab("library", "add", ".", cwd=shop).returncode == 0
    path = shop / "shop/prices.py"
    with Server(cwd=shop) as server:

        def after_tool(id, name, arguments):
            fields = {"tool_name": name, "tool_input": arguments, "tool_response": "done", "tool_use_id": id}
            return server.hook(payload("PostToolUse", cwd=str(shop), **fields))

        server.hook(payload("UserPromptSubmit", cwd=str(shop), prompt="Add a currency.", prompt_id="p"))
        path.write_text("def total(items, currency): ...\n")
        answer = after_tool("edit", "Write", {"file_path": str(path), "content": path.read_text()})
        until, ids = time.monotonic() + 60, count()
        while "signature" not in answer and time.monotonic() < until:
            time.sleep(0.1)
            answer = after_tool(f"read-{next(ids)}", "Glob", {"pattern": "*"})
    assert LINE in json.loads(answer)["hookSpecificOutput"]["additionalContext"]
