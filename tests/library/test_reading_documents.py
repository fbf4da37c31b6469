"""Each format is quoted with its file, section and page, and what cannot be read is named."""

import os
import subprocess

import docx
import pytest
from rigs.documents import REFUNDS, pdf, write
from rigs.events import files_holding

from memlab import Lab, hookimpl
from memlab.library import scanning, shelf, updating
from memlab.library.cutting import LONGEST_PASSAGE, passages

DOGS = "Where do dogs travel on the ferry?"
ANSWER = "On the ferry, dogs travel in the kennels."
FILLER = [(10, "Some words that fill a line.")] * 3
HTML = """<html><head><title>Rules</title><script>dogs.travel(ferry)</script></head><body>
<nav>dogs travel ferry menu</nav><h1>Rules</h1><h2>Pets<a class="headerlink">¶</a></h2>
<div class="note"><h3>Note</h3><p>Ask first.</p></div><p>On the ferry, <b>dogs</b> travel
in the kennels.</p><table><tr><td><img src="a.png"></td><td><p>Deck</p></td><td>5</td></tr></table></body></html>"""


@pytest.mark.parametrize(
    ("name", "content", "citation"),
    [
        ("a.md", f"# Rules\n\n## Pets\n\n```sh\n# no heading\n```\n\n{ANSWER}", "a.md › Rules › Pets"),
        ("a.md", f"---\ntitle: Rules\n---\nPets\n----\n{ANSWER}", "a.md › Rules › Pets"),
        ("a.rst", f"=====\nRules\n=====\n\nCars\n----\n\nNo.\n\nPets\n----\n\n{ANSWER}", "a.rst › Rules › Pets"),
        ("a.txt", f"Pets\r\n====\r\n{ANSWER}".encode("utf-16"), "a.txt › Pets"),
        ("a.txt", f"Café\n====\n{ANSWER} A café is beside them.".encode("cp1252"), "a.txt › Café"),
        ("a.html", HTML, "a.html › Rules › Pets"),
        ("a.pdf", pdf([FILLER, [(10, "Pets"), (10, ANSWER)]], [("Cars", 0), ("Pets", 1)]), "a.pdf, page 2 › Pets"),
        ("a.pdf", pdf([[(20, "Rules"), *FILLER], [(14, "Pets"), (10, ANSWER)]]), "a.pdf, page 2 › Rules › Pets"),
    ],
    ids=["markdown", "front matter", "rst", "utf-16", "cp1252", "html", "bookmarks", "type sizes"],
)
def test_a_passage_comes_with_its_place(project, add, ask, name, content, citation):
    write(project / "docs" / name, content)
    add()
    packet = ask(DOGS)
    assert f" docs/{citation} ●] " in packet
    assert ANSWER in packet
    assert "menu" not in packet and "dogs.travel" not in packet


def test_a_pdfs_table_of_contents_is_not_quoted(project, add, ask):
    contents = [(10, f"Where dogs travel on the ferry . . . . . . {page}") for page in range(12)]
    write(project / "docs/a.pdf", pdf([contents, [(10, ANSWER), (10, "Dogs . . . . . . 12")]]))
    add()
    assert "page 1" not in ask(DOGS)
    assert f"{ANSWER}\nDogs . . . . . . 12" in ask(DOGS)


def test_a_table_in_html_keeps_its_rows(project, add, ask):
    write(project / "docs/a.html", HTML)
    add()
    assert "\nDeck | 5\n" in ask(DOGS)


def test_a_word_document_has_its_headings_and_tables(project, add, ask):
    document = docx.Document()
    document.add_heading("Rules", 1)
    document.add_heading("Pets", 2)
    document.add_paragraph(ANSWER)
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ["Deck", "5"], strict=True):
        cell.text = text
    document.save(project / "rules.docx")
    add("rules.docx")
    assert f"rules.docx › Rules › Pets ●] {ANSWER}\nDeck | 5" in ask(DOGS)


def test_chinese_is_found(project, add, ask):
    write(project / "docs/手册.md", "# 退票\n\n开船前三十六小时可以全额退票。")
    add()
    assert "三十六小时" in ask("什么时候可以全额退票？")


@pytest.mark.parametrize("text", ["word " * 900, "字" * 2500, "A sentence ends. " * 200, "a:\n\n" + "b\n" * 999])
def test_cutting_loses_nothing(text):
    pieces = [text[start:end] for start, end in passages(text)]
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert max(map(len, pieces)) <= LONGEST_PASSAGE


def test_what_cannot_be_read_is_named_and_the_rest_goes_on(project, session, add, ask):
    files = {
        "locked.pdf": (pdf([FILLER], encrypted=True), "encrypted"),
        "locked.docx": (b"\xd0\xcf\x11\xe0" + bytes(600), "encrypted"),
        "scan.pdf": (pdf([[]]), "scanned"),
        "half.pdf": (pdf([FILLER, []]), "partly_scanned"),
        "torn.pdf": (b"%PDF-1.4 and no more", "damaged"),
        "torn.docx": (b"PK", "damaged"),
        "image.txt": (b"\x89PNG\0\0", "binary"),
        "huge.md": (b"", "too_large"),
    }
    for name, (content, _) in files.items():
        write(project / "docs" / name, content)
    os.truncate(project / "docs/huge.md", 10_000_001)
    result = add()
    assert {one["file"]: one["problem"] for one in result.data["problems"]} == {n: p for n, (_, p) in files.items()}
    assert all(name in result.text and name in session.command("library").text for name in files)
    assert "36 hours" in ask(REFUNDS)


def test_a_book_past_a_limit_is_refused_before_anything_is_written(project, session, home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(updating, "MOST_BYTES", 50)
        assert session.command("library add docs").code == "too_large"
    monkeypatch.setattr(scanning, "MOST_ENTRIES", 1)
    assert session.command("library add .").code == "too_large"
    assert not (home / "library").exists()


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("add nowhere", "not_found"),
        ("add main.py", "no_documents"),
        ("add empty", "no_documents"),
        ("add --global", "usage"),
        ("remove nothing", "not_found"),
        ("frobnicate", "usage"),
    ],
)
def test_a_mistake_is_named(project, session, home, line, code):
    write(project / "main.py", "pass")
    (project / "empty").mkdir()
    assert session.command(f"library {line}").code == code
    assert not (home / "library").exists()


def test_source_files_are_no_passages_and_nothing_is_written_beside_the_files(project, add, home):
    write(project / "docs/conf.py", "# walrus")
    write(project / "docs/requirements.txt", "walrus")
    before = sorted(project.rglob("*"))
    assert add(".").data["documents"] == 1
    assert sorted(project.rglob("*")) == before
    assert not files_holding(home, "walrus")


def test_the_files_are_those_that_git_would_add(project, session, add, tmp_path):
    subprocess.run(["git", "init", "-q", project], check=True)
    write(tmp_path / "user-home/.gitconfig", "[core]\nexcludesFile = ~/ignored\n")
    write(tmp_path / "user-home/ignored", "mine.md\n")
    write(project / ".git/info/exclude", "local.md\n")
    write(project / ".gitignore", "*.txt\n/docs/built/\n!docs/built/back.md\n!\n/top.md\ndocs/half/*\n!docs/half/in.md")
    write(project / "docs/sub/.gitignore", "!kept.txt\ndraft*\n**/[ab]c?.md  \n\\#x.md\n")
    names = "mine.md local.md a.txt built/back.md top.md sub/kept.txt sub/draft.md draft.md half/in.md half/out.md"
    names += " sub/deep/acx.md sub/ccx.md sub/#x.md"
    for name in names.split():
        write(project / "docs" / name, "Words.")
    listed = subprocess.run(["git", "ls-files", "-o", "--exclude-standard"], cwd=project / "docs", capture_output=True)
    add()
    conversation, expected = session.conversation, set(listed.stdout.decode().split())
    (book,) = shelf.books(conversation)
    assert set(scanning.Scanner(conversation, book).scan().files) == expected
    assert {name for name in names.split() if scanning.Scanner(conversation, book).look_at(name)} == expected - {
        "guide.md",
        "sub/.gitignore",
    }
    assert add("docs/built").data["documents"] == 1  # the user's own choice


def test_links_are_not_followed(project, add, ask, home, tmp_path):
    outside = write(tmp_path / "outside/guide.md", "A ticket is refunded by the walrus.")
    (project / "docs/file.md").symlink_to(outside)
    (project / "docs/folder").symlink_to(outside.parent)
    (project / "docs/loop").symlink_to(project / "docs")
    assert sorted(add().data["links"]) == ["file.md", "folder", "loop"]
    (project / "docs/guide.md").unlink()
    (project / "docs/guide.md").symlink_to(outside)
    assert ask(REFUNDS) == ""
    assert not files_holding(home, "walrus")


def test_never_store_holds_also_when_it_is_set_later(project, session, add, ask, home):
    write(project / "docs/private/pay.md", "The walrus earns most.")
    write(home / "config.toml", 'never_store = ["private"]')
    assert add().data["withheld"] == ["private"]
    assert session.command("library add docs/private/pay.md").code == "never_store"
    assert not files_holding(home, "walrus")

    write(home / "config.toml", 'never_store = ["private", "guide.md"]')
    assert ask(REFUNDS) == ""
    add()
    assert not files_holding(home, "Kestrel") + files_holding(home, "kestrel")


def test_text_and_headings_are_redacted_also_by_a_later_pattern(project, add, ask, home):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    write(project / "docs/keys.md", f"# Token {token}\n\nThe deploy token is {token}")
    add()
    assert not files_holding(home, token) + files_holding(home, token[4:].lower())
    write(home / "config.toml", 'redact_patterns = ["3[0-9] hours"]')
    packet = ask(REFUNDS)
    assert "refunded in full" in packet and "36 hours" not in packet
    add()
    assert not files_holding(home, "36 hours")


@pytest.mark.faults("redactor_failed")
def test_a_file_is_withheld_if_a_redactor_fails(project, home):
    class Plugin:
        @hookimpl
        def memlab_redactor(self):
            return lambda text: 1 / 0 if "Kestrel" in text else text

    with Lab(home, plugins=[Plugin()], background=False) as lab:
        result = lab.session("one", project).command("library add docs")
    assert result.data["problems"] == [{"file": "guide.md", "problem": "redactor_failed"}]
    assert not files_holding(home, "Kestrel")
