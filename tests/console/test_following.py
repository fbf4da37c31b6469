"""Pages follow a running host, and leave alone what the user is doing."""

import os
import time

from playwright.sync_api import expect
from rigs.events import assistant, log, tool, user

from memlab import Lab
from memlab.console import changes

SELECT = "element => getSelection().selectAllChildren(element)"


def test_the_timeline_grows_and_keeps_focus_selection_and_place(visit, session):
    session.ingest([user(f"u{number}", f"line {number}.") for number in range(60)])
    page = visit("timeline?c=one")
    row = page.locator(".row", has_text="line 20.")
    row.focus()
    row.locator(".text").evaluate(SELECT)
    top = row.bounding_box()["y"]
    session.ingest([assistant(f"a{number}", f"answer {number}.") for number in range(70)])
    expect(page.locator(".row .text").first).to_have_text("answer 69.")
    expect(row).to_be_focused()
    assert page.evaluate("getSelection().toString()") == "line 20."
    assert abs(row.bounding_box()["y"] - top) < 2

    page.keyboard.press("Enter")
    expect(page.locator("#drawer .full")).to_have_text("line 20.")
    session.command("forget preview u20"), session.command("forget apply")
    expect(page.locator("body")).not_to_contain_text("line 20.")


def test_typed_words_stay_and_a_stale_revision_needs_no_reload(visit, ferry):
    id = ferry.command("remember Staging runs on port 8443.").data["id"]
    page = visit("notes?c=ferry")
    page.locator("summary").click()
    box = page.get_by_label("New words")
    box.fill("Staging runs on port 1")
    ferry.command(f"correct {id} Staging runs on port 9443.")
    expect(page.locator("summary .words")).to_have_text("Staging runs on port 9443.")
    page.keyboard.type("0443.")
    expect(box).to_have_value("Staging runs on port 10443.")
    page.get_by_role("button", name="Save revision").click()
    expect(page.locator("#toast.failed")).to_contain_text("changed elsewhere")
    page.get_by_role("button", name="Save revision").click()
    expect(page.locator("#toast")).to_have_text("It now says “Staging runs on port 10443.”")


def test_the_figures_follow_archiving_and_a_compaction(visit, session):
    session.pre_step([user("u", "go"), *tool("big", log("big", 40_000)), *tool("small", "ok"), assistant("a", "done")])
    page = visit("context?c=one")
    now = page.locator(".tile", has_text="In context now").locator("strong")
    session.command("compact")
    session.pre_step()
    expect(now).to_have_text(str(session.state.context.characters))
    session.compacted()
    expect(now).to_have_text("0")
    expect(page.locator(".tile", has_text="Saved by receipts")).to_contain_text("0 of that applies now")


def test_only_a_write_counts_as_a_change(home):
    with Lab(home, background=False) as lab:
        one, other = lab.session("one"), lab.session("other")
        for session in (one, other):
            session.ingest([user("u", "hello")])
        for path in [home, *home.rglob("*")]:
            os.utime(path, (1, 1))
        since = time.time()
        assert one.command("read u").ok
        assert not changes.any_since(lab.home, since, None)
        other.ingest([user("v", "again")])
        assert changes.any_since(lab.home, since, None)
        assert not changes.any_since(lab.home, since, one.conversation.folder)
