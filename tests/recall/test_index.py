"""The index follows its store through damage, interruption, forgetting and other processes."""

import shutil
import subprocess
import sys
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memlab import Event, Lab
from memlab.index.documents import documents, split_span
from memlab.index.index import Index
from memlab.index.passages import LONGEST, cut
from memlab.index.snapshot import TERMS
from memlab.index.upkeep import catch_up, coverage, emptied, index_of
from memlab.recall import Query
from memlab.recall.corpus import Corpus, LeftOut
from memlab.recall.index_search import search_index

FACT = "The mascot is a heron"


def mark_forgotten(session, event_id, value):
    with session.conversation.store.write() as db:
        db.execute("UPDATE records SET forgotten = ? WHERE event_id = ?", (value, event_id))


@given(
    st.lists(
        st.sampled_from(["word ", "\n", ". ", "。", "\\n", "x" * 150, " " * 90, "字" * 70, "\\"]), max_size=60
    ).map("".join)
)
def test_passages_cover_all_but_white_space(text):
    spans = list(cut(text))
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    assert all(0 < end - start <= LONGEST for start, end in spans)
    assert not any(text[start:end].strip() for start, end in list(pairwise(edges))[::2])


def test_a_long_record_is_cut_as_if_it_were_read_whole(session, say):
    text = "".join(f"line {number} {'x' * (number % 300)}\n" for number in range(2000))
    say(("tool_result", text))
    store = session.conversation.store
    assert [split_span(document.span)[1:] for document in documents(0, store, store.get(1))] == list(cut(text))


@pytest.mark.parametrize("pattern", ["meta.json", "*.term", "*.idx", "*.fast", "*"])
@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(b"garbage" * 30), lambda path: path.unlink()])
@pytest.mark.faults("index_damaged")
def test_a_damaged_index_is_rebuilt(session, say, pattern, damage):
    say(FACT)
    session.conversation.close()
    for path in (session.conversation.folder / "index").glob(pattern):
        damage(path)
    assert FACT in session.recall("mascot").text


def test_an_index_of_another_version_is_rebuilt_without_a_fault(session, say):
    say(FACT)
    session.conversation.close()
    meta = session.conversation.folder / "index" / "meta.json"
    meta.write_text(meta.read_text().replace(TERMS, "terms_0"))
    assert FACT in session.recall("mascot").text


def test_a_full_disk_does_not_cost_the_index(home, session, say):
    pytest.importorskip("resource", reason="file size limits are POSIX")
    say(FACT)
    before = set((session.conversation.folder / "index").glob("*.term"))
    script = """if True:
        import resource, sys
        from memlab import Event, Lab
        from memlab.index.upkeep import catch_up
        session = Lab(sys.argv[1], background=False).session("one")
        session.ingest([Event("big", "user", " ".join(f"word{n}" for n in range(9000)))])
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
        catch_up(session.conversation)
    """
    run = subprocess.run([sys.executable, "-c", script, str(home)], capture_output=True, text=True)
    assert run.stderr.splitlines()[-1].startswith("OSError")
    assert before and all(path.exists() for path in before)
    session.compacted()
    assert "word8999" in session.recall("word8999").text


def test_an_index_of_another_database_is_not_believed(lab, session, say, recalled):
    other = lab.session("other")
    other.ingest([Event("a", "user", "The walrus is asleep")])
    other.compacted()
    say(FACT)
    session.conversation.close()
    shutil.rmtree(session.conversation.folder / "index")
    shutil.copytree(other.conversation.folder / "index", session.conversation.folder / "index")
    assert FACT in recalled("mascot")
    assert recalled("walrus") == ""


def test_interrupted_indexing_goes_on_inside_a_record(home):
    text = "".join(f"entry{number} {'filler ' * 25}\n" for number in range(30))
    with Lab(home, background=False) as lab:
        conversation = lab.session("one").conversation
        lab.session("one").ingest([Event("a", "tool_result", text)])
        rounds = 0
        while coverage(conversation) < 1:
            catch_up(conversation, seconds=0)
            rounds += 1
        snapshot = index_of(conversation).snapshot()
        assert rounds > 1 and {snapshot.frequency(f"entry{number}") for number in range(30)} == {1}


def test_a_rebuild_leaves_no_term_of_a_forgotten_record(session, say, recalled):
    conversation, secret = session.conversation, "the mascot is zebra-4471"
    _, id = say(FACT, secret)
    mark_forgotten(session, id, "hidden")
    assert "zebra" not in recalled("mascot") and index_of(conversation).snapshot().frequency("zebra")
    with emptied(conversation):
        assert not index_of(conversation).folder.exists()
    assert FACT in recalled("mascot") and not index_of(conversation).snapshot().frequency("zebra")
    mark_forgotten(session, id, None)
    assert secret in recalled("zebra")


def test_a_forgotten_record_lends_no_word_to_its_neighbours(session, say):
    _, id, _ = say("Run the build", ("tool_result", "column settled_at exists"), ("assistant", "It has finished."))
    assert len(session.command("recall settled_at").data["hits"]) == 2
    mark_forgotten(session, id, "hidden")
    assert session.command("recall settled_at").data["hits"] == []


def test_processes_share_one_index(home, session):
    script = """if True:
        import sys
        from memlab import Event, Lab
        with Lab(sys.argv[1]) as lab:
            session = lab.session("one")
            for turn in range(4):
                session.ingest([Event(f"{sys.argv[2]}{turn}", "user", f"walrus {sys.argv[2]}{turn}")])
                session.compacted()
    """
    writers = [subprocess.Popen([sys.executable, "-c", script, str(home), name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    session.conversation.writer.flush()
    catch_up(session.conversation)
    assert index_of(session.conversation).snapshot().frequency("walrus") == 12


def test_one_index_serves_several_conversations(lab, tmp_path):
    stores = {}
    for source in 1, 2, 3:
        lab.session(f"c{source}").ingest([Event("a", "user", f"mascot number{source}")])
        stores[source] = lab.session(f"c{source}").conversation.store
    index = Index(tmp_path / "index")
    index.update(stores)

    def origins(without=()):
        return {hit.origin for hit in search_index(Corpus(index, str, stores.get, LeftOut(without)), Query("mascot"))}

    assert origins() == {"1", "2", "3"}
    assert origins(without=[2]) == {"1", "3"}
    index.drop(3)
    assert origins() == {"1", "2"}
