"""Finds English for people that never reaches `tr`: in the source, in the templates, and in what commands print."""

import ast
import json
import re
from pathlib import Path

import pytest
from jinja2 import nodes
from rigs.events import assistant, tool, user

from memlab import SETTINGS, Usage, i18n
from memlab.commands import table
from memlab.console.render import templates

ROOT = Path(__file__).parent.parent
MARKERS = {"tr": 1, "translatable": 1, "Deferred": 1, "trn": 2}  # and how many of the arguments are messages
# The calls that show text to a person, each with the positions of that text.
OUTLETS = {
    **dict.fromkeys(["CommandResult", "say", "echo", "confirm", "prompt", "notify", "progress_bar"], (0,)),
    **dict.fromkeys(["ClickException", "UsageError", "BadParameter"], (0,)),
    **dict.fromkeys(["MemlabError", "Section"], (1,)),
    "Check": (1,),
}
# These errors, and all that these functions say, are read by a programmer or by the model.
NOT_FOR_USERS = {"bad_argument", "bad_event", "unbound", "unknown_tool", "too_many"}
FUNCTIONS_FOR_OTHERS = re.compile(r"(^|_)tool$|for_model|^(bind|__post_init__|_listed)$")
FILES_FOR_OTHERS = {"memlab/finding/tools.py", "memlab/cli/demo.py"}  # the model's tools, and a made-up conversation
TWO_WORDS = re.compile(r"\b[A-Za-z]{2,},? [a-z]{2,}\b")
SENTENCE = re.compile(r"^\s*[A-Z][a-z]+(,? [a-z]+){2}|[a-z]{2} [a-z]+[.?!]$")


def name_of(call):
    return getattr(call.func, "id", None) or getattr(call.func, "attr", None)


def literals(node):
    """Yield the strings that may be shown as they are: not messages, nor what is only compared or looked up."""
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node
    elif isinstance(node, ast.Compare) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        children = []
    elif isinstance(node, ast.Subscript):
        children = [node.value]
    elif isinstance(node, ast.Call) and name_of(node) in MARKERS:
        children = [*node.args[MARKERS[name_of(node)] :], *node.keywords]
    elif isinstance(node, ast.Call) and (is_for_others(node) or name_of(node) in ("startswith", "endswith", "get")):
        children = []
    for child in children:
        yield from literals(child)


def is_for_others(call):
    if name_of(call) == "MemlabError":
        return getattr(call.args[0], "value", None) in NOT_FOR_USERS
    return name_of(call) in ("Event", "TypeError", "ValueError", "option", "Tool")  # an option's help is extracted


def prose(literal):
    return re.sub(r"`[^`]*(`|$)|\bmemlab [a-z -]+$", "", literal.value)  # without commands


def bypasses(source):
    """List the lines with words that go straight to an outlet, or with a sentence among translated ones."""
    found = set()

    def visit(node):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            if FUNCTIONS_FOR_OTHERS.search(node.name):
                return
            if any(isinstance(call, ast.Call) and name_of(call) in MARKERS | OUTLETS for call in ast.walk(node)):
                found.update(one.lineno for one in literals(node) if SENTENCE.search(prose(one)))
        if isinstance(node, ast.Call) and not is_for_others(node):
            for text in (node.args[at] for at in OUTLETS.get(name_of(node), ()) if at < len(node.args)):
                found.update(one.lineno for one in literals(text) if TWO_WORDS.search(prose(one)))
        for child in ast.iter_child_nodes(node):
            visit(child)

    visit(ast.parse(source))
    return sorted(found)


def test_no_source_file_hands_a_person_untranslated_words():
    paths = [path for package in ("memlab", "host_adapters") for path in (ROOT / package).rglob("*.py")]
    sources = {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in paths}
    found = [f"{name}:{line}" for name in sorted(sources.keys() - FILES_FOR_OTHERS) for line in bypasses(sources[name])]
    assert not found, "Put these through tr():\n" + "\n".join(found)


@pytest.mark.parametrize(
    ("body", "is_found"),
    [
        ('raise MemlabError("usage", f"{name} is missing")', True),
        ('return CommandResult(tr("Saved.") + " and more")', True),
        ('lines = ["Nothing was found."]; return CommandResult(lines[0])', True),
        ('return CommandResult(tr("Saved {what}.", what="two notes"))', True),
        ('return CommandResult(tr("Nothing was found."), {"state": "not storing"})', False),
        ('raise MemlabError("bad_event", "An id must be text.")', False),
    ],
)
def test_a_bypass_is_found_out(body, is_found):
    assert bool(bypasses(f"def command():\n    {body}")) == is_found


def test_no_template_has_words_of_its_own():
    found = []
    for path in (ROOT / "memlab/console/templates").rglob("*.html"):
        parsed = templates.parse(path.read_text("utf-8"))
        markup = "\0".join(data.data for data in parsed.find_all(nodes.TemplateData))
        labels = re.findall(r'\b(?:title|alt|placeholder|aria-label)="([^"]*)"', markup)
        text = re.sub(r"<(code|kbd|pre)\b.*?</\1>|<[^>]*>", "\0", markup, flags=re.DOTALL)
        found += [f"{path.name}: {part!r}" for part in [*labels, *text.split("\0")] if TWO_WORDS.search(part)]
    assert not [line for line in found if "=" not in line]  # a macro may hold attributes alone


@pytest.mark.parametrize("name", ["client.text.js", "text.js"])
def test_dshs_own_words_are_all_in_both_languages(name):
    english, chinese = (ROOT / "hooks/dsh" / name).read_text("utf-8").split(" en: {")[1].split(" zh: {")
    entries = [dict(re.findall(r"^ +'?([\w.-]+)'?: '(.*)',$", part, re.MULTILINE)) for part in (english, chinese)]
    assert entries[0] and entries[0].keys() == entries[1].keys()
    for key, text in entries[1].items():
        assert re.search("[\u4e00-\u9fff]", text), key
        assert set(re.findall(r"{\w+}", text)) == set(re.findall(r"{\w+}", entries[0][key])), key


class Blanking:
    """A catalog that leaves nothing of a message but its placeholders."""

    def __init__(self):
        self._catalog = {}

    def gettext(self, message):
        return " ".join(["文", *re.findall(r"{[^{}]+}", message)])

    def ngettext(self, singular, plural, n):
        return self.gettext(plural)


@pytest.mark.slow
def test_every_word_that_a_command_prints_is_translated_or_is_one_that_the_user_types(lab, tmp_path, monkeypatch):
    session = lab.session("一", tmp_path)
    lab.session("二", tmp_path).ingest([user("u", "缓存过期时间是多少")])
    results = [event for number in range(6) for event in tool(f"t{number}", "编译完成\n" * 300, "编译")]
    session.ingest([user("u", "缓存过期时间改成九十秒"), *results, assistant("a", "改好了")])
    for line in ("share on", "remember 渡轮九点出发", "rule 总是简短回答", "pin a", "now"):
        assert session.command(line).ok
    session.pre_step([user("u2", "好")])
    session.compacted(["u"])
    session.pre_step([user("u3", "缓存过期时间是多少？")], usage=Usage(1, 2, 3, 4, 5, 6))

    commands = table.commands(lab.home)
    typed = [command.usage for command in commands.values()] + [*SETTINGS, "Bash command control.json config.toml"]
    typed += [json.dumps(list(setting.choices or ())[:5]) for setting in SETTINGS.values()]
    typed += ["on off memlab workspace kB MB"]
    allowed = set(re.findall("[A-Za-z]+", " ".join(typed)))
    lines = [name for name, command in commands.items() if not command.confirm and name not in ("off", "project off")]
    lines += ["help all", "recall 缓存", "read t0", "set limit 99", "set limt 3", "about 缓存", "forget preview 缓存"]
    monkeypatch.setattr(i18n, "_load", lambda code: Blanking())
    monkeypatch.setattr(i18n, "_recognizable", lambda code: [])
    found = {}
    for line in sorted(lines, key=lambda line: line.startswith(("t2", "sync", "share", "project", "reset"))):
        if line.startswith("t2 on"):  # it would fetch a model
            continue
        with i18n.language("zh"):
            text = session.command(line).text
        without_names = re.sub(r"`[^`]*`|'[^']*'|\S*[/\\\d]\S*", "", text)  # commands, quotes, paths and ids
        words = set(re.findall("[A-Za-z]{2,}", without_names)) - allowed
        if words:
            found[line] = sorted(words)
    assert not found
