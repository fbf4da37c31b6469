"""What every host must do, shown on the real programs. The table in docs/hosts.md is what this finds.

A host's start takes seconds, so each host goes through one story in one project, together with a second host.
"""

import re
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest
from rigs import drivers
from rigs.model import Call, MockModel, Reply
from rigs.opencode import SUMMARY
from rigs.scratch import ERROR, QUESTION, holds, packets, run_in
from rigs.server import MEMLAB

from memlab import RECEIPT_MARK, Lab

TABLE = Path(__file__).parents[2] / "docs" / "hosts.md"
SUBAGENTS_FACT = "The walrus quota is 4471 per shard"
FORKS_ANSWER = "A column exists."
PASSWORD = "hunter2swordfish"


class Job(NamedTuple):
    """A script that fails while its lock is there."""

    name: str
    failure: str
    remedy: str
    ending: str


THEIRS = Job(
    "migrate",
    "FATAL: cannot acquire the advisory lock on relation invoice_rows",
    "sh unlock.sh --force-release",
    "The invoice migration is applied. We keep the batch size at 750 because larger batches time out on the replica.",
)
OURS = Job(
    "publish",
    "error: refusing to upload while a stale signing session exists",
    "sh logout.sh --drop-session",
    "The changelog is published. The retention window stays at 45 days because the auditors need six weeks.",
)


class Story:
    def __init__(self, host, other):
        self.host, self.other = host, other
        self.model = host.model
        self.project = host.rig.project
        self.data = host.rig.memlab_home
        self.row = {"tested": host.version}
        self.first = self.second = None

    def memlab(self, *arguments, data=None, check=True):
        env = self.host.rig.env | {"MEMLAB_HOME": str(data or self.data)}
        return run_in(self.project, [*MEMLAB, *arguments], env, check).stdout

    def records(self, session, data=None):
        with Lab(data or self.data, background=False) as lab:
            store = lab.session(session).conversation.store
            return [(record.kind, bool(record.agent), store.text(record.seq)) for record in store.after(0)]

    def own_records(self, session):
        """Count the records that are not a subagent's."""
        return Counter((kind, text) for kind, agent, text in self.records(session) if not agent)

    def turn(self, host, prompt, *replies, session=None, **env):
        """Return the conversation's id, and the requests of the turn."""
        before = len(host.model.steps)
        host.model.script(*replies)
        session = host.ask(prompt, session, **env)
        host.model.drop_script()
        return session, host.model.steps[before:]

    def fail(self, host, job):
        """Lock the job, and return the call that runs it."""
        script = f'if [ -e {job.name}.lock ]; then echo "{job.failure}"; exit 3; fi\necho {job.name} done\n'
        (self.project / f"{job.name}.sh").write_text(script)
        (self.project / job.remedy.split()[1]).write_text(f"rm {job.name}.lock\n")
        (self.project / f"{job.name}.lock").touch()
        return host.shell(f"sh {job.name}.sh")

    def overcome(self, host, job):
        return [self.fail(host, job), host.shell(job.remedy), host.shell(f"sh {job.name}.sh")]

    def listings(self):
        """Return calls with long outputs, of which the first holds the error."""
        for number in range(9):
            lines = [f"part {number} line {line} of the listing" for line in range(200)]
            if number == 0:
                lines[100] = ERROR
            (self.project / f"{number}.txt").write_text("\n".join(lines))
        return [self.host.shell(f"cat {number}.txt") for number in range(9)]

    def picks_up_from_another_host_and_offers_the_tools(self):
        host, other = self.host, self.other
        self.turn(other, "Apply the invoice migration", *self.overcome(other, THEIRS), THEIRS.ending)
        search = Call(host.search_tool, {"query": "advisory lock"})
        replies = [search, *self.overcome(host, OURS), host.shell(f"echo password: {PASSWORD}"), OURS.ending]
        self.first, steps = self.turn(host, "Where did we leave off", *replies)
        assert "The invoice migration is applied" in said(steps[0]), "the opening"
        assert steps[1].text.count(THEIRS.failure) > steps[0].text.count(THEIRS.failure), "the search's answer"

    def records_each_event_once_and_no_secret(self):
        records = self.records(self.first)
        assert [(kind, text) for kind, _, text in records if kind in ("user", "assistant")] == [
            ("user", "Where did we leave off"),
            ("assistant", OURS.ending),
        ]
        assert sum(OURS.failure in text for _, _, text in records) == 1
        assert not any(THEIRS.failure in text or THEIRS.ending in text for _, _, text in records), "its own words"
        assert not holds(self.data, PASSWORD)

    def imports_what_it_recorded(self):
        elsewhere = self.data.with_name("imported")
        self.memlab("import", self.host.transcript(self.first), data=elsewhere)
        assert sorted(self.records(self.first, elsewhere)) == sorted(self.records(self.first))

    def hands_over_to_another_host(self):
        _, steps = self.turn(self.other, "How many days is the retention window?", self.fail(self.other, OURS))
        assert "45 days" in said(steps[0])
        assert OURS.remedy in said(steps[1])

    def is_silent_for_a_routine_order_and_speaks_once_after_a_failure(self):
        host = self.host
        replies = [self.fail(host, THEIRS), host.shell("echo looking"), *self.listings()]
        delegation = host.delegate("SUBTASK read the quota file")
        self.row["subagents"] = "yes" if delegation else "it has none"
        if delegation:
            (self.project / "quota.txt").write_text(SUBAGENTS_FACT)
            replies += [Reply(calls=[host.shell("cat quota.txt")], when="SUBTASK", unless="Commit this"), *delegation]
        self.second, (opening, failed, later, *_) = self.turn(host, "Commit this", *replies)
        assert said(opening) == ""
        assert THEIRS.remedy in said(failed)
        assert later.text.count(THEIRS.remedy) == 1
        assert later.text.index(THEIRS.remedy) < later.text.index("echo looking"), "it keeps its place, for the cache"

    def resumes_and_answers_a_question_about_the_past(self):
        host = self.host
        prompt = "Why did we keep the batch size of the invoice migration, and what is the walrus quota?"
        filling = Reply(calls=[host.shell("echo full")], tokens=host.full)
        session, steps = self.turn(host, prompt, filling, SUMMARY, session=self.second)
        host.finish_compaction(session)
        assert session == self.second
        assert "time out on the replica" in said(steps[0])
        assert (SUBAGENTS_FACT in said(steps[0])) == (self.row["subagents"] == "yes")
        prompts = [text for kind, agent, text in self.records(session) if kind == "user" and not agent]
        assert prompts == ["Commit this", prompt], "a subagent's task is not the user's word"
        self.row["archiving"] = "yes" if any(RECEIPT_MARK in step.text for step in steps) else "no"

    def answers_the_command_with_no_model_call(self):
        requests = len(self.model.requests)
        self.host.command("set limit 7", self.second)
        assert len(self.model.requests) == requests
        assert self.limit(self.second) == 7
        self.row["command"] = f"`{self.host.command_word}`"

    def limit(self, session):
        with Lab(self.data, background=False) as lab:
            return lab.session(session).settings.limit

    def brings_back_what_left_the_context_in_a_fork_but_nothing_said_while_off(self):
        past = self.own_records(self.second)
        self.turn(self.host, "The okapi is secret", session=self.second, MEMLAB="off")
        self.model.script(FORKS_ANSWER)
        fork = self.host.fork(QUESTION, self.second)
        assert fork != self.second
        assert ERROR in said(self.model.last)
        # A fork does not know which of its parent's packets it still sees, so one of those may hold the line too.
        assert self.model.last.text.count(ERROR) == said(self.model.last).count(ERROR)
        assert packets(self.model.last)[-1].count(ERROR) == 1
        assert self.limit(fork) == 7
        assert self.own_records(fork) == past + Counter([("user", QUESTION), ("assistant", FORKS_ANSWER)])
        assert not holds(self.data, "okapi")

    def passes_doctor_and_uninstalls(self):
        report = self.memlab("doctor", check=False)
        assert "has loaded memlab" in report
        assert re.findall(r"(?m)^FAIL +([^,\n]*)", report) == list(self.host.doctor_finds), report
        self.host.stop()
        self.memlab("uninstall", self.host.name)
        assert "has loaded memlab" not in self.memlab("doctor")


def said(request):
    return "\n".join(packets(request))


def documented_rows():
    """Return the first table of docs/hosts.md, by the hosts' titles."""
    table = re.search(r"(?m)(^\|.*\n)+", TABLE.read_text("utf-8"))[0]
    heading, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines())
    return {re.match(r"\[(.+?)\]", row[0])[1]: dict(zip(heading[1:], row[1:], strict=True)) for row in rows}


@pytest.fixture(params=drivers.DRIVERS, ids=lambda driver: driver.title.replace(" ", "-"))
def story(request, tmp_path):
    second_host = drivers.Codex if request.param is drivers.Claude else drivers.Claude  # the quickest to start
    with ExitStack() as stack:
        host = request.param(tmp_path / "a b 项目", stack.enter_context(MockModel()))
        other = second_host(tmp_path / "other", stack.enter_context(MockModel()))
        other.rig.project, other.rig.memlab_home = host.rig.project, host.rig.memlab_home
        host.rig.configure("share = true")
        for driver in (host, other):
            stack.callback(driver.stop)
            driver.install()
        yield Story(host, other)


def test_what_every_host_must_do(story):
    story.picks_up_from_another_host_and_offers_the_tools()
    story.records_each_event_once_and_no_secret()
    story.imports_what_it_recorded()
    story.hands_over_to_another_host()
    story.is_silent_for_a_routine_order_and_speaks_once_after_a_failure()
    story.resumes_and_answers_a_question_about_the_past()
    story.answers_the_command_with_no_model_call()
    story.brings_back_what_left_the_context_in_a_fork_but_nothing_said_while_off()
    story.passes_doctor_and_uninstalls()
    assert story.row == documented_rows()[story.host.title]


def test_the_table_lists_exactly_the_hosts_that_are_tested():
    assert list(documented_rows()) == [driver.title for driver in drivers.DRIVERS]
