import re

from playwright.sync_api import expect
from rigs.events import user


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
