"""Dialogs, toasts and switches speak of the thing itself, and tell the truth about it."""

from pathlib import Path

import pytest
from playwright.sync_api import expect
from rigs.events import user

from memlab import Lab, hookimpl
from memlab.console import turns


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def test_a_dialog_quotes_the_rule_and_a_toast_names_no_command(visit, ferry):
    id = ferry.command("rule Answer in British English.").data["id"]
    page = visit("notes?c=ferry")
    page.locator("summary").click()
    press(page, "Delete")
    expect(page.locator("#dialog blockquote")).to_have_text("Answer in British English.")
    assert id not in page.locator("#dialog").inner_text()
    press(page, "Confirm")
    expect(page.locator("#toast")).to_contain_text("The rule is deleted.")

    page.get_by_role("link", name="Forget").click()
    page.get_by_label("Words or ids").fill("story-2 story-6")
    press(page, "Preview")
    press(page, "Forget")
    expect(page.locator("#toast")).to_contain_text("2 records forgotten.")
    expect(page.locator("#toast")).not_to_contain_text("forget undo")
    hidden = page.locator("main .setting")
    expect(hidden).to_contain_text(["pytest tests/test_timetable.py", "./deploy.sh staging"])
    assert "TLS-4471" not in page.content()
    hidden.last.get_by_role("link", name="Show text").click()
    expect(page.locator("#drawer")).to_contain_text("TLS-4471")
    assert not ferry.command("read story-2").ok


def test_an_override_is_marked_and_gives_way_to_the_inherited_value(visit, ferry):
    for line in ("config set limit 9", "project set limit 7", "set limit 3"):
        assert ferry.command(line).ok
    page = visit("controls?c=ferry")
    row, box = page.locator(".setting", has_text="Hits per packet"), page.get_by_role("spinbutton")
    expect(row).to_contain_text("Set here, otherwise: 7")
    expect(box).to_have_attribute("placeholder", "7")
    box.fill("")
    press(page, "Save")
    expect(row).to_contain_text("From the project")
    assert ferry.settings.limit == 7
    page.get_by_role("link", name="Settings").click()
    page.locator("#project .setting", has_text="otherwise: 9").get_by_role("button", name="Reset").click()
    expect(page.locator("#project")).to_contain_text("From the global settings")
    assert ferry.settings.limit == 9


def test_an_export_is_downloaded_and_leaves_no_copy(visit, ferry, lab, home):
    page = visit("controls?c=ferry")
    with page.expect_download() as started:
        page.get_by_role("link", name="JSON Lines").click()
    assert started.value.suggested_filename == "ferry.jsonl"
    assert not list(home.rglob("exports"))
    assert Path(started.value.path()).read_bytes() == Path(ferry.command("export jsonl").data["path"]).read_bytes()
    ferry.command("project off")
    page.get_by_role("link", name="Markdown").click()
    expect(page.locator(".empty")).to_contain_text("Memory is off for this whole project")


def test_a_tried_prompt_is_held_back_as_a_real_one_would_be(visit, ferry):
    ferry.command("planfirst on")
    page = visit("packets?c=ferry")
    page.get_by_label("Try a prompt").fill("What was the error when the deploy failed?")
    expect(page.locator(".empty")).to_contain_text("until you approve the plan")
    ferry.command("planfirst approve")
    expect(page.locator(".sent")).to_contain_text("TLS-4471")


@pytest.mark.faults("internal_error")
def test_a_tried_prompt_names_its_own_failures_only(home):
    class Retriever:
        @hookimpl
        def memlab_retrieve(self, conversation, query):
            conversation.faults.record("elsewhere", ValueError("another thread's"))
            if "gangway" in query.text:
                raise ValueError("no vectors")

    with Lab(home, plugins=[Retriever()]) as lab:
        session = lab.session("one")
        session.ingest([user("u", "The pier opens at 0640.")])
        session.compacted()
        assert turns.trial(session.conversation, "What about the mooring lines?").failures == []
        (failure,) = turns.trial(session.conversation, "What about the gangway?").failures
    assert "no vectors" in failure.message
