"""The catalog must be in step with the source, or a message would appear in English without anybody noticing."""

import os
import re
import runpy
import subprocess
import sys
from gettext import GNUTranslations
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace

import pytest
from babel.messages.catalog import Catalog

from memlab.i18n import CATALOGS, in_english, language, tr, trn

script = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "scripts/update_catalogs.py")))


def test_every_message_is_translated_and_every_translation_is_used():
    problems = script.problems(script.read(CATALOGS / "zh.po"), list(script.calls()))
    assert not problems, "Run scripts/update_catalogs.py and translate what it lists:\n" + "\n".join(problems)


def test_the_compiled_catalog_is_that_of_the_translations():
    def entries(compiled):
        return {**vars(GNUTranslations(BytesIO(compiled)))["_catalog"], "": "the header names Babel's version"}

    fresh = script.compiled(script.read(CATALOGS / "zh.po"))
    assert entries((CATALOGS / "zh.mo").read_bytes()) == entries(fresh), "Run scripts/update_catalogs.py"


@pytest.mark.parametrize(
    ("source", "translation", "problem"),
    [
        ('tr("Stored {name}.", name=name)', "已保存 {name}。", "not in the catalog"),
        ("""f"{tr('Stored.')}!" """, "已保存 {name}。", "not in the catalog"),
        ('trn("Saved {name}.", "Saved {name}.", 2, name=name)', "已保存 {name}。", "not in the catalog"),
        ("pass", "已保存 {name}。", "no longer in the source"),
        ('tr("Saved {name}.", name=name)', "", "not translated"),
        ('tr("Saved {name}.", name=name)', "已保存 {title}。", "other placeholders"),
        ('tr("Saved {name}.", title=name)', "已保存 {name}。", "no value for {name}"),
    ],
)
def test_a_catalog_that_is_out_of_step_is_found_out(source, translation, problem):
    catalog = Catalog(locale="zh")
    catalog.add("Saved {name}.", translation)
    assert problem in script.problems(catalog, list(script.python_calls(source, "example.py")))[0]


def test_a_message_that_is_put_together_first_is_refused():
    with pytest.raises(ValueError, match="literal"):
        list(script.python_calls('tr(f"Saved {name}.")', "example.py"))


def test_a_translated_text_can_be_had_in_english_again():
    def text():
        return f"{tr('Forget {records}?', records=trn('{n} record', '{n} records', 1200))} {tr('A plugin says {0}')}"

    with language("zh-CN"):
        assert text() == "遗忘 1,200 条记录？ A plugin says {0}"
        assert in_english(text()) == "Forget 1,200 records? A plugin says {0}"


@pytest.mark.parametrize("line", ["--help", "import", "console --port x", "doctor --frobnicate", "install --help"])
def test_the_terminal_follows_the_locale_in_clicks_own_help_and_errors(line):
    command = [sys.executable, "-m", "memlab", *line.split()]
    done = subprocess.run(command, env=os.environ | {"LANG": "zh_CN.UTF-8"}, capture_output=True, encoding="utf-8")
    printed = done.stdout + done.stderr
    assert "memlab" in printed
    assert not re.search(r"Usage|Options|Commands|Show |Try|Error|Missing|Invalid|No such| the ", printed)
