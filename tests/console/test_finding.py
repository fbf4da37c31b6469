"""The first page, a conversation's outline, and the page of a file or a name, in Chromium."""

import json
from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect
from rigs.events import assistant, user

from memlab import Event
from memlab.console import outline
from memlab.console.searches import Searches
from memlab.console.visit import Visit
from memlab.runtime.manifest import MANIFEST


def edit(id, path, **more):
    arguments = json.dumps({"file_path": str(path), "old_string": "a", "new_string": "b"})
    return [
        Event(f"{id}-call", "tool_call", arguments, tool="Edit", call_id=id, **more),
        Event(id, "tool_result", "The file has been updated.", call_id=id, **more),
    ]


@pytest.fixture
def harbour(lab, tmp_path):
    """A project in which two files changed together twice, the first time long ago."""
    folder = tmp_path / "harbour"
    for id, days, branch, request, answer in (
        ("tides", 200, "tide-tables", "Berths must close at low tide.", "Berths now close below two metres of water."),
        ("fees", 0, "main", "Charge night berths double.", "Night berths cost double in berths.py now."),
    ):
        at = {"at": datetime.now() - timedelta(days, minutes=1)}
        lab.session(id, folder, host="claude-code").ingest(
            [
                user(f"{id}-u", request, branch=branch, **at),
                *edit(f"{id}-1", folder / "src/berths.py", **at),
                *edit(f"{id}-2", folder / "src/invoices.py", **at),
                assistant(f"{id}-a", answer, **at),
            ]
        )
    return folder


def test_the_first_page_filters_and_searches_everything_though_nothing_is_shared(visit, ferry, harbour):
    page = visit()
    titles = page.locator(".summary .title")
    expect(titles).to_have_count(3)
    page.get_by_label("Project", exact=True).select_option(label="harbour")
    expect(titles).to_have_text(["Charge night berths double.", "Berths must close at low tide."])
    page.get_by_label("Time").select_option(label="Last 30 days")
    expect(titles).to_have_text(["Charge night berths double."])
    page.get_by_label("Branch").select_option("tide-tables")
    page.get_by_role("link", name="Clear the filters").last.click()

    page.get_by_role("searchbox").fill("certificate for tiles")
    hit = page.locator(".group .row.tool_result")
    expect(hit.locator("mark")).to_have_text("certificate for tiles")
    expect(hit).to_contain_text("$ ./deploy.sh staging")
    page.get_by_label("Kind of record").select_option(label="Answers")
    expect(hit).to_have_count(0)
    page.get_by_label("Kind of record").select_option(label="Failures")
    hit.click()
    expect(page.locator("#match")).to_contain_text("TLS-4471")
    page.get_by_role("link", name="In the conversation “Deploy the ferry").click()
    expect(page.locator(".said.user .text")).to_contain_text(["Deploy the ferry", "Night crossings"])
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("certificate for tiles")
    expect(hit).to_be_visible()
    assert "certificate" not in page.url

    ferry.command("forget preview TLS-4471"), ferry.command("forget apply")
    expect(hit).to_have_count(0)


def test_an_outline_leads_to_a_file_and_the_drawing_to_what_changes_with_it(visit, harbour, lab):
    lab.session("fees").command("remember berths.py must not import invoices.")
    page = visit()
    page.get_by_role("link", name="Berths must close").click()
    expect(page.locator(".said .text")).to_have_text(
        ["Berths must close at low tide.", "Berths now close below two metres of water."]
    )
    expect(page.locator("#resume")).to_contain_text("claude --resume tides")
    page.locator(".turns").get_by_role("link", name="berths.py").click()
    expect(page.locator("#section-notes")).to_contain_text("must not import invoices")
    expect(page.locator("#section-changed .title")).to_have_count(2)
    assert "berths" not in page.url
    page.locator(".drawing").get_by_role("link", name="src/invoices.py").click()
    expect(page.locator(".drawing figcaption")).to_have_text("invoices.py")
    page.get_by_role("link", name="two metres").click()
    expect(page.locator("#drawer .full")).to_have_text("Berths now close below two metres of water.")


def test_private_foreign_and_damaged_conversations_are_listed_as_such(visit, harbour, lab):
    lab.session("tides").command("share here off")
    lab.session("fees").set_facts(machine="quay-laptop", author="Ines")
    odd = lab.session("Odd id/1", harbour)
    odd.ingest([user("u", "Paint the bollards yellow.")])
    (odd.conversation.folder / MANIFEST).write_text('{"id": "Odd')
    page = visit()
    expect(page.locator(".summary", has_text="low tide")).to_contain_text("Private or off")
    expect(page.locator(".summary", has_text="night berths")).to_contain_text("Ines on quay-laptop")
    page.locator("#damaged .summary", has_text="Damaged manifest").click()
    expect(page.locator(".notice")).to_contain_text("manifest is damaged")
    expect(page.locator(".said .text")).to_have_text("Paint the bollards yellow.")
    page.get_by_role("link", name="Health").click()
    expect(page.locator(".row", has_text="Paint the bollards")).to_contain_text("Damaged manifest")


def test_a_long_conversation_read_in_parts_has_the_same_outline(lab, harbour, monkeypatch):
    session = lab.session("long", harbour)
    session.ingest([assistant("greeting", "Ready.")])
    for n in range(90):
        session.ingest(
            [user(f"u{n}", f"Dredge berth {n}."), *edit(f"e{n}", harbour / f"{n}.py"), assistant(f"a{n}", "Dug.")]
        )
    session.command("forget preview u41 a7"), session.command("forget apply")

    def read():
        visits = [Visit(lab, {"c": "long", "page": page}, Searches()) for page in "123"]
        return [(values["total"], list(values["turns"])) for values in map(outline.gather, visits)]

    whole = read()
    monkeypatch.setattr(outline, "READ_WHOLE", 100)
    assert read() == whole
    assert [(total, len(turns)) for total, turns in whole] == [(90, 40), (90, 40), (90, 10)]
