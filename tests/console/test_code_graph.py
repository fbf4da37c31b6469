"""The page of a symbol draws its users, in Chromium."""

from playwright.sync_api import expect
from rigs.code import SHOP, Agent, write


def test_a_symbol_has_its_signature_and_a_drawing_of_its_users(visit, lab, tmp_path):
    shop = tmp_path / "shop"
    write(shop, {**SHOP, "loose.py": "def f(a):\n    a.due()\n"})
    agent = Agent(lab.session("one", shop), shop)
    assert agent.session.command(f"library add {shop}").ok
    agent.prompt()
    agent.change_total()
    page = visit("about")
    page.get_by_role("searchbox").fill("Cart.due")
    expect(page.locator(".definitions code")).to_have_text("def due(self)")
    expect(page.locator(".users .side li")).to_have_text(
        ["shop/bill.py:6 sure: by import or type", "loose.py:2 unsure: same name only"]
    )
    expect(page.locator(".users .lines path")).to_have_count(2)
    page = visit("packets?c=one")
    expect(page.locator(".turn").first).to_contain_text("After an edit")
    expect(page.locator(".turn").first).to_contain_text("The signature of `total` in shop/prices.py changed.")
