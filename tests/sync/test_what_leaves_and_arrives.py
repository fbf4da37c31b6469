import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from rigs.events import files_holding, tool, user
from rigs.machines import Machine, clone
from rigs.server import memlab

from memlab import Event, Lab
from memlab.runtime.policy import Runtime


def test_a_conversation_arrives_in_the_same_project_with_its_machine_and_author(team, laptop, bob):
    laptop.say("one", "Why does the invoice export time out?", "The invoice export scans ledger_rows without an index.")
    laptop.session("one").ingest(tool("t1", "no such index", is_error=True))
    laptop.session("one").set_title("Slow invoices")
    team.sync(1)

    arrived = bob.session(bob.id_of("one"))
    assert arrived.project == laptop.session().project
    assert (arrived.facts["machine"], arrived.facts["author"]) == ("laptop", "ada")
    assert arrived.conversation.store.meta("title") == "Slow invoices"
    same = [record._replace(state="gone") for record in laptop.session("one").conversation.store.after(0)]
    assert arrived.conversation.store.after(0) == same
    assert "ledger_rows" in bob.packet("What did we find about the invoice export timing out?")
    assert bob.lab.conversations() == []  # no host may take it for one of its own


def test_nothing_leaves_before_sync_on_and_no_name_or_word_is_readable(team, tmp_path):
    laptop = Machine(tmp_path, "laptop", "ada")
    team.machines.append(laptop)
    laptop.say("payroll-talk", "The payroll runs on Fridays.")
    laptop.run("remember Invoices are due in thirty days")
    laptop.run(f"sync setup {team.url} --key-file {tmp_path / 'key'} --author ada-lovelace --machine laptop")
    laptop.sync()
    assert len(team.paths()) == 1
    assert (tmp_path / "key").stat().st_mode & 0o077 == 0 or sys.platform == "win32"

    assert "1 record of 1 conversation (28 characters), 1 note" in laptop.run("sync on").text
    laptop.sync()
    for word in ("payroll", "Invoices", "ada-lovelace", "laptop", "shop"):
        assert word in team.content()
        assert not files_holding(Path(team.url), word) and word not in " ".join(team.paths())
    assert not laptop.holds("AGE-SECRET-KEY")


def test_in_a_host_sync_on_first_shows_what_would_go(team, laptop):
    laptop.run("sync off")
    laptop.say("one", "Hello there.")
    with Lab(laptop.home, background=False, runtime=Runtime.ONE_SHOT) as lab:
        session = lab.session("one")
        shown = session.command("sync on")
        assert shown.code == "needs_confirmation" and "1 record of 1 conversation" in shown.text
        assert not session.command("sync status").data["on"]
        assert session.command("sync on --yes").ok and session.command("sync status").data["on"]


def test_what_is_off_private_or_elsewhere_never_leaves(team, laptop, tmp_path):
    for id in ("open", "private", "switched", "damaged"):
        laptop.say(id, f"words of the {id} one")
    laptop.run("share here off", "private")
    laptop.run("off", "switched")
    (laptop.home / "sessions/damaged/control.json").write_text('{"private": tr')
    laptop.lab.session("other", clone(tmp_path / "other", "https://example.com/a/b.git")).ingest(
        [user("e", "words of b")]
    )
    unstored = laptop.session("unstored")
    unstored.set_run_switch("no-store")
    unstored.ingest([user("e", "words of the unstored one")])
    laptop.session("open").tool("memory_note", {"text": "words of the model"})
    laptop.sync()
    assert team.content().count("words of") == 1 and "words of the open one" in team.content()
    assert not any(f'"{id}"' in team.content() for id in ("private", "switched", "unstored"))


@pytest.mark.parametrize("switch", ["sync off", "project off"])
def test_while_off_only_forgetting_is_exchanged(team, laptop, bob, switch):
    laptop.say("one", "alpha-1 stays", "beta-2 goes")
    bob.say("two", "gamma-3 goes")
    team.sync()
    laptop.say("one", "delta-4 is new")
    laptop.run(switch)
    laptop.purge("one", "beta-2")
    bob.purge("two", "gamma-3")
    bob.say("two", "omega-5 is new")
    team.sync()
    assert laptop.texts("two") == [] and bob.texts("one") == ["alpha-1 stays"]
    assert "delta-4" not in team.content() and "beta-2" not in team.content()

    laptop.run(switch.replace("off", "on"))
    team.sync()
    assert laptop.texts("two") == ["omega-5 is new"] and bob.texts("one") == ["alpha-1 stays", "delta-4 is new"]


def test_each_side_applies_its_own_redactors(team, laptop, bob):
    laptop.say("one", "Badge ACME-1234 opens door ZED-99.")
    laptop.run("remember The door is ZED-99")
    for machine, pattern in ((laptop, "ACME-[0-9]+"), (bob, "ZED-[0-9]+")):
        machine.lab.home.config.update({"redact_patterns": [pattern]})
    team.sync(1)
    assert "ACME-1234" not in team.content()
    assert "opens door" in bob.texts("one")[0] and not bob.holds("ZED-99")
    assert [item["kind"] for item in bob.inbox()] == ["quarantined"]


def test_what_arrives_names_no_path_and_touches_no_conversation_of_the_receiver(team, laptop, bob, tmp_path):
    bob.say("one", "Bob's own.")
    config = (bob.home / "config.toml").read_text()
    for id in ("one", "../../escape", "C:\\x\n\x1b[31m"):
        session = laptop.lab.session(id, laptop.workspace, host="../host", form={"inject": False})
        session.ingest([Event("e1", "tool_result", "Ada's.", tool="a\nb")])
    team.sync(1)
    assert bob.session("one").conversation.store.position == 1 and bob.texts().count("Ada's.") == 3
    assert not list(tmp_path.rglob("escape*")) and (bob.home / "config.toml").read_text() == config
    for id in bob.ids():
        facts = bob.session(id).facts
        assert id.isprintable() and facts["workspace"] == str(bob.workspace) and "form" not in facts


def test_a_folder_without_a_git_remote_joins_by_name(team, tmp_path):
    machines = [Machine(tmp_path, name, "ada") for name in ("old", "new")]
    team.machines += machines
    for machine in machines:
        shutil.rmtree(machine.workspace / ".git")
        machine.run(f"sync setup {team.url} --key-file {tmp_path / 'key'}")
    old, new = machines
    old.say("one", "Plain words.")
    old.run("sync on")
    old.sync()
    with Lab(new.home, runtime=Runtime.CONSOLE) as lab:
        assert "old-checkout" in lab.session("(console)", new.workspace).command("sync on").text
    new.run("sync on old-checkout")
    new.sync()
    assert new.texts() == ["Plain words."]


def test_a_transcript_that_both_machines_have_is_not_doubled(team, laptop, desktop, bob):
    id = "3f2a9c1e-77b4-4d0a-9e55-0c1d2e3f4a5b"
    for machine in (laptop, desktop):
        machine.session(id).ingest([user("e1", "Said once."), user("e2", "Then forgotten.")])
    team.sync()
    assert laptop.texts() == desktop.texts() == bob.texts() == ["Said once.", "Then forgotten."]
    desktop.purge(id, "forgotten")
    team.sync()
    assert laptop.texts() == bob.texts() == ["Said once."]


def test_idle_syncs_and_single_turns_are_cheap_and_small_packs_are_merged(team, laptop, bob):
    laptop.say("one", *(f"Turn {n}: {hash(str(n))} " * 3 for n in range(300)))
    team.sync()
    assert laptop.sync()["requests"] == bob.sync()["requests"] == 1
    costs = []
    for n in range(20):
        laptop.say("one", f"Question {n}", f"Answer {n}")
        costs.append(laptop.sync())
        assert bob.sync()["bytes_received"] < 2500
    assert costs[0]["requests"] == 4 and costs[0]["bytes_sent"] < 2000
    assert sum(path.startswith("packs") for path in team.paths()) < 10
    assert team.add("late", "cy").sync() and team.machines[-1].texts() == bob.texts() == laptop.texts()


def test_a_first_pull_reports_its_progress(team, laptop, bob):
    for id in "abc":
        laptop.say(id, "word " * 5000)
    laptop.sync()
    steps = []
    bob.lab.home.progress = lambda done, total: steps.append(round(done / total, 1))
    bob.sync()
    assert steps == [0, 0.3, 0.7]


def test_status_says_what_is_waiting(team, laptop):
    laptop.say("one", "First.", "Second.")
    assert "Waiting: 2 records of 1 conversation (13 characters)." in laptop.run("status", "one").text
    laptop.sync()
    assert "Waiting: nothing." in laptop.run("status", "one").text
    laptop.hide("one", "Second")
    assert laptop.run("sync status").data["projects"][0]["waiting"]["forgotten"] == 1


@pytest.mark.slow
def test_nothing_is_imported_until_it_is_set_up(home):
    script = """if True:
        import sys
        from memlab import Event, Lab
        session = Lab().session("one", ".")
        session.pre_step([Event("e", "user", "Hello")])
        for line in ("status", "help", "forget preview Hello", "forget apply"):
            assert session.command(line).ok
        print(sorted(name for name in sys.modules if name.startswith(("obstore", "pyrage", "memlab.sync."))))
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "['memlab.sync.commands', 'memlab.sync.plugin']"


@pytest.mark.slow
def test_at_a_terminal_sync_on_shows_what_would_go_and_asks(team, laptop, monkeypatch):
    laptop.run("sync off")
    laptop.say("one", "Hello there.")
    monkeypatch.setenv("MEMLAB_HOME", str(laptop.home))
    asked = memlab("sync", "on", cwd=laptop.workspace)
    assert asked.returncode == 1 and "1 record of 1 conversation" in asked.stderr and "--yes" in asked.stderr
    assert memlab("sync", "on", "--yes", cwd=laptop.workspace).returncode == 0
    assert json.loads(memlab("sync", "--json", cwd=laptop.workspace).stdout)["data"]["records_sent"] == 1


def test_another_remote_needs_its_own_consent(team, laptop, tmp_path):
    laptop.say("one", "Hello there.")
    laptop.sync()
    team.url = str(tmp_path / "elsewhere")
    assert "stays there" in laptop.run(f"sync setup {team.url} --key-file {team.key_files['ada']}").text
    laptop.sync()
    assert len(team.paths()) == 1
    assert "1 record of 1 conversation" in laptop.run("sync on").text
    assert laptop.sync()["records_sent"] == 1
