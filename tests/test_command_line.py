"""What a person meets at the command line: help, slips of the hand, and answers written for them."""

import json

import pytest
from rigs.events import tool, user
from rigs.server import memlab

from memlab import PACKET_MARK, Lab

pytestmark = pytest.mark.slow

ERROR = "ledger_v7 migration failed: column settled_at already exists"


@pytest.fixture
def built(home, tmp_path):
    noise = [f"compiling module {number} of the ledger" for number in range(60)]
    with Lab(home, background=False) as lab:
        session = lab.session("abcdef-123", tmp_path)
        session.ingest([*tool("t", "\n".join([*noise[:30], ERROR, *noise[30:]])), user("u", "Is a migration due?")])
        yield session


def test_help_is_found_however_it_is_asked_for():
    assert "...\n" not in memlab("--help").stdout.partition("Commands:")[2]
    assert memlab("help", "install").stdout == memlab("install", "--help").stdout
    assert memlab("recall", "-h").stdout == memlab("help", "recall").stdout
    assert "--session ID" in memlab("help").stdout
    assert len(memlab("help").stdout.splitlines()) <= 25


def test_an_empty_home_says_how_to_begin(tmp_path):
    assert "`memlab install`" in memlab("status", cwd=tmp_path).stderr


def test_a_mistyped_option_changes_no_other_conversation(built, tmp_path):
    refused = memlab("forget", "preview", "ledger_v7", "--sesion", "another", cwd=tmp_path)
    assert refused.returncode == 1 and "Did you mean --session?" in refused.stderr
    assert "no option '--version'" in memlab("recall", "--version", cwd=tmp_path).stderr
    assert memlab("recall", "--", "--sesion", cwd=tmp_path).returncode == 0
    assert "abcdef-123" in memlab("status", "--session", "abc").stderr


def test_a_mistyped_option_is_not_saved_as_text(tmp_path):
    assert "Did you mean --global?" in memlab("remember", "hello", "--gloabl", cwd=tmp_path).stderr
    assert memlab("remember", "--global", "hello", cwd=tmp_path).returncode == 0
    assert memlab("prune", "--older").returncode == 1


def test_options_may_stand_before_the_command(built):
    assert memlab("--session", "abcdef", "status").stdout == memlab("status", "--session", "abcdef").stdout != ""
    assert json.loads(memlab("--json", "--session=abcdef", "recall", "--", "migration").stdout)["data"]["hits"]
    assert memlab("--yes", "sessions", "delete", "abcdef").returncode == 0


def test_doctor_creates_no_data_folder(home):
    assert "can be made" in memlab("doctor").stdout and not home.exists()


def test_all_after_two_dashes_is_text(built, tmp_path):
    saved = memlab("remember", "--", "--global", "and", "--yes", "are", "flags", cwd=tmp_path).stdout
    assert "for this project" in saved and "    --global and --yes are flags" in saved


@pytest.mark.parametrize("command", ["recall", "search"])
def test_a_person_gets_the_best_hit_first_and_nothing_addressed_to_the_model(built, command):
    result = built.command(f"{command} ledger_v7 migration settled_at")
    assert ERROR in result.data["hits"][0]["text"]
    assert result.text.splitlines()[2].startswith(result.data["hits"][0]["id"])
    assert PACKET_MARK not in result.text
    assert built.tool("memory_search", {"query": "ledger_v7"}).text.startswith(PACKET_MARK)


def test_why_shows_the_line_that_matched(built):
    built.compacted()
    assert built.pre_step([user("q", "What failed in the ledger_v7 migration?")]).packet
    assert ERROR in built.command("why").text


def test_purge_all_counts_only_what_it_erases_now(built):
    for words in ("settled_at", "due"):
        built.command(f"forget preview {words}")
        (hidden,) = built.command("forget apply").data["ids"]
        assert built.command("forget purge all").data["ids"] == [hidden]
    assert built.command("forget purge all").ok
