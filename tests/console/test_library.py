"""The console finds a book's passage, opens it and saves it as a note."""

from playwright.sync_api import expect
from rigs.documents import GUIDE, write


def test_a_passage_is_found_opened_and_saved(visit, ferry, tmp_path):
    assert ferry.command(f"library add --global {write(tmp_path / 'guide.md', GUIDE)}").ok
    page = visit()
    page.get_by_role("searchbox").fill("gate Kest")
    group = page.locator(".group")
    expect(group).to_contain_text("Library")
    expect(group).to_contain_text("guide.md › Harbour handbook › Vehicles")
    group.locator("a.passage").click()
    expect(page.locator("#record")).to_contain_text("Motorcycles board first")
    page.get_by_role("button", name="Save as a note").click()
    expect(page.get_by_text("Saved the note")).to_be_visible()
    expect(visit("notes").locator("main")).to_contain_text("(source: guide.md")
