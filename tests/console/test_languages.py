import re
from pathlib import Path
from string import Formatter

from jinja2.ext import extract_from_ast
from playwright.sync_api import expect
from rigs.events import user

from memlab.console import render
from memlab.console.language import Language, chinese
from memlab.context.inject import OUTCOMES
from memlab.runtime.settings import SCHEMA

SOURCES = [path.read_text("utf-8") for path in Path(render.__file__).parent.glob("templates/**/*.html")]


def test_the_chinese_table_has_exactly_the_pages_words():
    used = {words[0] if isinstance(words, tuple) else words for source in SOURCES for words in _asked(source)}
    assert used == set(chinese("page"))
    for english, translated in chinese("page").items():
        assert _fields(english) == _fields(translated), english
    assert {noun for source in SOURCES for noun in re.findall(r"many\(.*?, '(\w+)'\)", source)} == set(chinese("nouns"))


def test_the_engines_fixed_sentences_are_known():
    for english in [*(setting.help for setting in SCHEMA.values()), *OUTCOMES.values()]:
        assert not re.search(r"\b[a-z]{2,} [a-z]{2,}\b", Language("zh").engine(english)), english


def test_a_sentence_that_is_not_known_stays_as_it_is():
    assert (
        Language("zh").engine("2 records back. A plugin says {0}. Fine") == "已找回 2 条记录。A plugin says {0}. Fine"
    )


def test_language_and_theme_follow_the_browser_until_they_are_chosen(visit, ferry):
    ferry.pre_step([user("ask", "时刻表的缓存是多久？")])
    page = visit("packets?c=ferry", locale="zh-CN", color_scheme="dark")
    expect(page.locator(".why").first).to_contain_text(re.compile("相关度 .*；包含 时刻表"))
    page.get_by_role("link", name="控制").click()
    page.get_by_role("switch", name="记忆", exact=True).click()
    expect(page.locator("#toast")).to_contain_text("本会话的记忆已关闭。从现在起的内容不会被保存")
    expect(page.locator("html")).to_have_css("background-color", "rgb(18, 19, 24)")

    page.get_by_label("主题").select_option("light")
    page.get_by_role("button", name="English").click()
    expect(page.get_by_role("heading", name="Switches")).to_be_visible()
    expect(page.locator("html")).to_have_css("background-color", "rgb(247, 247, 249)")


def _asked(source):
    return [words for _, _, words in extract_from_ast(render.templates.parse(source), ["_"])]


def _fields(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}
