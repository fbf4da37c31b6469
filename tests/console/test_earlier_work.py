"""The Packets page explains briefs and packets at failures, as well as excerpts."""

from playwright.sync_api import expect
from rigs.events import assistant, tool, user

NO_DATABASE = "OperationalError: could not connect to the database ferry_test: connection refused"


def test_a_brief_and_a_fix_are_shown_as_sent_with_their_reasons(visit, lab, tmp_path):
    first, second = lab.session("first", tmp_path / "ferry"), lab.session("second", tmp_path / "ferry")
    assert first.command("share on").ok
    first.ingest(
        [
            user("u", "Night crossings show on the wrong day."),
            *tool("failed", NO_DATABASE, "pytest", is_error=True),
            *tool("started", "Container started", "docker compose up -d test-db"),
            *tool("passed", "8 passed", "pytest"),
            assistant("a", "Departures use the harbour's time zone now. The PDF export still has the same bug."),
        ]
    )
    brief = second.pre_step([user("v", "Where did we leave off?")]).packet
    fix = second.pre_step(tool("again", NO_DATABASE, "pytest", is_error=True)).packet

    page = visit("packets?c=second")
    expect(page.locator("pre.sent")).to_have_text([fix.text, brief.text])
    expect(page.get_by_text("Exactly as sent")).to_have_count(2)
    expect(page.locator(".turn").first).to_contain_text("Failed command")
    expect(page.locator(".why")).to_have_text(
        ["what got past the same error before", "how the latest conversation ended"]
    )

    assert first.command("share here off").ok
    page.reload()
    expect(page.locator(".turn").first).to_contain_text("made private")
    expect(page.locator("main")).not_to_contain_text("docker compose")
