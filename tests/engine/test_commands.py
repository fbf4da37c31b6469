import json
import os
import re

import pytest
from rigs.events import tool, user
from rigs.server import memlab

from memlab.commands import table


@pytest.mark.parametrize(
    ("line", "code", "hint"),
    [
        ("stauts", "unknown_command", "`status`"),
        ("recal word", "unknown_command", "`recall`"),
        ("recall", "usage", "recall <words>"),
        ("on please", "usage", "`on`"),
        ("forget", "usage", "forget preview"),
        ("inject maybe", "bad_value", "inject must be"),
        ("set limt 3", "unknown_setting", "limit"),
        ("set limit", "usage", "limit 5"),
        ("read ../../etc/passwd", "not_found", "recall"),
        ("recall " + "x" * 200_000, "too_long", "100,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_failure_has_a_code_and_a_sentence(session, line, code, hint):
    result = session.command(line)
    assert (result.ok, result.code) == (False, code) and hint in result.text


@pytest.mark.parametrize("line", ["", "  STATUS ", "/memory-lab status", "/memory-lab"])
def test_status_however_it_is_typed(session, line):
    assert session.command(line).text.startswith("memlab is on · 0 records")


def test_no_command_fails_unexpectedly_on_an_empty_or_a_used_conversation(lab, tmp_path):
    for session in (lab.session("empty", tmp_path), used := lab.session("used", tmp_path)):
        used.ingest([user("a", "hello there"), *tool("t", "output")])
        for name, command in table.commands(lab.home).items():
            if name in ("off", "project off", "t2 on"):
                continue
            for argument in ("", "zz9") if command.args else ("",):
                result = session.command(f"{name} {argument}" if name != "export" and name != "notes export" else name)
                assert result.text and result.code not in ("internal_error", "store_error"), (name, result)
                json.dumps(result.data)


def test_help_lists_every_command(lab, session):
    text = session.command("help all").text
    assert all(command.usage in text for command in table.commands(lab.home).values())
    assert "status" not in session.command("help read").text


def test_help_is_short_and_leaves_out_what_the_host_cannot_do(lab, session):
    def names(session, line):
        return [one["usage"].split()[0] for one in session.command(line).data["commands"]]

    plain = lab.session("plain", archives=False)
    assert len(session.command("help").text.splitlines()) <= 25
    assert {"status", "recall", "remember", "off", "now"} <= set(names(session, "help"))
    assert "config" not in names(session, "help")
    assert {"now", "restore"}.isdisjoint(names(plain, "help") + names(plain, "help all"))
    assert {"pin", "config"} <= set(names(plain, "help all"))
    assert names(plain, "help now") == ["now"]


def test_an_empty_store_is_not_the_same_as_no_match(session):
    assert "Nothing has been recorded" in session.command("recall kiwi").text
    session.ingest([user("a", "The fruit is a mango.")])
    assert "No record matches" in session.command("recall kiwi").text
    assert "The fruit is a mango." in session.command("recall mango").text


def test_pages_add_up_to_the_record(session):
    output = "".join(f"第 {n} 行 line\n" for n in range(3000))
    session.ingest(tool("t", output))
    pages = session.command("read t").data["pages"]
    assert pages > 2
    assert "".join(session.command(f"read t {page + 1}").data["text"] for page in range(pages)) == output
    assert session.command(f"read t {pages + 1}").code == session.command("read t 0").code == "bad_page"
    assert "第 2500 行" in session.tool("memory_read", {"id": "t", "find": "第 2500 行"}).text


def test_the_packets_hint_names_a_tool_that_works(lab, session):
    session.ingest(tool("t", "checksum mismatch in bundle alpha\n" + "more\n" * 500))
    session.compacted()
    packet = session.recall("which bundle had a checksum mismatch?")
    name = re.search(r"memory_\w+", packet.text.splitlines()[-1])[0]
    assert name in [one.name for one in lab.tools()]
    assert "bundle alpha" in session.tool("memory_read", {"id": packet.hits[0].ref}).text
    assert "bundle alpha" in session.tool("memory_search", {"query": "checksum"}).text
    assert session.tool("memory_search", {}).code == "usage"


def test_tools_false_offers_none(lab, session, home):
    home.mkdir()
    (home / "config.toml").write_text("tools = false")
    assert lab.tools() == [] and session.tool("memory_search", {"query": "x"}).code == "unknown_tool"


@pytest.mark.slow
def test_the_command_line_reads_the_folders_latest_and_never_guesses_for_a_change(lab, tmp_path):
    (folder := tmp_path / "work" / "src").mkdir(parents=True)
    for id, age in (("older", 100), ("newer", 0)):
        session = lab.session(id, folder.parent)
        session.ingest([user("a", f"note of {id}")])
        session.conversation.close()
        for path in session.conversation.folder.iterdir():
            os.utime(path, (path.stat().st_mtime - age,) * 2)
    read = memlab("read", "a", cwd=folder)
    assert "note of newer" in read.stdout and "newer" in read.stderr
    refused = memlab("off", "--json", cwd=folder)
    assert refused.returncode == 1 and json.loads(refused.stdout)["code"] == "ambiguous_session"
    assert memlab("off", "--session", "older").returncode == 0
    assert not lab.session("older").settings.enabled and lab.session("newer").settings.enabled
    assert "unknown_session" in memlab("status", "--session", "typo").stderr
    assert "Did you mean `install`?" in memlab("instal").stderr


def test_recorded_text_neither_steers_nor_crashes_a_terminal(session):
    session.ingest([user("a", "owl 🦉 \x1b]0;title\x07 猫头鹰")])
    env = {**os.environ, "PYTHONIOENCODING": "gbk"}
    plain = memlab("read", "a", "--session", "one", env=env, errors="replace")
    assert plain.returncode == 0 and "\x1b" not in plain.stdout and "owl" in plain.stdout
    data = json.loads(memlab("read", "a", "--session", "one", "--json", env=env).stdout)["data"]
    assert data["text"] == "owl 🦉 \x1b]0;title\x07 猫头鹰"


def test_the_demo_shows_a_second_conversation_picking_up_and_keeps_nothing(home):
    demo = memlab("demo")
    assert demo.returncode == 0, demo.stderr
    _, brief, fix, chores, compacted = [
        "\n".join(line for line in part.splitlines() if line.startswith("│")) for part in demo.stdout.split("\n\n")[:5]
    ]
    assert "this branch" in brief and "Still to do: the PDF export" in brief and "ferry/timetable.py" in brief
    assert "docker compose up -d test-db" in fix
    assert not chores and "Thanks!\n(no packet" in demo.stdout
    assert "TLS-4471" in compacted and "九十秒" in compacted
    assert "c0ffee12" not in demo.stdout and not home.exists()
