"""The pages that show what memlab holds and what it did, in Chromium."""

import subprocess

import pytest
from playwright.sync_api import expect
from rigs.events import assistant, log, tool, user

from memlab import Event
from memlab.console import timeline
from memlab.console.pages import PAGES
from memlab.store.timeline import PLACES

MARKUP = '<img src=x onerror="document.title=1"></textarea></pre><script>document.title=1</script>{{ 7*7 }}'


def test_conversations_are_grouped_by_project(visit, ferry, lab, tmp_path):
    for number in range(8):
        lab.session(f"Odd id/{number}?&#", tmp_path / "harbour").ingest([user("u", f"Berth {number}")])
    page = visit()
    expect(page.locator("section", has_text="timetable").locator(".title")).to_have_text(
        ["Deploy the ferry timetable app to staging, please."]
    )
    expect(page.locator("section", has_text="harbour").locator(".title")).to_have_count(5)
    page.get_by_role("link", name="Show all 8").click()
    page.get_by_role("link", name="Berth 0").click()
    expect(page.locator(".row .text")).to_have_text(["Berth 0"])


def test_the_timeline_says_where_each_record_is(visit, session):
    session.ingest([user("old", "before the compaction"), user("secret", "my diagnosis")])
    session.compacted()
    session.pre_step([user("u", "build it"), *tool("big", log("big")), *tool("small", "fine"), assistant("a", "built")])
    for line in ("compact", "forget preview secret", "forget apply"):
        session.command(line)
    session.pre_step()
    page = visit("timeline?c=one")
    places = [*["In context"] * 3, "Archived", "In context", "In context", "Forgotten", "Compacted"]
    expect(page.locator(".row .place")).to_have_text(places)
    assert "diagnosis" not in page.content()
    page.get_by_role("link", name="Archived 1").click()
    expect(page.locator(".row")).to_contain_text(["big step 0 finished"])


def test_the_map_counts_each_record_in_its_own_band(session):
    session.ingest([user(f"u{number}", f"line {number}") for number in range(1, 334)])
    session.compacted([f"u{number}" for number in range(1, 334) if number % 7])
    session.command("forget preview u7 u8 u333")
    session.command("forget apply")
    bands = timeline.bands(session.conversation.store)
    assert [seq for band in bands for seq in range(band.first, band.last + 1)] == list(range(1, 334))
    for first, last, counts in bands:
        seqs = range(first, last + 1)
        places = ["forgotten" if seq in (7, 8, 333) else "compacted" if seq % 7 else "context" for seq in seqs]
        assert counts == {place: places.count(place) for place in PLACES}


def test_paging_reaches_every_record_once_in_both_directions(visit, session):
    session.ingest([user(f"u{number}", f"line {number}") for number in range(130)])
    page, seen = visit("timeline?c=one"), []
    for first, onward in ((129, "Older"), (79, "Older"), (29, "Newer")):
        expect(page.locator(".row .text").first).to_have_text(f"line {first}")
        seen += page.locator(".row .text").all_inner_texts()
        page.get_by_role("link", name=onward).click()
    assert seen == [f"line {number}" for number in reversed(range(130))]
    expect(page.locator(".row .text").first).to_have_text("line 79")


def test_search_follows_the_typing_and_opens_a_long_record_at_the_match(visit, ferry):
    ferry.ingest(tool("long", f"{log('first', 20_000)}\nthe gangway hydraulics are leaking\n{log('second')}"))
    page = visit("timeline?c=ferry")
    search = page.get_by_role("searchbox")
    search.press_sequentially("hydrau")
    expect(page.locator("#results mark")).to_have_text(["hydraulics"])
    assert "hydrau" not in page.url
    page.locator(".row", has_text="gangway").click()
    expect(page.locator("#drawer mark")).to_be_in_viewport()
    expect(page.locator("#drawer")).to_contain_text("Page 3 of 4")
    page.get_by_role("link", name="Next page").first.click()
    expect(page.locator("#drawer .full")).to_contain_text("second is complete")
    page.get_by_role("button", name="Close").click()
    search.fill("缓存")
    expect(page.locator(".row.user mark")).to_have_text(["缓存"])
    search.fill("zzzzqqqq")
    expect(page.get_by_role("heading", name="No record matches")).to_be_visible()
    search.fill("")
    expect(page.locator(".row")).to_have_count(10)


def test_each_turn_shows_its_packet_exactly_or_why_there_was_none(visit, ferry):
    packet = ferry.pre_step([user("ask", "What was the error when the deploy failed?")]).packet
    ferry.pre_step([user("thanks", "Thanks!")])
    page = visit("packets?c=ferry")
    assert page.locator(".sent").text_content() == packet.text
    expect(page.get_by_role("heading", name="Exactly as sent")).to_be_visible()
    expect(page.locator(".why")).to_contain_text([f"relevance {hit.relevance:.2f}" for hit in packet.hits])
    page.get_by_text("Thanks!").click()
    expect(page.get_by_text("No packet was sent: the prompt was small talk")).to_be_visible()

    ferry.command("forget preview TLS-4471")
    ferry.command("forget apply")
    page.reload()
    assert "TLS-4471" in packet.text and "TLS-4471" not in page.content()
    expect(page.locator(".notice")).to_contain_text("has since been forgotten")


def test_trying_a_prompt_shows_its_packet_and_changes_nothing(visit, ferry):
    prompt, before = "What was the error when the deploy failed?", ferry.command("status").data
    page = visit("packets?c=ferry")
    page.get_by_label("Try a prompt").fill(prompt)
    promised = page.locator(".sent").text_content()
    page.get_by_label("Try a prompt").fill("Thanks!")
    expect(page.get_by_role("heading", name="memlab would stay quiet")).to_be_visible()
    assert ferry.command("status").data == before
    assert ferry.pre_step([user("ask", prompt)]).packet.text == promised


def test_the_chart_shows_what_archiving_saved(visit, session):
    session.pre_step([user("u", "go"), *tool("big", log("big", 40_000)), *tool("small", "ok"), assistant("a", "done")])
    saved = session.command("compact").data["saved"]
    session.pre_step()
    page = visit("context?c=one")
    expect(page.locator(".tile", has_text="Saved by receipts").locator("strong")).to_have_text(f"{saved / 1000:.3g}k")
    expect(page.locator(".chart .curve")).to_have_count(4)
    page.locator(".chart rect").first.click()
    expect(page.locator(".row .text")).to_have_text(["go"])


@pytest.mark.faults("internal_error")
def test_recorded_markup_stays_text_on_every_page(visit, lab, tmp_path):
    session = lab.session("one", tmp_path / "folder", host=MARKUP)
    call = Event("call", "tool_call", '{"<script>": "<img src=x> onerror"}', tool=MARKUP, call_id="c")
    session.ingest([user("u", MARKUP, author=MARKUP), call, assistant("gone", "to go", author=MARKUP)])
    session.compacted()
    for line in ("pin u", f"remember {MARKUP}", f"rule {MARKUP} too", "forget preview gone", "forget apply"):
        assert session.command(line).ok
    assert session.tool("memory_note", {"text": f"The model saw {MARKUP} in a quite different place."}).ok
    assert session.pre_step([user("ask", f"What was that onerror earlier? {MARKUP}")]).packet
    session.conversation.faults.record("step", ValueError(MARKUP))
    page = visit()

    def stays_text():
        expect(page.locator("body")).to_contain_text("<img src=x")
        assert page.locator("body script, body img:not(.brand img)").count() == 0
        assert page.title().endswith("· memlab")

    start = page.url
    stays_text()
    for name in PAGES.keys() - {"settings"}:
        page.goto(f"{start}{name}?c=one&id=u")
        stays_text()
    for path in (
        "?q=onerror",
        "about?q=onerror",
        "hidden?c=one&id=" + session.conversation.store.refs_of(["gone"])["gone"],
    ):
        page.goto(start + path)
        assert page.locator("body script, body img:not(.brand img)").count() == 0
        expect(page.locator("#results .group, #record").first).to_be_visible()
    page.goto(f"{start}timeline?c=one")
    page.get_by_role("searchbox").fill("<img onerror")
    page.locator(".row.tool_call:has(mark)").click()
    page.get_by_role("button", name="Forget…").click()
    expect(page.locator("#dialog")).to_contain_text("<img src=x")
    stays_text()


def test_every_page_fits_a_phone_and_is_helpful_when_empty(visit, lab, ferry):
    lab.session("empty").command("set limit 5")
    ferry.pre_step([user("ask", "What was the error when the deploy failed? " + "long" * 100)])
    ferry.command(f"remember {'long' * 100}")
    page = visit(viewport={"width": 360, "height": 700}, locale="zh-CN")
    start = page.url
    for name in ["", *PAGES]:
        assert page.goto(f"{start}{name}?c=ferry&id=story-2").ok
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name
    for name in PAGES.keys() - {"record"}:
        assert page.goto(f"{start}{name}?c=empty").ok, name
        if name in ("outline", "timeline", "packets", "context", "forget", "inbox"):
            expect(page.locator(".empty p")).not_to_be_empty()


def test_a_new_home_says_how_to_begin_and_stays_unwritten(visit, home):
    page = visit()
    offered = page.locator(".commands code").first.inner_text()
    helped = subprocess.run(f"{offered} --help", shell=True, capture_output=True, text=True, check=True)
    assert "memlab install" in helped.stdout
    for name in ("Notes and rules", "Inbox", "Settings", "Health"):
        page.get_by_role("link", name=name).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        expect(page.get_by_text("This cannot be shown")).to_have_count(0)
    assert not home.exists()


@pytest.mark.faults("store_damaged")
def test_health_names_a_damaged_store_and_the_rest_stays_usable(visit, ferry, lab):
    broken = lab.session("broken")
    broken.ingest([user("u", "hello")])
    broken.conversation.close()
    broken.conversation.store.db.path.write_bytes(b"not a database" * 100)
    page = visit()
    page.locator("#damaged").get_by_role("link", name="Cannot be read").click()
    expect(page.locator(".empty")).to_contain_text("memlab doctor")
    page.get_by_role("link", name="Health").click()
    expect(page.locator(".tile", has_text="Packets sent")).to_contain_text("Unknown")
    expect(page.locator(".row")).to_contain_text(["broken"])
