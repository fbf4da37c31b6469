"""The composer chip and the settings form, in a real Chromium against the real `dsh web`."""

import re

import pytest
from playwright.sync_api import expect
from rigs.browser import browser, open_page  # noqa: F401
from rigs.dsh import packets, results
from rigs.dsh_page import started
from rigs.model import Call
from rigs.terminal import wait_until

from memlab import RECEIPT_MARK, Lab
from memlab.history.titles import host_title

ERROR = "E4471: checksum mismatch in shard amber-7 <img src=x>"
QUESTION = "Which shard had the checksum mismatch?"
FILLER = "".join(f"compiled module {number} without warnings\n" for number in range(30))


def read_logs(app):
    logs = [f"{ERROR}\n{FILLER}", *[FILLER] * 6]
    return app.say("Read the logs.", *(app.dsh.read(f"{n}.log", text) for n, text in enumerate(logs)))


@pytest.fixture(scope="module")
def web(browser, tmp_path_factory):  # noqa: F811
    with started(tmp_path_factory.mktemp("dsh"), browser) as app:
        assert not (app.dsh.memlab_home / "sessions").exists()  # looking at a blank conversation writes nothing
        yield app


@pytest.fixture
def app(web):
    web.dsh.model.drop_script()  # a test that failed may have left replies
    web.new_conversation()
    return web


def receipts(request):
    return [content for content in results(request).values() if content[0]["text"].startswith(RECEIPT_MARK)]


def test_the_keyboard_alone_steers_this_conversation_and_no_other(app):
    request, press = app.say("Hello."), app.page.keyboard.press
    app.chip.focus()
    press("Enter")
    expect(app.panel.get_by_role("switch", name="Enabled")).to_be_focused()
    panel, chip = app.panel.bounding_box(), app.chip.bounding_box()
    assert panel["y"] + panel["height"] <= chip["y"]

    press("Tab")
    press("Space")
    expect(app.panel.get_by_role("switch", name="Automatic recall")).not_to_be_checked()
    press("Tab")
    press("Tab")
    for mistake in ("21", "0", "1e1", "2.5"):
        app.panel.get_by_label("Hits per packet").fill(mistake)
        press("Enter")
        expect(app.panel.get_by_role("alert")).to_contain_text("from 1 to 20")
    assert app.in_force(request, "limit") == (None, "default")
    app.panel.get_by_label("Hits per packet").fill("3")
    press("Tab")
    wait_until(lambda: app.in_force(request, "limit") == (3, "control.json"))

    press("ArrowRight")
    expect(app.panel.get_by_role("status")).to_contain_text("running turn")
    press("Tab")
    press("Enter")  # Cancel
    expect(app.panel.get_by_role("tab", name="By turn")).to_be_focused()
    assert app.in_force(request, "mode") == ("turn", "default")
    for key in ("ArrowRight", "Tab", "Tab", "Enter"):
        press(key)
    expect(app.panel.get_by_role("button", name="Archive now")).to_be_visible()
    assert app.in_force(request, "mode") == ("step", "control.json")

    app.panel.get_by_label("Hits per packet").fill("")
    press("Escape")
    expect(app.chip).to_be_focused()
    wait_until(lambda: app.in_force(request, "limit") == (None, "default"))
    press("Enter")
    expect(app.panel.get_by_role("switch", name="Enabled")).to_be_focused()
    press("Space")
    expect(app.chip).to_have_text("Memory off")
    expect(app.page.get_by_text("memory-lab")).to_have_count(0)  # no click left a row in the chat
    signed_out = "fetch('api/memlab', {method: 'POST', body: '{}', credentials: 'omit'}).then(reply => reply.status)"
    assert app.page.evaluate(signed_out) == 401

    app.new_conversation()
    app.chip.click()
    expect(app.panel.get_by_role("switch", name="Automatic recall")).to_be_checked()


def test_archive_now_then_recall_then_a_branch_that_restores_and_a_restart(app):
    originals = results(read_logs(app))
    app.chip.click()
    app.panel.get_by_label("Hits per packet").fill("1")
    app.panel.get_by_role("button", name="Archive now").click()
    expect(app.panel.get_by_role("status")).to_have_text(re.compile(r"^\d results will become receipts at the next"))
    pending = app.panel.get_by_role("status").inner_text()
    queued = int(pending.split()[0])
    with app.page.expect_response(lambda response: '"line":"now"' in (response.request.post_data or "")):
        app.panel.get_by_role("button", name="Archive now").click()
    expect(app.panel.get_by_role("status")).to_have_text(pending)
    app.page.keyboard.press("Escape")
    parent = app.say(QUESTION)
    assert len(receipts(parent)) == queued and ERROR in packets(parent)[0]
    parent = app.say("Thanks.")
    app.chip.click()
    expect(app.panel).to_contain_text("small talk")
    expect(app.chip).to_have_accessible_name("Memory, recalled last time: 1")
    expect(app.panel.get_by_role("status")).to_contain_text(f"{queued} receipts save ")
    expect(app.panel.get_by_role("listitem")).to_contain_text(ERROR)
    app.page.keyboard.press("Escape")

    rows = app.page.get_by_role("treeitem").count()
    app.button("Branch into a new conversation").last.click()
    expect(app.page.get_by_role("treeitem")).to_have_count(rows + 1)
    branch = app.say("Go on here.")
    assert app.in_force(branch, "limit") == (1, "control.json")
    ids = [request.headers["x-deepseek-harness-session-id"] for request in (parent, branch)]
    inherited, own = ([record.event_id for record, _ in app.dsh.records(id)] for id in ids)
    assert ids[0] != ids[1] and own[: len(inherited)] == inherited and receipts(branch) == receipts(parent)
    app.send("/memory-lab restore all")
    expect(app.page.get_by_text("will be restored at the next step")).to_be_visible()
    assert results(app.say("And again.")) == originals

    app.start()
    app.page.get_by_role("treeitem").filter(has_text="(1)").click()
    app.chip.click()
    expect(app.panel.get_by_label("Hits per packet")).to_have_value("1")
    app.page.keyboard.press("Escape")
    assert results(app.say("After the restart.")) == originals


def test_plan_first_follows_dshs_plan_mode_and_pins_the_approved_plan(app):
    request = app.say("Hello.")
    app.chip.click()
    app.panel.get_by_role("switch", name="Plan first").click()
    expect(app.chip).to_have_text("Memory paused")
    app.panel.get_by_role("button", name="Approve plan").click()
    expect(app.chip).to_have_text("Memory")
    app.page.keyboard.press("Escape")

    app.dsh.model.script(Call("exit_plan_mode", {"plan": "# Rebuild shard amber-7"}), "Under way.")
    app.send("/plan Plan the repair.")
    approve = app.page.get_by_role("button", name=re.compile("^Approve"))
    expect(approve).to_be_visible()
    session = request.headers["x-deepseek-harness-session-id"]
    assert "waiting for `planfirst approve`" in app.dsh.memlab("status", "--session", session)
    approve.click()
    expect(app.page.get_by_text("Under way.")).to_be_visible()
    expect(app.chip).to_have_text("Memory")
    [plan] = [text for record, text in app.dsh.records(session) if record.pinned]  # in the place of the first
    assert "Rebuild shard" in plan

    app.send("/plan")
    expect(app.chip).to_have_text("Memory paused")  # with no message in between
    app.chip.click()
    app.panel.get_by_role("button", name="Approve plan").click()
    expect(app.chip).to_have_text("Memory")
    app.page.keyboard.press("Escape")
    app.say("Go on planning.")
    assert "planfirst approve" not in app.dsh.memlab("status", "--session", session)


def test_a_new_conversation_shows_answers_and_a_second_tab_follows_its_overrides(app):
    app.send("/memory-lab off")
    answer = app.page.locator(".memlab-answer pre")
    expect(answer).to_contain_text("is not stored, now or later")
    app.page.set_viewport_size({"width": 420, "height": 800})
    try:
        expect(app.chip.get_by_text("Memory off")).to_be_hidden()
        assert app.chip.evaluate("chip => getComputedStyle(chip, '::after').content") == '"Off"'
        assert answer.evaluate("text => text.scrollWidth <= text.clientWidth")
    finally:
        app.page.set_viewport_size({"width": 1200, "height": 800})
    app.send("/memory-lab on")
    expect(app.chip).to_have_text("Memory")

    session = app.say("Hello.").headers["x-deepseek-harness-session-id"]
    with Lab(app.dsh.memlab_home, background=False) as lab:  # the mock model answers DSH's request for a title so
        wait_until(lambda: host_title(lab.session(session).conversation.store) == "ok")
    app.dsh.memlab("project", "set", "limit", "6")
    with app.second_tab() as other:
        other.page.get_by_role("treeitem").filter(has_text="ok").first.click()
        expect(other.page.get_by_text("Hello.", exact=True).last).to_be_visible()
        other.chip.click()
        limit = other.panel.get_by_label("Hits per packet")
        expect(limit).to_have_attribute("placeholder", "6")
        app.chip.click()
        app.panel.get_by_label("Hits per packet").fill("2")
        app.page.keyboard.press("Enter")
        expect(limit).to_have_value("2")
        other.button("Overridden in this conversation. Go back to: 6").click()
        expect(app.panel.get_by_label("Hits per packet")).to_have_value("")
        expect(app.panel.get_by_text("Overridden")).to_have_count(0)
    app.dsh.memlab("project", "unset", "limit")


def test_the_form_shows_what_is_in_force_and_saves_only_what_was_changed(app):
    page = app.page

    app.dsh.configure('limit = 7\nmode = "step"')
    app.open_form()
    expect(page.get_by_label("Hits per packet")).to_have_attribute("placeholder", "7")
    expect(page.get_by_role("tab", name="By step")).to_have_attribute("aria-selected", "true")
    page.get_by_label("Hits per packet").fill("0x10")
    expect(app.button("Save")).to_be_disabled()
    page.get_by_label("Hits per packet").fill("4")
    page.get_by_role("switch", name="Automatic recall").press("Space")
    app.save_form()
    app.new_conversation()
    request = app.say("Hello.")
    assert [app.in_force(request, key) for key in ("limit", "inject", "mode", "enabled")] == [
        (4, "dsh settings form"),
        (False, "dsh settings form"),
        ("step", "config.toml"),
        (True, "default"),
    ]

    app.dsh.configure("enabled = 'maybe'")
    app.open_form()
    expect(page.get_by_role("alert").first).to_contain_text("enabled must be true or false")
    app.dsh.configure()
    for _ in range(2):
        app.button("Reset to default").first.click()
    app.save_form()
    app.new_conversation()
    request = app.say("Hello.")
    assert [app.in_force(request, key) for key in ("limit", "inject")] == [(None, "default"), (True, "default")]


def test_the_chip_follows_the_language_and_the_theme(app):
    def brightness(page):
        colour = page.locator(".memlab-panel").evaluate("panel => getComputedStyle(panel).color")
        return sum(map(float, re.findall(r"[\d.]+", colour)[:3])) / 3

    app.chip.click()
    assert brightness(app.page) < 80
    with open_page(app.chromium, app.url, locale="zh-CN", color_scheme="dark") as page:
        page.get_by_role("button", name="记忆", exact=True).click()
        panel = page.get_by_role("dialog", name="本会话的记忆")
        panel.get_by_role("tab", name="仅回注").click()
        expect(panel.get_by_role("button", name="切换")).to_be_visible()
        assert not re.search("[a-z]", panel.inner_text())
        assert brightness(page) > 180
        page.keyboard.press("Escape")
        page.locator("[contenteditable=true]").last.click()
        page.keyboard.insert_text("/memory")
        expect(page.get_by_text("查看并管理本会话的记忆")).to_be_visible()
        page.keyboard.insert_text("-lab statsu")
        page.keyboard.press("Enter")
        expect(page.locator(".memlab-answer pre").last).to_have_text(re.compile("[\u4e00-\u9fff].*unknown_command"))

        app.dsh.configure('language = "en"')  # the setting comes before the host
        expect(page.locator(".memlab-chip")).to_have_text("Memory")
        app.dsh.configure()


def test_the_chip_says_so_when_it_gets_no_answer(app):
    app.page.route("**/api/memlab", lambda route: route.abort())
    try:
        app.chip.click()
        expect(app.chip).to_have_text("Memory unavailable")
        expect(app.panel.get_by_role("switch")).to_have_count(0)
    finally:
        app.page.unroute("**/api/memlab")
    app.chip.click()
    expect(app.chip).to_have_text("Memory")
