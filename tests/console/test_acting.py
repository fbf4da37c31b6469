"""The console's buttons, in Chromium. What they did is read back through another Lab."""

from playwright.sync_api import expect
from rigs.events import assistant, files_holding, log, tool, user


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def test_switches_change_this_conversation_only(visit, ferry, lab):
    page = visit("controls?c=ferry")
    page.get_by_role("switch", name="Automatic recall").click()
    expect(page.get_by_role("switch", name="Automatic recall")).not_to_be_checked()
    page.get_by_role("spinbutton", name="Hits per packet").fill("5")
    press(page, "Save")
    expect(page.locator("#toast")).to_have_text("Hits per packet is now: 5")
    press(page, "By step")
    expect(page.get_by_role("button", name="By step", pressed=True)).to_be_visible()
    page.get_by_role("switch", name="Plan first").click()
    press(page, "Approve plan")
    expect(page.locator("#toast")).to_contain_text("Approved")
    settings = ferry.settings
    assert (settings.inject, settings.limit, settings.mode, settings.planfirst) == (False, 5, "step", True)
    assert lab.session("other").settings.inject

    page.locator(".setting", has_text="Hits per packet").get_by_role("button", name="Reset").click()
    expect(page.get_by_role("spinbutton", name="Hits per packet")).to_have_value("")
    page.get_by_role("switch", name="Private").click()
    expect(page.get_by_role("switch", name="Private")).to_be_checked()
    assert ferry.settings.private


def test_archive_now_and_restore(visit, session):
    results = [event for number in range(6) for event in tool(f"t{number}", log(f"t{number}"))]
    session.pre_step([user("u1", "go"), *results, assistant("a", "done"), user("u2", "and now?")])
    page = visit("controls?c=one")
    press(page, "Archive now")
    expect(page.locator("#receipts")).to_contain_text("will become receipts at the next step")
    expect(page.get_by_role("button", name="Cancel archiving")).to_be_visible()
    archived = list(session.pre_step().replacements)
    assert "t0" in archived
    press(page, "Restore all")
    expect(page.get_by_role("button", name="Cancel restore")).to_be_visible()
    assert session.pre_step().restored == archived


def test_any_command_can_be_run_and_a_refusal_keeps_what_was_typed(visit, ferry):
    page = visit("controls?c=ferry")
    box = page.get_by_role("textbox", name="Run a command")
    box.fill("set limit 99")
    box.press("Enter")
    expect(page.locator("#toast.failed")).to_contain_text("from 1 to 20")
    expect(box).to_have_value("set limit 99")
    box.fill("status")
    box.press("Enter")
    expect(page.locator("#dialog")).to_contain_text("Records: 8")


def test_forget_previews_hides_undoes_and_erases(visit, ferry, home):
    page = visit("forget?c=ferry")
    page.get_by_label("Words or ids").fill("tls-4471")
    press(page, "Preview")
    expect(page.locator("#dialog mark")).to_have_text(["TLS-4471"])
    press(page, "Cancel")
    assert ferry.command("read story-2").ok
    for afterwards in ("Bring back", "Erase…"):
        page.get_by_label("Words or ids").fill("tls-4471")
        press(page, "Preview")
        press(page, "Forget")
        expect(page.get_by_role("button", name=afterwards)).to_be_visible()
        assert not ferry.command("read story-2").ok
        press(page, afterwards)
        if afterwards == "Bring back":
            expect(page.get_by_text("Nothing is forgotten here")).to_be_visible()
            assert ferry.command("read story-2").ok
    expect(page.locator("#dialog")).to_contain_text("cannot be undone")
    assert files_holding(home, "TLS-4471")
    press(page, "Confirm")
    expect(page.get_by_text("Erased", exact=True)).to_be_visible()
    assert files_holding(home, "TLS-4471") == []


def test_forget_refuses_a_preview_that_the_dialog_did_not_show(visit, ferry):
    page = visit("forget?c=ferry")
    page.get_by_label("Words or ids").fill("tls-4471")
    press(page, "Preview")
    expect(page.locator("#dialog mark")).to_be_visible()
    assert ferry.command("forget preview ferry").data["records"]
    press(page, "Forget")
    expect(page.locator("#toast")).to_contain_text("nothing was forgotten")
    assert ferry.command("forget status").data["records"] == []


def test_a_keyboard_alone_searches_opens_pins_and_forgets(visit, ferry):
    page = visit("timeline?c=ferry")
    keys, row = page.keyboard, page.locator("#results .row").first
    keys.press("Tab")
    expect(page.get_by_role("link", name="Skip to content")).to_be_focused()
    keys.press("/")
    keys.type("harbour")
    expect(row.locator("mark")).to_have_text("harbour")
    keys.press("ArrowDown")
    keys.press("Enter")
    expect(page.get_by_role("button", name="Close")).to_be_focused()
    keys.press("Tab")
    keys.press("Space")
    expect(page.get_by_role("button", name="Unpin")).to_be_focused()
    assert [pin["event_id"] for pin in ferry.command("pins").data["pins"]] == ["story-7"]
    keys.press("Escape")
    expect(row).to_be_focused()
    expect(row).to_contain_text("Pinned")
    expect(page.get_by_role("searchbox")).to_have_value("harbour")

    keys.press("Enter")
    expect(page.get_by_role("button", name="Close")).to_be_focused()
    for key in ("Tab", "Tab", "Tab", "Enter"):
        keys.press(key)
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()
    keys.press("Tab")
    keys.press("Enter")
    expect(page.locator("#toast")).to_contain_text("1 record forgotten")
    expect(page.locator("#drawer")).to_be_hidden()
    expect(page.get_by_text("time zone")).to_have_count(0)


def test_notes_and_rules_have_revisions_and_sources(visit, ferry):
    page = visit("notes?c=ferry")
    page.get_by_label("A fact, decision or lesson").fill("The cache lasts 90 seconds.")
    press(page, "Save note")
    page.locator("summary", has_text="90 seconds").click()
    page.get_by_label("New words").fill("Clear the cache with ferry purge --changed")
    page.get_by_label("Why it is revised").select_option(label="I misspoke")
    press(page, "Save revision")
    expect(page.locator(".revisions .words")).to_have_text(
        ["Clear the cache with ferry purge --changed", "The cache lasts 90 seconds."]
    )
    expect(page.locator(".revisions .tag").first).to_have_text("misspoke")
    press(page, "Go back to this")
    expect(page.locator("summary .words")).to_have_text("The cache lasts 90 seconds.")

    page.get_by_label("A standing instruction").fill("Never run git config --global")
    press(page, "Add rule")
    expect(page.locator("#dialog")).to_contain_text("as if you had said it")
    assert ferry.command("rules").data["rules"] == []
    press(page, "Confirm")
    expect(page.locator("summary", has_text="Never run")).to_be_visible()
    (rule,) = ferry.command("rules").data["rules"]
    assert (rule["text"], rule["scope"]) == ("Never run git config --global", "project")


def test_the_inbox_settles_proposals_and_conflicts(visit, ferry):
    ferry.tool("memory_note", {"text": "The deploy script needs a fresh certificate."})
    ferry.command("remember Staging runs on port 8443.")
    ferry.command("remember Staging runs on port 9443.")
    page = visit("inbox?c=ferry")
    press(page, "Accept")
    expect(page.locator(".waiting")).to_have_count(1)
    page.locator(".setting", has_text="9443").get_by_role("button", name="This one holds").click()
    expect(page.get_by_role("heading", name="The inbox is empty")).to_be_visible()
    assert {note["text"] for note in ferry.command("notes").data["notes"] if note["state"] == "active"} == {
        "The deploy script needs a fresh certificate.",
        "Staging runs on port 9443.",
    }


def test_settings_reach_the_file_and_sharing_asks_first(visit, ferry, lab):
    page = visit("settings?c=ferry")
    everywhere, project = page.locator("section").all()
    everywhere.get_by_role("switch", name="Tools for the model").click()
    expect(everywhere.get_by_role("switch", name="Tools for the model")).not_to_be_checked()
    assert lab.tools() == []
    for answer in ("Cancel", "Confirm"):
        assert not ferry.settings.share
        project.get_by_role("switch", name="Share within the project").click()
        press(page, answer)
    expect(project.get_by_role("switch", name="Share within the project")).to_be_checked()
    assert (ferry.settings.share, lab.home.settings.share) == (True, False)


def test_the_page_says_so_when_the_console_cannot_be_reached(visit, ferry):
    page = visit("controls?c=ferry")
    page.context.set_offline(True)
    page.get_by_role("switch", name="Automatic recall").click()
    expect(page.locator("#toast.failed")).to_contain_text("has ended")
    expect(page.get_by_role("switch", name="Automatic recall")).to_be_checked()
    expect(page.get_by_role("alert")).to_contain_text("has ended")


def test_a_source_or_a_shared_hit_opens_the_other_conversations_record(visit, ferry, lab, tmp_path):
    other = lab.session("other", tmp_path / "timetable")
    other.ingest([user("said", "The quay lights stay on until midnight.")])
    other.command("remember The quay lights stay on until midnight.")
    page = visit("notes?c=ferry")
    page.locator("summary").click()
    page.get_by_role("link", name="record").first.click()
    press(page, "Pin")
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    assert [len(one.command("pins").data["pins"]) for one in (other, ferry)] == [1, 0]

    ferry.command("share on")
    page = visit("timeline?c=other")
    page.get_by_role("searchbox").fill("certificate")
    page.locator(".row", has_text="from dsh").first.click()
    expect(page.locator("#drawer .full")).to_contain_text("TLS-4471")
    expect(page.get_by_role("button", name="Forget…")).to_have_count(0)
    page.get_by_role("link", name="Show in timeline").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Deploy the ferry")
    expect(page.locator(".row[aria-current]")).to_contain_text("Bash error")


def test_list_settings_are_shown_and_no_click_can_drop_them(visit, home):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text('never_store = ["*.pem", "vault/"]\nredact_patterns = ["FRY-[0-9]{8}"]\n')
    page = visit("settings")
    expect(page.locator(".setting", has_text="never_store").locator("p code")).to_have_text(["*.pem", "vault/"])
    for key in ("never_store", "redact_patterns"):
        row = page.locator(".setting", has_text=key)
        expect(row).to_contain_text("Edited in config.toml")
        expect(row.locator("button, input")).to_have_count(0)
    page.get_by_role("switch", name="Plan first").first.click()
    expect(page.locator("#toast")).to_have_text("Plan first is now: On")
    assert '["FRY-[0-9]{8}"]' in (home / "config.toml").read_text()
