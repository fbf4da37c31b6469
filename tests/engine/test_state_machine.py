"""Any order of ingest, archive, compaction, forget, undo, purge and export agrees with a plain model."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from rigs.events import log, texts, tool, user

from memlab import RECEIPT_MARK, Lab

pytestmark = pytest.mark.slow


class Conversation(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home = Path(tempfile.mkdtemp())
        self.lab = Lab(self.home, background=False)
        self.session = self.lab.session("one")
        self.results = {}  # every result so far: id -> original
        self.context = {}  # what the host shows
        self.hidden, self.purged = set(), set()

    def teardown(self):
        self.lab.close()
        shutil.rmtree(self.home)

    def run(self, line):
        result = self.session.command(line)
        assert result.ok, result
        return result

    def step(self, events=()):
        self.context |= {event.id: event.text for event in events}
        receipts = {id for id, text in self.context.items() if text.startswith(RECEIPT_MARK)}
        step = self.session.pre_step(events, visible=self.context.keys() - receipts, receipts=receipts)
        assert step.replacements.keys() <= self.context.keys()
        self.context |= step.replacements
        sent = [*step.replacements.values(), *step.messages, step.packet.text if step.packet else ""]
        assert not [id for id in self.hidden | self.purged if f"{id} " in " ".join(sent)]

    def pick(self, data, ids):
        return data.draw(st.sampled_from(sorted(ids)))

    @property
    def live(self):
        return self.results.keys() - self.hidden - self.purged

    @rule()
    def work(self):
        ids = [f"marker{len(self.results) + n}x" for n in range(3)]
        self.results |= {id: log(id, 900) for id in ids}
        self.step([user(f"ask-{len(self.results)}", "which step finished?")])
        for id in ids:
            self.step(tool(id, self.results[id]))

    @precondition(lambda self: self.results)
    @rule(command=st.sampled_from(["compact", "restore all", "restore 1", "export"]))
    def command(self, command):
        self.run(command)
        self.step()

    @rule()
    def host_compacts(self):
        self.context = {}
        self.step()

    @rule()
    def replay(self):
        assert self.session.ingest([tool(id, text)[1] for id, text in self.results.items()]).stored == 0

    @precondition(lambda self: self.live)
    @rule(data=st.data())
    def forget(self, data):
        self.run(f"forget preview {(id := self.pick(data, self.live))}")
        self.run("forget apply")
        self.hidden.add(id)
        self.step()

    @precondition(lambda self: self.hidden)
    @rule(data=st.data(), final=st.booleans())
    def undo_or_purge(self, data, final):
        self.run(f"forget {'purge' if final else 'undo'} {(id := self.pick(data, self.hidden))}")
        self.hidden.remove(id)
        self.purged |= {id} if final else set()
        self.step()

    @invariant()
    def exactly_the_live_results_can_be_read(self):
        assert {text for text in texts(self.session) if "marker" in text} == {self.results[id] for id in self.live}

    @invariant()
    def the_host_shows_an_original_or_a_receipt_without_forgotten_text(self):
        for id in self.context.keys() & self.results.keys():
            text = self.context[id]
            assert text == self.results[id] or (text.startswith(RECEIPT_MARK) and (id in text) == (id in self.live))

    @invariant()
    def exports_hold_nothing_forgotten(self):
        exported = "".join(path.read_text(encoding="utf-8") for path in self.home.glob("sessions/one/exports/*"))
        assert not [id for id in self.hidden | self.purged if f"{id} " in exported]  # its call keeps the bare id


TestConversation = Conversation.TestCase
TestConversation.settings = settings(max_examples=15, stateful_step_count=20)
