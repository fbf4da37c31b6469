"""What the redactor masks and what it leaves. The cases are in redaction/."""

import json
import random
import re
import subprocess
import sys

import pytest
from redaction.kept import KEEPS
from redaction.made_up import ALNUM, BEGIN, END, A, drawn, masked, written
from redaction.masked import LEAKS, VENDOR_KEYS

from memlab.redact import MASK, redact, search
from memlab.redact.view import View

RUNS = ["a", "1", "\\", " ", "\u200b", "-", "(", "\\n", '",', "${", "\x1b[", "eyJ", "sk-", "password", f"{A}\n"]
OPENERS = ["password=", "password='", "password=“", "<password>", "token=", "bearer=", "://a:", "?sig=", BEGIN, END]
OPENERS += ["password:\n", "Passwort ist ", "SECRET = a.b(", "echo a | a login ", 'login("a", ', ":5432:a:"]
OPENERS += [
    '{"name":"password","value":"',
    "kind: Secret\n",
    "a,password\n",
    "password,",
    "mnemonic orbit ",
    "1\t+a.b:1:%3D",
]


def nested(text, depth, **options):
    for _ in range(depth):
        text = json.dumps({"text": text, "n": 1}, **options)
    return text


def unnested(text, depth):
    for _ in range(depth):
        text = json.loads(text)["text"]
    return text


def jumbles(count):
    """Pieces of the tables, cut anywhere and joined anyhow."""
    rng = random.Random(7)
    cases = [written(case) for case in LEAKS + KEEPS]
    for _ in range(count):
        parts = [case[rng.choice([0, 0, rng.randint(0, len(case))]) :] for case in rng.choices(cases, k=3)]
        parts = [part[: rng.choice([None, rng.randint(0, len(part))])] for part in parts]
        yield [part + rng.choice(["", "", " ", "\n", '"', "'", "\\", ","]) for part in parts]


@pytest.fixture(scope="module")
def samples():
    return View("\n".join(written(case) for case in LEAKS + KEEPS))


@pytest.mark.parametrize("case", LEAKS, ids=ascii)
def test_a_secret_is_masked_and_nothing_else(case):
    assert redact(written(case)) == masked(case)
    assert redact(masked(case)) == masked(case)


@pytest.mark.parametrize("text", KEEPS, ids=ascii)
def test_code_and_prose_stay(text):
    assert redact(text) == text


@pytest.mark.parametrize("key", VENDOR_KEYS, ids=lambda key: key[:8])
def test_a_vendor_key_is_masked_wherever_it_stands(key):
    for place in ("{}", "use {}.", "这是{}谢谢", '["{}"]', "line\\n{}", "a%20{}", "${{KEY:-{}}}"):
        assert redact(place.format(key)) == place.format(MASK)


@pytest.mark.parametrize("depth", [1, 2, 3])
@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_text_inside_json_reads_as_it_does_outside(depth, ensure_ascii):
    for case in LEAKS + KEEPS:
        assert unnested(redact(nested(written(case), depth, ensure_ascii=ensure_ascii)), depth) == masked(case)


def test_depth_hides_nothing():
    assert unnested(redact(nested('{"password": "swordfish"}', 9)), 9) == f'{{"password": "{MASK}"}}'
    assert "swordfish" not in redact('{"a":' * 500 + '{"password":"swordfish"}' + "}" * 500)


@pytest.mark.parametrize("depth", [0, 2])
def test_a_json_number_becomes_a_string(depth):
    clean = unnested(redact(nested('{"password": 123456, "port": 5432}', depth)), depth)
    assert json.loads(clean) == {"password": MASK, "port": 5432}


def test_a_long_secret_is_masked_to_its_end():
    for place in ("password={} next", 'password="{}" next', "token: {} next"):
        assert redact(place.format(drawn(100_000))) == place.format(MASK)


def test_a_planted_secret_never_survives():
    rng = random.Random(3)
    places = ["DB_PASSWORD={}", 'secret: "{}"', "token={}", "Bearer {}", "x://ann:{}@db", "密码是{}", "--api-key {}"]
    for _ in range(2000):
        alphabet = rng.choice([ALNUM, ALNUM + "+/", ALNUM + "_", "0123456789abcdef"])
        secret = "".join(rng.choices(alphabet, k=rng.randint(24, 64)))
        lines = [*rng.choices(KEEPS, k=2), rng.choice(places).format(secret), rng.choice(KEEPS)]
        clean = redact(nested("\n".join(lines), rng.randint(0, 2)))
        assert secret[:10] not in clean
        assert secret[-10:] not in clean


def test_lines_without_a_secret_stay_in_any_order():
    rng = random.Random(5)
    for _ in range(300):
        text = nested("\n".join(rng.choices(KEEPS, k=8)), rng.randint(0, 2))
        assert redact(text) == text


def test_a_second_pass_changes_nothing():
    for parts in jumbles(3000):
        once = redact("".join(parts))
        assert redact(once) == once, parts


@pytest.mark.parametrize("wanted", search.SEARCHES, ids=lambda wanted: ascii(wanted.triggers[0]))
def test_the_triggers_of_a_search_lead_to_all_its_matches(wanted, samples):
    expected = [found.span() for found in re.finditer(wanted.pattern, samples.lower)]
    assert [found.span() for found in samples.find(wanted)] == expected
    for trigger in wanted.triggers:
        before, _, after = trigger.encode().rpartition(b"^")
        used = any(samples.lower.startswith(before + after, start - len(before)) for start, _ in expected)
        assert used, f"no case has a match at {trigger!r}"


def test_the_result_is_the_same_without_triggers(monkeypatch):
    texts = [written(case) for case in LEAKS + KEEPS] + ["".join(parts) for parts in jumbles(1000)]
    with_triggers = [redact(text) for text in texts]
    monkeypatch.setattr(search, "USE_TRIGGERS", False)
    assert [redact(text) for text in texts] == with_triggers


@pytest.mark.slow
def test_valid_json_stays_valid():
    for number, (key, value, item) in enumerate(jumbles(3000)):
        document = {key: value, "list": [item, key, 1], value: 123456, item: {"inner": json.dumps([key, value])}}
        clean = json.loads(redact(json.dumps(document, indent=[None, 2][number % 2], ensure_ascii=number % 3 == 0)))
        assert len(clean["list"]) == 3


@pytest.mark.parametrize("unit", RUNS, ids=ascii)
@pytest.mark.slow
def test_a_run_of_half_a_million_characters_is_got_through(unit):
    """A pattern of quadratic cost would take 10**11 steps on each."""
    for opening in ("", "password=", f"{BEGIN}\n"):
        text = opening + unit * (500_000 // len(unit)) + f"\n{END}\n.\nAPI_KEY=swordfish"
        assert redact(text).endswith(f"API_KEY={MASK}")


@pytest.mark.parametrize("unit", OPENERS, ids=ascii)
@pytest.mark.slow
def test_openers_that_never_close_are_got_through(unit):
    assert redact(unit * (300_000 // len(unit)) + "\n.\nAPI_KEY=swordfish").endswith(f"API_KEY={MASK}")


def test_importing_compiles_no_pattern():
    script = "from memlab.redact.view import compiled; print(compiled.cache_info().currsize)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "0\n"
