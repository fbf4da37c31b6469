from dataclasses import replace

import pytest

from memlab import Lab
from memlab.context.packets import rebuild
from memlab.runtime import deadline
from memlab.types import Budget

ENDING = "Vouchers now expire at midnight in the shop's zone. The reminder mail is still to be written."


@pytest.fixture
def vouchers(chat):
    earlier = chat("vouchers", days_ago=1, clone="other-clone", host="codex")
    earlier.prompt("<editor_state>three tabs are open</editor_state>\nMake vouchers expire")
    earlier.edit("shop/vouchers.py")
    earlier.shell("git commit -am wip", "[vouchers 4be1f09] Expire vouchers at midnight\n 1 file changed")
    earlier.answer(ENDING)
    return earlier


def test_the_first_prompt_on_a_branch_hears_how_its_work_ended(chat, vouchers):
    chat("main").talk("Tidy the footer", "The footer is tidy.")
    now = chat("vouchers")
    brief = now.prompt("Have a look at the review")
    day = f"{vouchers.clock.astimezone():%Y-%m-%d}"
    assert f'"Make vouchers expire" ({day}, from codex, this branch)' in brief
    assert ENDING in brief and "Changed: shop/vouchers.py" in brief and "4be1f09 Expire vouchers" in brief
    assert "footer" not in brief and "tabs" not in brief
    assert "on this branch" in now.run("why").text
    assert now.prompt("Also sort the imports") == "" and now.outcome() == "not_asked"


def test_on_the_trunk_only_the_subject_brings_a_brief(chat, vouchers):
    chat("main").talk("Tidy the footer", "The footer is tidy.")
    assert ENDING in chat().prompt("Write the reminder mail for vouchers")
    unrelated = chat()
    assert unrelated.prompt("Make the logo bigger") == "" and unrelated.outcome() == "unrelated"


def test_a_chore_gets_nothing_and_does_not_use_up_the_brief(chat, vouchers):
    now = chat("vouchers")
    assert now.prompt("commit this") == "" and now.outcome() == "routine"
    assert ENDING in now.prompt("Have a look at the review")


@pytest.mark.parametrize("words", ["carry on", "Where did we leave off?", "What did we do yesterday?", "继续"])
def test_a_prompt_that_names_no_subject_gets_the_latest_work(chat, vouchers, words):
    chat(days_ago=9).talk("Tidy the footer", "The footer is tidy.")
    brief = chat().prompt(words)
    assert ENDING in brief and "footer" not in brief


def test_a_day_without_work_is_not_answered_with_another(chat):
    chat(days_ago=9).talk("Tidy the footer", "The footer is tidy.")
    now = chat()
    assert now.prompt("What did we do yesterday?") == "" and now.outcome() == "nothing_recent"


def test_in_the_middle_of_a_conversation_carry_on_means_its_own_work(chat, vouchers):
    now = chat().talk("Make the logo bigger", "It is twice the size.")
    assert now.prompt("carry on") == now.prompt("Where did we leave off?") == ""
    assert ENDING in now.prompt("What did we do yesterday?")


def test_continue_briefs_without_sharing_and_only_when_asked(lab, chat, vouchers):
    lab.home.config.update({"share": False})
    now = chat()
    now.session.offer_continue(vouchers.session.id)
    assert now.prompt("carry on") == ""
    now.run("continue")
    assert ENDING in now.prompt("carry on")
    assert now.prompt("carry on") == ""


def test_a_short_ending_comes_with_the_request_that_it_answers(chat):
    chat("fees").talk("Add a handling fee", "Which amount?", "Two euros, but never on gift cards", "Will do.")
    assert "never on gift cards" in chat("fees").prompt("Have a look at the review")


def test_a_log_names_the_branch_of_its_prompts(chat):
    old = chat("main")
    old.session.ingest([replace(old.event("user", "Add a handling fee"), branch="fees")])
    old.answer("The fee is two euros.")
    assert "two euros" in chat("fees").prompt("Have a look at the review")


def test_without_a_noted_branch_the_output_of_git_tells_it(chat):
    old = chat("main")
    old.session.ingest([old.event("user", "Add a handling fee")])
    old.shell("git status", "On branch fees\nnothing to commit")
    old.answer("The fee is two euros.")
    assert "two euros" in chat("fees").prompt("Have a look at the review")


@pytest.mark.parametrize("cap", [4000, 700])
def test_a_brief_keeps_its_size_and_can_be_rebuilt(chat, cap):
    for number in range(4):
        earlier = chat("vouchers")
        earlier.prompt(f"Rework part {number} of the voucher system, " + "carefully " * 30)
        for name in range(12):
            earlier.edit(f"shop/some/deep/folder/part{number}/module_{name}.py")
        earlier.answer(f"Part {number} is reworked. " + "There is much to say about it. " * 80)
    now = chat("vouchers")
    conversation = now.session.conversation
    conversation.budget = Budget(cap)
    brief = now.prompt("Have a look at the review")
    assert "Part 3 is reworked" in brief and len(brief) <= min(cap, 1200)
    assert rebuild(conversation, conversation.store.recalls.latest()).text == brief


def test_rules_and_a_brief_share_one_packet(chat, vouchers):
    now = chat("vouchers")
    now.run("rule Never deploy on a Friday.")
    packet = now.prompt("Have a look at the review")
    assert "Never deploy" in packet and ENDING in packet and packet.count("[memlab recall") == 1


def test_a_hook_with_no_time_says_that_the_index_is_behind_and_the_next_goes_on(home, chat, vouchers):
    def in_hook(seconds):
        with Lab(home, background=False) as process:
            token = deadline.current.set(deadline.Deadline(seconds))
            now = chat("vouchers", lab=process)
            try:
                return now.prompt("Have a look at the review"), now.outcome()
            finally:
                deadline.current.reset(token)

    assert in_hook(-1) == ("", "indexing")
    assert ENDING in in_hook(60)[0]


def test_the_first_packet_after_a_compaction_lists_files_and_commands(lab, chat):
    lab.home.config.update({"share": False})
    now = chat()
    now.prompt("Make vouchers expire")
    now.edit("shop/vouchers.py")
    now.call("Edit", {"file_path": "shop/refused.py"}, "The user doesn't want to proceed with this tool use.", True)
    now.shell("make check", "Exit code 2", failed=True)
    now.shell("ls shop", "vouchers.py")
    now.session.compacted()
    packet = now.step()
    assert "Changed: shop/vouchers.py\n" in packet and "Last commands: `make check` (failed)\n" in packet
    assert "Changed" not in now.prompt("Now write the reminder mail")


def test_after_a_long_piece_of_work_only_its_latest_files_and_commands_are_listed(chat):
    now = chat()
    for number in range(12):
        now.prompt(f"Add tax rule {number}")
        now.edit(f"rule{number}.py")
        now.shell(f"make rule{number}", "Built.")
    patch = "apply_patch <<E\n*** Begin Patch\n*** Update File: {}\n*** End Patch\nE"
    now.shell(patch.format("patched.py"), "Done.")
    now.shell(patch.format("unpatched.py"), "Exit code 1")
    for name in ("one", "two", "three"):
        now.shell(f"make {name}", "Built.")
    now.session.compacted()
    packet = now.call("Edit", {"file_path": "in_view.py"}, "Updated.")
    assert f"Changed: patched.py, {', '.join(f'rule{number}.py' for number in range(11, 2, -1))}\n" in packet
    assert "Last commands: `make one`, `make two`, `make three`\n" in packet


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Write", {"content": "x" * 9000, "file_path": "shop/fees.py"}),
        ("edit", {"filePath": "shop/fees.py", "oldString": "a", "newString": "b"}),
        ("replace", {"file_path": "shop/fees.py", "old_string": "a", "new_string": "b"}),
        ("str_replace_editor", {"command": "str_replace", "path": "shop/fees.py"}),
        ("apply_patch", "*** Begin Patch\n*** Update File: shop/fees.py\n+b\n*** End Patch"),
        ("apply_patch", {"patchText": "*** Begin Patch\n*** Add File: shop/fees.py\n+b\n*** End Patch"}),
        ("exec_command", {"cmd": "apply_patch <<E\n*** Begin Patch\n*** Update File: shop/fees.py\n*** End Patch\nE"}),
    ],
)
def test_an_edit_is_known_in_every_hosts_dialect(chat, tool, arguments):
    earlier = chat("fees")
    earlier.prompt("Add a handling fee")
    earlier.call("str_replace_editor", {"command": "view", "path": "shop/cart.py"})
    earlier.call(tool, arguments)
    earlier.answer("The fee is two euros.")
    assert "Changed: shop/fees.py\n" in chat("fees").prompt("Have a look at the review")


def test_a_detached_head_is_no_branch(chat, checkout):
    old = chat("main")
    old.session.ingest([replace(old.event("user", "Add a handling fee"), branch="HEAD")])
    old.answer("The fee is two euros.")
    now = chat()
    (checkout("main") / ".git/HEAD").write_text("4be1f09" * 5 + "4be1f\n")
    assert now.prompt("Have a look at the review") == ""


@pytest.mark.parametrize("words", ["Carry on.", "Have a look at the review"])
def test_a_short_ending_is_not_passed_over_for_an_older_long_one(chat, words):
    planned = chat("vouchers", days_ago=30)
    planned.prompt("Plan the vouchers")
    for number in range(8):  # they leave the brief little room
        planned.edit(f"shop/checkout/vouchers/migrations/{number}_add_a_table_for_vouchers.py")
    planned.answer("Vouchers get a table of their own. " * 20)
    ending = f"{ENDING} It should go out three days before, and name the amount that is left on the voucher."
    chat("vouchers", days_ago=2).talk("Make vouchers expire", ending)
    chat("vouchers", days_ago=1).talk("commit this", "Committed as 4be1f09, with the message that you had asked for.")
    brief = chat("vouchers").prompt(words)
    assert ending in brief and "a table of their own" in brief and "4be1f09" not in brief
