"""The console shows the persona and the model's proposals, and takes them back."""

from playwright.sync_api import expect


def test_proposals_are_accepted_in_the_inbox_and_undone_among_the_notes(visit, ferry):
    ferry.command("config set persona on")
    for kind, text in (("persona", "Likes <b>short</b> answers."), ("setting", "limit 5"), ("rule", "Lint first.")):
        assert ferry.tool("memory_note", {"text": text, "kind": kind, "reason": "They <i>said</i> so."}).ok
    page = visit("inbox?c=ferry")
    cards = page.locator(".waiting")
    setting = cards.filter(has_text="The model proposes to change a setting")
    expect(setting).to_contain_text("The model's reason: They <i>said</i> so.")
    expect(setting).to_contain_text("In force here: limit unset")
    setting.get_by_role("button", name="Accept").click()
    expect(cards).to_have_count(1)
    assert ferry.settings.limit == 5
    cards.filter(has_text="The model proposes a rule").get_by_role("button", name="Accept").click()
    expect(page.get_by_role("dialog")).to_contain_text("By the model")
    page.get_by_role("button", name="Confirm").click()
    expect(cards).to_have_count(0)

    page = visit("notes?c=ferry")
    expect(page.locator("#persona summary")).to_contain_text("Likes <b>short</b> answers.")
    for section in (page.locator("#changes"), page.locator("#persona")):
        section.locator("summary").click()
        section.get_by_role("button", name="Undo").click()
        expect(section.locator("summary")).to_contain_text("retired")
    assert ferry.settings.limit is None
    assert [hit.text for hit in ferry.recall("hello").preface] == ["Lint first."]
