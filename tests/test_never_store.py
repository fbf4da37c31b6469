"""The settings `never_store` and `redact_patterns`, and call ids that a provider uses more than once."""

import json
import uuid

import pytest

from memlab import Event, Lab

CONTENT = "plumage-of-the-heron"  # nothing that the redactor would mask


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path / "secrets" / "shop"  # a listed name above the workspace counts for nothing
    (folder / "config").mkdir(parents=True)
    (folder / ".env").write_text(CONTENT)
    (folder / "link").symlink_to(folder / ".env")
    return folder


@pytest.fixture
def session(home, workspace):
    configure(
        home, 'never_store = [".env", "*.pem", "secrets/", "vault/**", "config/prod.yaml", "~/.aws", "my notes.txt"]'
    )
    with Lab(home) as lab:
        yield lab.session("one", workspace=workspace)


def configure(home, text):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(text)


def call(arguments, tool="tool", call_id="c"):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return Event(uuid.uuid4().hex, "tool_call", text, tool=tool, call_id=call_id)


def result(text, tool=None, call_id="c"):
    return Event(uuid.uuid4().hex, "tool_result", text, tool=tool, call_id=call_id)


def texts(session):
    store = session.conversation.store
    return [store.text(record.seq) for record in store.after(0)]


def on_disk(home, text):
    return [path.name for path in home.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    "arguments",
    [
        {"file_path": "/srv/shop/.env"},
        {"filePath": "C:\\shop\\certs\\Server.PEM"},
        {"absolute_path": "/srv/shop/secrets/db/password"},
        {"path": "config/../config/prod.yaml", "offset": 3},
        {"paths": ["README.md", "link"]},
        {"uri": "file:///srv/shop/.env"},
        {"file_path": ".env", "content": CONTENT},
        {"file_path": ".env", "edits": [{"old_string": "a", "new_string": CONTENT}]},
        {"pattern": "heron", "path": "secrets"},
        {"command": "grep -r heron vault"},
        f"*** Begin Patch\n*** Update File: .env\n@@\n+{CONTENT}\n*** End Patch",
        {"patchText": f"*** Begin Patch\n*** Add File: a.pem\n+{CONTENT}\n*** End Patch"},
        {"command": "cat .env | sort"},
        {"command": f"echo {CONTENT} >>.env"},
        {"command": "cat .e*"},
        {"command": "git show HEAD:.env"},
        {"command": "cd config && cat prod.yaml"},
        {"command": 'cat "$HOME"/.aws/credentials'},
        {"command": "cat 'my notes.txt'"},
        {"command": "cat my\\ notes.txt"},
        {"command": ["bash", "-lc", "python -c \"print(open('.env').read())\""]},
        {"cmd": "cat prod.yaml", "workdir": "config"},
        "cat .env",
    ],
    ids=str,
)
def test_a_call_that_names_a_listed_path_is_withheld_with_its_result(session, home, arguments):
    session.ingest([call(arguments), result(CONTENT)])
    assert [text.partition(" lists ")[0] for text in texts(session)] == ["[memlab: withheld, because never_store"] * 2
    assert on_disk(home, CONTENT) == []


@pytest.mark.parametrize(
    "arguments",
    [
        {"file_path": ".env.example"},
        {"file_path": ".gitignore", "content": ".env"},
        {"command": "grep -r process.env src", "description": "Who reads .env"},
        {"command": "cat prod.yaml"},
        "*** Begin Patch\n*** Update File: README.md\n@@\n+Fill in .env\n*** End Patch",
    ],
    ids=str,
)
def test_other_calls_are_stored(session, arguments):
    events = [call(arguments), result(CONTENT)]
    session.ingest(events)
    assert texts(session) == [event.text for event in events]


def test_the_result_may_reach_another_process(session, home):
    session.ingest([call({"file_path": ".env"})])
    with Lab(home) as other:
        other.session("one").ingest([result(CONTENT)])
        other.session("one").ingest([call({"file_path": "README.md"})])
    session.ingest([result("hello")])
    assert texts(session)[1::2] == ["[memlab: withheld, because never_store lists .env]", "hello"]


@pytest.mark.faults("store_busy")
def test_a_result_is_withheld_while_its_call_waits_in_the_spool(session, home):
    session.ingest([Event("first", "user", "hello")])
    with Lab(home) as other, other.session("one").conversation.store.db.locked(1):
        assert session.ingest([call({"file_path": ".env"})]).spooled
        session.ingest([result(CONTENT)])
    assert on_disk(home, CONTENT) == []


@pytest.mark.parametrize(
    "output",
    [
        "./.env:§\nsrc/a.py:kept",
        ".env-1-§\n.env:2:§\n--\nsrc/a.py:7:kept",
        "C:\\shop\\a.pem:2:§\nkept",
        "\x1b[35m.env\x1b[m:§\nkept",
        "HEAD:config/prod.yaml:3:§\nkept",
        "Found 2 matches\n---\nFile: .env\nL1: §\n---\nFile: a.py\nL2: kept",
        "/srv/shop/.env:\n  Line 1: §\n\n/srv/shop/a.py:\n  Line 2: kept",
        ".env\n1:§\n\na.py\n2:kept",
        "diff --git a/.env b/.env\nindex 1..2\n--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n-§\n+§\ndiff --git a/a b/a\n+kept",
        "--- .env ---\n\n§\n\n--- a.py ---\n\nkept",
        "Content from @.env:\n§\nContent from @a.py:\nkept",
        json.dumps({"stdout": ".env:1:§\na.py:1:kept"}),
        json.dumps([{"file": ".env", "line": "§"}, {"file": "a.py", "line": "kept"}]),
    ],
    ids=ascii,
)
def test_what_a_search_or_diff_quotes_of_a_listed_file_is_withheld(session, home, output):
    session.ingest([call({"pattern": "e"}), result(output.replace("§", CONTENT))])
    assert "kept" in texts(session)[1]
    assert "withheld" in texts(session)[1]
    assert on_disk(home, CONTENT) == []


def test_a_list_of_files_is_stored_as_it_is(session):
    listing = ".env\nREADME.md\nsecrets/db-1.txt\n-rw-r--r-- 1 ann ann 20 Jan 2 10:00 .env"
    session.ingest([call({"command": "ls"}), result(listing)])
    assert texts(session)[1] == listing


def test_the_output_of_a_command_that_the_user_typed_is_withheld(session, home):
    text = f"I ran the following shell command:\n```sh\ncat .env\n```\n\nThe result:\n```\n{CONTENT}\n```"
    session.ingest([result(text, tool="shell", call_id=None)])
    assert on_disk(home, CONTENT) == []


def test_a_result_that_lacks_withheld_lines_is_never_archived(session):
    long = "src/a.py:1:a long line\n" * 3000
    partial, whole = result(f".env:1:{CONTENT}\n{long}", call_id="a"), result(long, call_id="b")
    session.ingest([Event("ask", "user", "search"), call({}, call_id="a"), partial, call({}, call_id="b"), whole])
    for turn in range(6):
        session.ingest([Event(f"u{turn}", "user", "go on"), call({}, call_id=f"{turn}"), result("ok", None, f"{turn}")])
    session.command("archive")
    assert set(session.pre_step([]).replacements) == {whole.id}


def test_the_users_patterns_are_masked_in_events(session, home):
    configure(home, r"redact_patterns = ['ACME-\d{4}', 'door code (?P<secret>\d+)']")
    session.pre_step([Event("a", "user", "Use ACME-4711 and door code 2580.")])
    assert texts(session) == ["Use [REDACTED] and door code [REDACTED]."]


@pytest.mark.faults("internal_error", "disk_error")
@pytest.mark.parametrize("error", [ValueError("ACME-4711"), OSError("ACME-4711"), ValueError("." * 280 + "ACME-4711")])
def test_the_users_patterns_are_masked_in_faults(session, home, error):
    configure(home, r"redact_patterns = ['ACME-\d{4}']")
    for faults in (session.conversation.faults, session.conversation.home.faults):
        faults.record("somewhere", error)
    assert on_disk(home, "somewhere") == ["faults.jsonl"] * 2
    assert on_disk(home, "ACME-4") == []


def test_adopting_withholds_what_was_stored_before_a_path_was_listed(home, workspace):
    with Lab(home) as lab:
        source, heir = (lab.session(name, workspace=workspace) for name in ("one", "two"))
        source.ingest([call({"file_path": ".env"}), result(CONTENT), call({"file_path": "a.py"}), result("print(1)")])
        source.command("adopt-allow on")
        configure(home, 'never_store = [".env"]')
        assert heir.command("adopt-from one").ok
        withheld = "[memlab: withheld, because never_store lists .env]"
        assert texts(heir) == [withheld, withheld, '{"file_path": "a.py"}', "print(1)"]


@pytest.mark.faults("bad_settings_file")
@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("redact_patterns = ['ok', 'ACME-(']", "redact_patterns #2 is not a regular expression"),
        ("redact_patterns = 'ACME'", "must be a list"),
        ("redact_pattern = ['ACME']", "Did you mean redact_patterns?"),
        ("never_store = ['']", "never_store #1 must name a file"),
        ("[projects.'PROJECT']\nnever_store = ['.env']", "not a project setting"),
    ],
)
def test_a_mistake_in_either_setting_is_reported_and_pauses_memory(session, home, line, says):
    configure(home, line.replace("PROJECT", session.conversation.project.name))
    step = session.pre_step([Event("a", "user", CONTENT)])
    assert says in step.notice
    assert on_disk(home, CONTENT) == []


@pytest.mark.parametrize("together", [True, False])
def test_a_call_id_that_a_memory_tool_used_costs_no_other_event(lab, together):
    session = lab.session("plain")
    ours = [call({"query": "heron"}, "memory_search"), result("1 hit")]
    events = [*ours, call("make"), *ours, result("built"), call({}, "memory_read"), call("test"), result("passed")]
    for batch in [events] if together else [[event] for event in events]:
        session.ingest(batch)
    assert texts(session) == ["make", "built", "test", "passed"]


def test_parallel_calls_with_one_id_are_answered_in_order(session):
    calls = [call({}, "memory_search"), call("cat .env"), call("make")]
    session.ingest([*calls, result("1 hit"), result(CONTENT), result("built")])
    assert [text for text in texts(session) if "withheld" not in text] == ["make", "built"]
