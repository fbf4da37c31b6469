"""A record is easy to read and to reach."""

import json

import pytest
from playwright.sync_api import expect
from rigs.events import assistant, log, tool, user

from memlab import Event
from memlab.commands.reading import PAGE
from memlab.console import search
from memlab.console.record import open_record

SOURCE = "\n".join(f'    print("berth {number} is free")' for number in range(900))


def opened(session, id, page=None, at=None):
    store = session.conversation.store
    return open_record(store, store.by_event(id), "", page, at)


def whole(session, id):
    return [part for page in range(opened(session, id).pages) for part in opened(session, id, page + 1).parts]


def test_a_long_call_is_shown_by_argument_with_its_lines(session):
    given = {"file_path": "/ferry/berths.py", "edits": [{"old": "a\nb", "new": SOURCE}], "force": True}
    session.ingest([Event("call", "tool_call", json.dumps(given), tool="Edit")])
    texts = {}
    for part in whole(session, "call"):
        texts[part.name] = texts.get(part.name, "") + part.text
    assert texts == {"file_path": "/ferry/berths.py", "edits[0].old": "a\nb", "edits[0].new": SOURCE, "force": "true"}


def test_pages_hold_all_of_a_result_and_none_of_its_colour_codes(session):
    lines = [f"\x1b[32m✓\x1b[0m crossing {number}" for number in range(3000)]
    session.ingest(tool("result", "\n".join(lines)))
    assert "".join(part.text for part in whole(session, "result")) == "\n".join(f"✓ crossing {n}" for n in range(3000))


@pytest.mark.parametrize("as_call", [False, True])
@pytest.mark.parametrize("before", [0, 400, PAGE - 20, 3 * PAGE])
def test_a_hit_opens_at_its_own_line(session, as_call, before):
    strays = ("the ramp is up\n" + "nothing to see\n" * 9) * (before // 150)
    text = f'{strays}\x1b[31mthe "bow" ramp motor has seized\x1b[0m\n' + "the motor hums\n" * 20
    event = Event("it", "tool_result", text, tool="Bash")
    if as_call:
        event = Event("it", "tool_call", json.dumps({"path": "ramp.txt", "content": text}), tool="Write")
    session.ingest([event])
    (row,) = search.results(session.conversation, "ramp motor", "")
    assert '"bow" ramp motor has seized' in row.text[:70] and "[31m" not in row.text and "{" not in row.text
    lines = [part.text[slice(*part.line)] for part in opened(session, "it", at=row.at).parts if part.line]
    assert lines == ['the "bow" ramp motor has seized']


def test_a_filter_applies_before_the_best_hits_are_chosen_and_every_hit_has_a_word(session):
    session.ingest([event for n in range(150) for event in tool(f"t{n}", f"gangway gangway {n}\n{log(str(n), 400)}")])
    session.ingest([user("u", "Is it true that, after all this, the gangway is down?"), assistant("a", "It is.")])
    assert [row.record.event_id for row in search.results(session.conversation, "gangway", "messages")] == ["u"]


def test_records_are_stepped_through_jumped_in_and_found_in_the_timeline(visit, session):
    session.ingest([user(f"u{number}", f"line {number}.") for number in range(100)])
    session.ingest([user("long", "\n".join(f"row {number}" for number in range(30_000)))])
    page = visit("timeline?c=one")
    page.locator(".row").first.click()
    page.get_by_label("Go to page").first.fill("39")
    page.keyboard.press("Enter")
    expect(page.locator("#drawer .full")).to_contain_text("row 29999")
    page.get_by_role("link", name="Previous record").click()
    expect(page.locator("#drawer .full")).to_have_text("line 99.")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#drawer .full")).to_have_text("line 98.")
    page.keyboard.press("Escape")
    expect(page.locator(".row", has_text="line 98.")).to_be_focused()

    page = visit("record?c=one&id=u40")
    page.get_by_role("link", name="Show in timeline").click()
    marked = page.locator(".row[aria-current]")
    expect(marked).to_contain_text("line 40.")
    expect(marked).to_be_focused()
    expect(page.locator(".row", has_text="line 43.")).to_be_in_viewport()
    page.keyboard.press("ArrowUp")
    expect(page.locator(".row", has_text="line 41.")).to_be_focused()


def test_a_search_and_its_filter_outlast_each_other_going_back_and_a_change_of_language(visit, ferry):
    page = visit("timeline?c=ferry")
    box, hits = page.get_by_role("searchbox"), page.locator("#hits .row")
    box.fill("timetable")
    expect(hits.filter(has_text="Bash")).not_to_have_count(0)
    page.get_by_role("link", name="Messages only").click()
    expect(hits).to_have_count(2)
    box.fill("deploy")
    expect(hits.locator("mark")).to_have_text(["deploy"] * 2, ignore_case=True)
    page.get_by_role("link", name="Controls").click()
    page.go_back()
    expect(box).to_have_value("deploy")
    page.get_by_role("button", name="中文").click()
    expect(page.get_by_role("link", name="控制")).to_be_visible()
    expect(box).to_have_value("deploy")
    expect(hits).to_have_count(2)
    assert "deploy" not in page.url
