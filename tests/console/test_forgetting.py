"""The Forget page, in Chromium."""

from playwright.sync_api import expect
from rigs.events import files_holding, texts, user

FACT = "The customer Ines Okonkwo pays by direct debit."


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def preview(page, words):
    page.get_by_label("Words or ids").fill(words)
    press(page, "Preview")
    return page.locator("#dialog")


def test_a_preview_shows_the_notes_that_go_and_stay_and_counts_other_conversations(visit, ferry, lab, tmp_path):
    stranger = lab.session("stranger", tmp_path / "other")
    stranger.ingest([user("e", FACT)])
    staying = stranger.command("remember Okonkwo is on leave").data["id"]
    ferry.tool("memory_note", {"text": "Okonkwo wants paper invoices"})
    page = visit("forget?c=ferry")
    dialog = preview(page, "okonkwo")
    for words in ("Forget 1 note?", "paper invoices", f"{staying} has these words too", "1 other conversation"):
        expect(dialog).to_contain_text(words)
    press(page, "Cancel")
    page.get_by_label("Search every conversation").check()
    expect(preview(page, "okonkwo")).to_contain_text("Forget 1 record and 2 notes?")
    press(page, "Forget")
    press(page, "Bring all back")
    expect(page.get_by_text("Nothing is forgotten here")).to_be_visible()
    assert texts(stranger) == [FACT]


def test_everything_is_searched_without_choosing_a_conversation(visit, lab, home, tmp_path):
    for id in ("one", "two"):
        lab.session(id, tmp_path / id).ingest([user("e", FACT)])
    lab.close()
    page = visit()
    page.get_by_role("link", name="Forget").click()
    expect(preview(page, "okonkwo").locator("mark")).to_have_text(["Okonkwo"] * 2)
    press(page, "Forget")
    press(page, "Erase all…")
    press(page, "Confirm")
    expect(page.locator("#toast")).to_contain_text("2 records erased for good")
    assert files_holding(home, "Okonkwo") == []


def test_erase_all_erases_only_what_the_page_showed(visit, ferry):
    ferry.command("forget preview story-2"), ferry.command("forget apply")
    page = visit("forget?c=ferry")
    page.route("**/changed?*", lambda route: route.fulfill(json=False))  # the click comes before the page has followed
    page.reload()
    ferry.command("forget preview story-7"), ferry.command("forget apply")
    press(page, "Erase all…")
    expect(page.locator("#dialog")).to_contain_text("Erase 1 record for good?")
    press(page, "Confirm")
    expect(page.get_by_text("Erased", exact=True)).to_be_attached()
    states = {one["event_id"]: one["forgotten"] for one in ferry.command("forget status").data["records"]}
    assert states == {"story-2": "purged", "story-7": "hidden"}
