"""A third-party plugin: masks a company's badge numbers, and adds `/memory-lab tally`.

Run it with `python examples/plugin.py`. To have hosts load it, name it in your own package's pyproject.toml:

    [project.entry-points.memlab]
    badges = "plugin"
"""

import re
import sys
import tempfile

from memlab import Command, CommandResult, Event, Lab, hookimpl

BADGE = re.compile(r"\bEMP-\d{6}\b")


@hookimpl
def memlab_redactor():
    return lambda text: BADGE.sub("[badge]", text)


def tally(conversation, kind):
    records = [record for record in conversation.store.after(0) if kind in ("", record.kind)]
    return CommandResult(f"{len(records)} records.", {"records": len(records)})


@hookimpl
def memlab_commands():
    return [Command("tally", tally, "Count the records, or those of one kind.", "[kind]")]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, Lab(home, plugins=[sys.modules[__name__]]) as lab:
        session = lab.session("example")
        session.ingest([Event(id="e1", kind="user", text="Give EMP-204817 access to the build server.")])
        print(session.command("read e1").text)
        print(session.command("tally user").text)
