"""All that a person reads follows the setting `language`, and nothing that the model reads does."""

import json
import os
import re
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from rigs.events import assistant, log, tool, user

from memlab import Host, Lab, MemlabError, tr
from memlab.i18n import current, follow_setting, from_english, language
from memlab.server.hook_run import HookRun

CHINESE = re.compile("[\u4e00-\u9fff]")


def configure(home, text):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(text, encoding="utf-8")


@pytest.mark.parametrize(
    ("setting", "host", "env", "expected"),
    [
        ("auto", None, {}, "en"),
        ("auto", None, {"LANG": "zh_CN.UTF-8"}, "zh"),
        ("auto", None, {"LANG": "zh_CN.UTF-8", "LC_ALL": "de_DE.UTF-8"}, "en"),
        ("auto", None, {"LC_MESSAGES": "zh_TW"}, "zh"),
        ("auto", "en-US", {"LANG": "zh_CN.UTF-8"}, "en"),
        ("auto", "zh-CN,zh;q=0.9", {}, "zh"),
        ("auto", "Simplified Chinese", {}, "zh"),
        ("auto", "简体中文", {}, "zh"),
        ("auto", "fr,zh;q=0.5", {}, "en"),
        ("en", "zh", {"LANG": "zh_CN.UTF-8"}, "en"),
        ("zh", "en", {}, "zh"),
    ],
)
def test_the_setting_comes_before_the_host_and_the_host_before_the_locale(monkeypatch, setting, host, env, expected):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    with language(host), follow_setting(setting):
        assert current() == expected


def test_a_change_of_language_is_answered_in_the_new_one_and_holds(session):
    assert CHINESE.search(session.command("config set language 中文").text)
    mistake = session.command("statsu")
    assert CHINESE.search(mistake.text) and mistake.code == "unknown_command"
    assert not CHINESE.search(session.command("config unset language").text)
    assert "`config set language" in session.command("set language zh").text


def test_a_hook_answers_in_its_hosts_language(lab, home):
    class Talkative(Host):
        name = title = "talkative"

        def language(self, payload):
            return payload["locale"]

        def hook(self, payload):
            return self.session("one").command("pins").text

    def answer(locale):
        run = HookRun(Talkative(lab), {"locale": locale})
        run()
        return run.answer

    assert CHINESE.search(answer("zh")) and answer("en").isascii()
    configure(home, 'language = "en"')
    assert answer("zh").isascii()


def test_the_model_reads_the_same_in_every_language(tmp_path):
    def read_by_the_model(setting):
        configure(tmp_path / setting, f'language = "{setting}"')
        with Lab(tmp_path / setting, background=False) as lab:
            session = lab.session("one")
            at = datetime(2026, 3, 1, 12, tzinfo=UTC)
            results = [event for n in range(6) for event in tool(f"t{n}", log(f"shard{n}", 20_000), at=at)]
            session.ingest([user("u", "build it", at=at), *results, assistant("a", "Built.", at=at)])
            session.command("pin u")
            session.compacted(["u"])
            step = session.pre_step([user("u2", "Was shard0 complete?")])
            calls = [
                ("memory_search", {"query": "shard1 complete"}),
                ("memory_search", {"query": "zeppelin"}),
                ("memory_read", {"id": "t0"}),
                ("memory_read", {"id": "t0", "page": 99}),
                ("memory_read", {"id": "nothing"}),
            ]
            answers = [session.tool(*call).text for call in calls]
            return [step.packet.text, *step.replacements.values(), *answers, *(one.description for one in lab.tools())]

    assert read_by_the_model("zh") == read_by_the_model("en")


@pytest.mark.faults("store_busy")
def test_a_fault_is_stored_in_english_and_shown_in_the_language_of_the_day(session, home):
    with language("zh"), session.guard("store"):
        raise MemlabError("store_busy", tr("Another program holds a database open ({error}).", error="locked"))
    english = "Another program holds a database open (locked)."
    assert json.loads((session.conversation.folder / "faults.jsonl").read_text())["message"] == english
    assert english in session.command("status").text
    configure(home, 'language = "zh"')
    assert "Another program" not in session.command("status").text and "locked" in session.command("status").text


def test_a_mistake_in_a_settings_file_is_told_in_the_language_that_the_file_names(session, home):
    configure(home, 'language = "zh"\nlimit = 99\nmode = 4')
    for text in (session.notice(), session.command("status").text, session.command("config").text):
        assert "99" in text and not re.search("must be|whole number|one of", text)


@pytest.mark.parametrize("text", ["", "No space left on device", "{0} and {x}", "\\1 and \\g<0>"])
def test_a_stored_text_that_is_no_message_stays_as_it_is(text):
    with language("zh"):
        assert from_english(text) == text


@pytest.mark.slow
def test_an_english_start_reads_no_catalog():
    watch = "import sys; sys.addaudithook(lambda event, what: event == 'open' and print(what[0], file=sys.stderr))"
    command = [sys.executable, "-c", f"{watch}; from memlab.__main__ import main; main()", "help"]

    def opened(locale):
        return subprocess.run(command, env=os.environ | {"LANG": locale}, capture_output=True, check=True).stderr

    assert b"zh.mo" in opened("zh_CN.UTF-8") and b"zh.mo" not in opened("en_US.UTF-8")
