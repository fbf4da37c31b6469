import re
import runpy
from pathlib import Path

import pytest

from memlab import hookspecs

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def test_the_reference_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]():
        assert path.read_text(encoding="utf-8") == text, "run: python docs/generate.py"


def test_every_hook_is_documented():
    page = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
    assert [name for name in vars(hookspecs) if name.startswith("memlab_") and f"`{name}(" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
