"""A click in the inbox acts on its own card, once."""

from playwright.sync_api import expect
from rigs.machines import Machine, Team


def texts(session):
    return {note["text"] for note in session.command("notes").data["notes"] if note["state"] != "retired"}


def test_dismiss_erases_a_proposal_that_is_also_in_a_conflict(visit, ferry):
    ferry.command("remember Staging runs on port 8443.")
    ferry.tool("memory_note", {"text": "Staging runs on port 9443."})
    page = visit("inbox?c=ferry")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_role("heading", name="The inbox is empty")).to_be_visible()
    assert texts(ferry) == {"Staging runs on port 8443."}


def test_each_button_of_a_conflict_reaches_that_pair_only(visit, ferry):
    for port in (7443, 8443, 9443):
        ferry.command(f"remember Staging runs on port {port}.")
    page = visit("inbox?c=ferry")
    cards = page.locator(".waiting")
    cards.filter(has_text="7443").filter(has_text="9443").get_by_role("button", name="Keep both").click()
    expect(cards).to_have_count(2)
    older = cards.filter(has_text="9443").locator(".setting", has_text="8443")
    older.get_by_role("button", name="This one holds").click()
    expect(cards).to_have_count(1)
    assert texts(ferry) == {"Staging runs on port 7443.", "Staging runs on port 8443."}


def test_a_double_click_acts_on_one_card(visit, ferry):
    for text in ("The mailer needs a certificate.", "Releases are cut on Fridays.", "The logo is teal."):
        ferry.tool("memory_note", {"text": text})
    page = visit("inbox?c=ferry")
    cards, sent = page.locator(".waiting"), []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.post_data))
    cards.first.get_by_role("button", name="Dismiss").click()
    expect(cards).to_have_count(2)  # the next card's button is under the pointer now
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    cards.last.get_by_role("button", name="Accept").click()
    expect(cards).to_have_count(1)
    assert len(sent) == 2 and len(texts(ferry)) == 2


def test_another_persons_rule_is_shown_with_its_sender_and_asks_first(visit, lab, tmp_path):
    team = Team(tmp_path)
    ours = Machine(tmp_path, "desk", "ada")
    ours.lab = lab
    team.key_files["ada"] = tmp_path / "ada.key"
    team.machines.append(ours.join(team.url, team.key_files["ada"]))
    theirs = team.add("tower", "bob")
    ours.say("own", "Hello.")
    theirs.run("rule Deploy on Fridays only.")
    team.sync()
    theirs.lab.close()
    page = visit("inbox?c=own")
    expect(page.locator(".waiting")).to_contain_text("From tower (bob)")
    page.get_by_role("button", name="Accept").click()
    expect(page.locator("#dialog blockquote")).to_have_text("Deploy on Fridays only.")
    assert ours.rules() == {}
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_role("heading", name="The inbox is empty")).to_be_visible()
    assert list(ours.rules()) == ["Deploy on Fridays only."]
