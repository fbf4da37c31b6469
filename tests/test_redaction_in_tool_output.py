"""A secret that is masked in a plain file is masked however a tool shows that file."""

import json
import random
import re

import pytest
from redaction.kept import KEEPS
from redaction.made_up import KEY, written
from redaction.masked import LEAKS, VENDOR_KEYS

from memlab.redact import MASK, redact

CASES = [*LEAKS, *(f"⟦{key}⟧" for key in VENDOR_KEYS)]


def each_line(margin, first=1):
    return lambda text: "\n".join(margin.format(n) + line for n, line in enumerate(text.split("\n"), first))


def grep_with_context(text):
    first, *rest = text.split("\n")
    return "\n".join([f"deploy/app-2.yaml:7:{first}", *(f"deploy/app-2.yaml-{n}-{x}" for n, x in enumerate(rest, 8))])


def changed_line(text):
    """The last line changes, and the lines before it are context."""
    *context, last = text.split("\n")
    return "\n".join(
        ["--- a/f", "+++ b/f", "@@ -1,4 +1,4 @@", *(f" {line}" for line in context), f"-{last}", f"+{last}"]
    )


MARGINS = {
    "Claude Code's Read": each_line("{}\t"),
    "Claude Code's older Read": each_line("{:6}→", 98),
    "cat -n": each_line("{:6}\t"),
    "DSH's and OpenCode's read": lambda text: f"<content>\n{each_line('{}: ', 9)(text)}\n</content>",
    "OpenCode's older read": each_line("{:05}| "),
    "Gemini's grep": each_line("L{}: "),
    "OpenCode's grep": each_line("  Line {}: "),
    "grep -n": each_line("{}:"),
    "grep -r": each_line("./deploy/app.conf:"),
    "grep -rn": each_line("deploy/app.conf:{}:"),
    "grep -rn on Windows": each_line("C:\\deploy\\app.conf:{}:"),
    "grep -rn, no extension": each_line("Dockerfile:{}:"),
    "grep -rn, blanks in the path": each_line("My Project/app.conf:{}:"),
    "grep -rn -A": grep_with_context,
    "added lines": each_line("+"),
    "removed lines": lambda text: f"@@ -1,4 +0,0 @@\n{each_line('-')(text)}",
    "a changed line": changed_line,
}
ENVELOPES = {
    "JSON": lambda text: json.dumps({"path": "f", "output": text}),
    "indented JSON": lambda text: json.dumps([{"type": "text", "text": text}], indent=2, ensure_ascii=False),
    "JSON that was cut off": lambda text: "Result: " + json.dumps({"output": f"{text}\n\nmore"})[:-4],
}
WRAPPERS = MARGINS | ENVELOPES


def leaked(case, *wrappers):
    """Return the pieces of the case's secrets that survive, though they do not in the plain text."""
    text = written(case)
    shown, outside = text, re.sub("⟦.*?⟧", "", case, flags=re.DOTALL)
    for wrap in wrappers:
        shown, outside = wrap(shown), wrap(outside)
    pieces = re.findall(r"[A-Za-z0-9]{4,}", " ".join(re.findall("⟦(.*?)⟧", case, flags=re.DOTALL)))
    clean = redact(shown)
    return [piece for piece in pieces if clean.count(piece) > outside.count(piece)] or (MASK not in clean and [text])


@pytest.mark.parametrize("name", WRAPPERS)
def test_every_known_secret_is_masked_in_each_wrapper(name):
    assert [case for case in CASES if leaked(case, WRAPPERS[name])] == []


def test_wrappers_around_wrappers_hide_nothing():
    rng = random.Random(11)
    for case in CASES * 3:
        names = [rng.choice(list(MARGINS)), *rng.choices(list(ENVELOPES), k=rng.randint(1, 2))]
        if rng.random() < 0.3:  # a saved diff or search, read back with line numbers
            names = [rng.choice(["added lines", "a changed line", "grep -rn"]), "cat -n", *names[1:]]
        assert not leaked(case, *(WRAPPERS[name] for name in names)), (case, names)


@pytest.mark.parametrize("name", ["Claude Code's Read", "cat -n", "DSH's and OpenCode's read", "JSON"])
def test_a_margin_makes_no_secret_of_harmless_text(name):
    shown = [WRAPPERS[name](f"{text}\n") for text in KEEPS]
    assert [text for text in shown if redact(text) != text] == []


def test_line_numbers_stay():
    assert (
        redact("7\t- name: DB_PASSWORD\n8\t  value: swordfish\n9\t")
        == f"7\t- name: DB_PASSWORD\n8\t  value: {MASK}\n9\t"
    )


def test_a_first_column_of_numbers_is_not_taken_for_line_numbers():
    assert redact("password\tuser\n123456\tann\n654321\tbob") == f"password\tuser\n{MASK}\tann\n{MASK}\tbob"


@pytest.mark.parametrize("name", WRAPPERS)
def test_the_users_own_pattern_is_masked_in_each_wrapper(name):
    clean = redact(WRAPPERS[name](f"door:\n{KEY}\nnext"), [r"^door:\n(?P<secret>\w+)$"])
    assert KEY not in clean
    assert "door:" in clean


def test_the_users_own_pattern_keeps_json_valid():
    text = json.dumps({"a": "ACME-1", "pin": 4711, "b": 'say "ACME-2" twice', "c": "x\nACME-3"})
    clean = json.loads(redact(text, [r"\bACME-\S+", r'"pin": (?P<secret>\d+)', "z*"]))
    assert (clean["a"], clean["pin"], clean["c"]) == (MASK, MASK, f"x\n{MASK}")
    assert "ACME" not in clean["b"]
    assert json.loads(redact('[1.5, "a\\nb\\u00e9"]', [r"5", "nb", "00"])) == [MASK, f"a{MASK}"]
