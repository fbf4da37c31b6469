"""Nothing that is said while DSH's chip reads "Memory off", or while the plugin is disabled, is ever stored."""

import sys
from contextlib import contextmanager

import psutil
import pytest
from playwright.sync_api import expect
from rigs.browser import browser  # noqa: F401
from rigs.dsh_page import started
from rigs.terminal import wait_until

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="stops processes with POSIX signals")


@pytest.fixture
def app(browser, tmp_path_factory):  # noqa: F811
    """Each test has its own DSH, because they kill it, disable the plugin and change its settings."""
    with started(tmp_path_factory.mktemp("dsh"), browser) as app:
        yield app


def id_of(request):
    return request.headers["x-deepseek-harness-session-id"]


def click_enabled(app):
    app.chip.click()
    app.panel.get_by_role("switch", name="Enabled").click()
    app.page.keyboard.press("Escape")


def switch(app, word):
    click_enabled(app)
    expect(app.chip).to_have_text({"on": "Memory", "off": "Memory off"}[word])


def prompts(app, session):
    """The prompts that are stored once the server has caught up and DSH's logs have been imported too."""
    app.dsh.memlab("import", str(app.dsh.home / "sessions"))
    return [text for record, text in app.dsh.records(session) if record.kind == "user"]


@contextmanager
def stalled_server(app):
    (server,) = (child for child in psutil.Process(app.dsh.web_pid).children() if "memlab" in child.cmdline())
    server.suspend()
    try:
        yield server
    finally:
        if server.is_running():
            server.resume()


def test_a_second_tab_follows_the_first_and_stores_nothing_while_it_lags(app):
    session = id_of(app.say("Before."))
    switch(app, "off")
    with app.second_tab() as other:
        other.reopen(session)
        expect(other.chip).to_have_text("Memory off")
        switch(app, "on")
        app.say("On in both.")
        expect(other.chip).to_have_text("Memory")
        switch(app, "off")
        expect(other.chip).to_have_text("Memory off")

        # Memory is switched on from a terminal, and the tab has not heard of it yet.
        def repeat_the_last_answer(route):
            if route.request.post_data_json.get("action") == "poll":
                route.fetch()
            route.fulfill(json={"ok": True, "off": True})

        other.page.route("**/api/memlab", repeat_the_last_answer)
        app.dsh.memlab("on", "--session", session)
        other.say("The walrus is private.")
        expect(other.chip).to_have_text("Memory off")
        other.page.unroute_all(behavior="ignoreErrors")
    assert prompts(app, session) == ["Before.", "On in both."]


def test_a_mistake_in_config_toml_is_not_shown_as_off_and_the_user_can_still_switch_off(app):
    session = id_of(app.say("Before."))
    app.dsh.configure("enabled = [")
    expect(app.chip).to_have_text("Memory paused, will catch up")
    app.say("Held up.")
    app.dsh.configure()
    expect(app.chip).to_have_text("Memory")
    app.say("Corrected.")

    app.dsh.configure("enabled = [")
    expect(app.chip).to_have_text("Memory paused, will catch up")
    switch(app, "off")
    app.say("The walrus is private.")
    app.dsh.configure()
    switch(app, "on")
    app.say("After.")
    assert prompts(app, session) == ["Before.", "Held up.", "Corrected.", "After."]


def test_clicks_that_a_stalled_server_has_not_answered(app):
    (app.dsh.memlab_home / "config.toml").write_text("deadline_ms = 1000")
    session = id_of(app.say("Before."))
    with stalled_server(app):
        switch(app, "off")
        app.say("The walrus is private.")
    wait_until(lambda: "is off" in app.dsh.memlab("status", "--session", session))

    with stalled_server(app):
        click_enabled(app)
        app.say("The okapi is private.")
        expect(app.chip).to_have_text("Memory off")
    expect(app.chip).to_have_text("Memory")
    app.say("Between.")
    wait_until(lambda: "Between." in prompts(app, session))

    with stalled_server(app) as server:  # this click never reaches a server before DSH ends
        switch(app, "off")
        app.say("The narwhal is private.")
        psutil.Process(app.dsh.web_pid).kill()
        server.kill()
    assert prompts(app, session) == ["Before.", "Between."]
    app.start()
    app.reopen(session)
    expect(app.chip).to_have_text("Memory off")
    wait_until(lambda: "is off" in app.dsh.memlab("status", "--session", session))


def test_the_form_stops_a_conversation_that_was_switched_off_and_on(app):
    def set_form_switch():
        app.open_form()
        app.page.get_by_role("switch", name="Enabled").click()
        app.save_form()

    session = id_of(app.say("Before."))
    switch(app, "off")
    switch(app, "on")
    set_form_switch()
    app.reopen(session)
    expect(app.chip).to_have_text("Memory off")
    app.say("The walrus is private.")
    switch(app, "on")
    app.say("Let in afterwards.")

    set_form_switch()
    set_form_switch()  # a new `off`, which the earlier `on` does not override
    app.reopen(session)
    expect(app.chip).to_have_text("Memory off")
    app.say("The okapi is private.")
    set_form_switch()
    app.reopen(session)
    expect(app.chip).to_have_text("Memory")
    app.say("After.")
    assert prompts(app, session) == ["Before.", "Let in afterwards.", "After."]


def test_what_is_said_while_the_plugin_is_disabled_stays_out_of_branches_and_after_an_uninstall(app):
    def toggle_plugin(checked):
        app.open_plugin()
        toggle = app.page.get_by_role("switch").last
        toggle.click()
        expect(toggle).to_be_checked(checked=checked)
        app.reopen(session)
        expect(app.chip).to_have_count(int(checked))

    session = id_of(app.say("Before."))
    toggle_plugin(False)
    app.say("The walrus is private.")
    app.start()
    app.reopen(session)
    app.say("The okapi is private.")
    toggle_plugin(True)
    app.say("After.")
    assert prompts(app, session) == ["Before.", "After."]

    app.button("Branch into a new conversation").last.click()
    expect(app.page.get_by_role("treeitem", selected=True).filter(has_text="(1)")).to_be_visible()
    branch = id_of(app.say("In the branch."))
    assert branch != session
    assert prompts(app, branch) == ["Before.", "After.", "In the branch."]

    toggle_plugin(False)
    app.say("The narwhal is private.")
    toggle_plugin(True)
    app.stop()
    app.dsh.memlab("uninstall", "dsh")
    assert not list(app.dsh.home.glob("*memlab*"))
    assert prompts(app, session) == ["Before.", "After."]


def test_off_in_a_new_conversation_holds_through_a_change_of_workspace(app):
    (app.dsh.root / "elsewhere").mkdir()
    switch(app, "off")
    app.button("Choose workspace").click()
    app.page.get_by_role("menuitem", name="Add workspace").click()
    app.page.get_by_role("dialog").get_by_role("button", name="elsewhere", exact=True).click()
    app.button("Open").click()
    expect(app.button("Choose workspace")).to_contain_text("elsewhere")
    expect(app.chip).to_have_text("Memory off")
    session = id_of(app.say("The walrus is private."))
    assert "elsewhere" in str(app.dsh.log(session))
    assert prompts(app, session) == []
    app.new_conversation()  # which is on again
