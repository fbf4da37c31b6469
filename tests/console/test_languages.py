"""The console speaks the browser's language. What is stored, and what the model reads, stays as it is."""

import json
import re
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect
from rigs.events import assistant, log, tool, user

from memlab.console.pages import PAGES

CHINESE = re.compile("[一-鿿]{2}")
ESCAPED_CHINESE = re.compile(r"(\\u(4[ef]|[5-9][0-9a-f])[0-9a-f]{2}){2}")


def ask(console, path, language, line=None):
    headers = {"Accept-Language": language, "Origin": console.origin}
    with urlopen(Request(console.url + path, line and line.encode(), headers), timeout=60) as response:
        return response.read().decode()


def run(console, line, language="zh-CN"):
    return json.loads(ask(console, "run?c=one&confirmed=1", language, line))


def test_language_and_theme_follow_the_browser_until_they_are_chosen(visit, ferry):
    ferry.pre_step([user("ask", "时刻表的缓存是多久？")])
    page = visit("packets?c=ferry", locale="zh-CN", color_scheme="dark")
    expect(page.locator(".why").first).to_contain_text(re.compile("相关度 .*包含 时刻表"))
    page.get_by_role("link", name="控制").click()
    page.get_by_role("switch", name="记忆", exact=True).click()
    expect(page.locator("#toast")).to_contain_text("本会话的记忆已关闭。从现在起的内容不会被保存")
    expect(page.locator("html")).to_have_css("background-color", "rgb(18, 19, 24)")

    page.get_by_label("主题").select_option("light")
    page.get_by_role("button", name="English").click()
    expect(page.get_by_role("heading", name="Switches")).to_be_visible()
    expect(page.locator("html")).to_have_css("background-color", "rgb(247, 247, 249)")


def test_the_setting_outranks_the_browser_and_the_button_then_changes_it(visit, ferry):
    page = visit("controls?c=ferry")
    assert ferry.command("config set language zh").ok
    expect(page.get_by_role("link", name="控制")).to_be_visible()
    page.get_by_role("button", name="English").click()
    expect(page.get_by_role("heading", name="Switches")).to_be_visible()
    assert ferry.settings.language == "en"


def test_work_done_in_chinese_leaves_no_chinese_on_disk_in_packets_or_on_english_pages(console, lab, home, tmp_path):
    session = lab.session("one", tmp_path / "ferry")
    results = [event for number in range(6) for event in tool(f"t{number}", log(f"build{number}"))]
    session.pre_step([user("u", "The pier opens at 0640."), *results, assistant("a", "Noted."), user("v", "Go on.")])
    assert CHINESE.search(run(console, "bank")["message"])
    assert run(console, "remember Staging runs on port 8443.")["done"]
    note = session.command("notes").data["notes"][0]["id"]
    lines = [f"correct {note} Staging runs on port 9443.", f"rollback {note}", f"watch {note}", "rule Answer briefly."]
    lines += ["share on", "pin u", "now", "export markdown", "export jsonl", "notes export", "forget preview t1"]
    lines += ["forget apply", "forget purge all", "planfirst on", "planfirst approve", "off", "on"]
    for line in lines:
        answer = run(console, line)
        assert answer["done"] or line.startswith("forget preview"), answer
    session.compacted()
    tried = ask(console, "packets?c=one&q=which+port+does+staging+use", "zh-CN")
    packet = re.search(r'<pre class="sent".*?</pre>', tried, re.DOTALL)[0]
    assert "8443" in packet and not CHINESE.search(packet)

    stored = [path for kind in ("db", "db-wal", "json", "jsonl", "md", "toml") for path in home.rglob(f"*.{kind}")]
    assert {"records.db", "notes.db", "MEMORY.md", "config.toml"} <= {path.name for path in stored}
    for path in stored:
        text = path.read_bytes().decode(errors="replace")
        assert not CHINESE.search(text) and not ESCAPED_CHINESE.search(text), path
    assert not CHINESE.search(run(console, "bank", "en")["message"])
    (home / "config.toml").write_text("limit = 99")
    for name in PAGES:
        assert CHINESE.findall(ask(console, f"{name}?c=one&id=u", "zh-CN"))[1:], name
        assert set(CHINESE.findall(ask(console, f"{name}?c=one&id=u", "en"))) == {"中文"}, name


@pytest.mark.faults("store_damaged")
def test_a_fault_is_reported_in_chinese_and_logged_in_english(console, lab, session):
    session.ingest([user("u", "The pier opens at 0640.")])
    lab.close()
    session.conversation.store.db.path.write_bytes(b"no database" * 1000)
    assert "数据库已损坏" in run(console, "pins")["message"]
    logged = [fault.message for fault in session.conversation.faults.all()]
    assert logged and all(message.startswith("A database is damaged") for message in logged)
