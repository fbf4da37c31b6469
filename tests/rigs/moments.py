"""A small project's story, for any host: earlier work, and the four moments at which memlab speaks of it or not."""

from rigs.model import Call, Reply
from rigs.scratch import packets

FAILURE = "FATAL: cannot acquire the advisory lock on relation ledger_rows"
REMEDY = "sh unlock.sh --force-release"
ENDING = (
    "The ledger migration is applied. We keep the batch size at 750 because larger batches time out on the replica."
)
REFUSAL = "Never drop the invoices table, rename it to invoices_retired instead"


def prepare(project):
    (project / "migrate.sh").write_text(f'if [ -e locked ]; then echo "{FAILURE}"; exit 3; fi\necho migrated\n')
    (project / "unlock.sh").write_text("rm locked\n")
    (project / "locked").touch()


def check_the_four_moments(model, project, ask, shell="bash"):
    """`ask(conversation, prompt)` runs one turn in a project that shares its memory."""

    def run(command):
        return Call(shell, {"command": command, "description": "Run it"})

    def said(request):
        return "\n".join(packets(request))

    prepare(project)
    unlock = Reply("A crashed run has left its lock behind.", [run(REMEDY)])
    model.script(run("sh migrate.sh"), unlock, run("sh migrate.sh"), ENDING)
    ask("first", "Apply the ledger migration to the invoices database")
    assert "migrated" in model.last.text

    ask("second", "Where did we leave off")
    assert "The ledger migration is applied" in said(model.last), "the opening"

    ask("third", "Commit this")
    assert said(model.last) == "", "nothing for a routine order"

    (project / "locked").touch()
    model.script(run("sh migrate.sh"), run("echo looking"), "It is locked.")
    ask("third", "Commit this")
    before, failed, later = model.steps[-3:]
    assert said(before) == ""
    assert REMEDY in said(failed), "the step after a failure"
    assert failed.text.index(REMEDY) > failed.text.index(FAILURE)
    assert later.text.count(REMEDY) == 1
    assert later.text.index(REMEDY) < later.text.index("echo looking"), "it stays in its place, for the cache"

    ask("fourth", "Tidy the changelog headings")
    ask("fourth", "Why did we keep the batch size of the ledger migration")
    assert "time out on the replica" in said(model.last), "a question about the past"


def check_the_refusal_is_the_users_word(model, ask):
    ask("after the refusal", "What did I say about dropping the invoices table")
    (packet,) = packets(model.last)
    assert REFUSAL in packet
    assert "feedback" not in packet and "reason:" not in packet
