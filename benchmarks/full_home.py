"""A data folder with sharing, notes, rules, the persona, and a book with code.

Its text is Python's own library and reference manual, which nothing was tuned to. Sync is set up by whoever uses it,
since a copy of a data folder counts as another machine.
"""

import ast
import json
import shutil
import sys
import sysconfig
from datetime import datetime, timedelta
from itertools import count, cycle, islice
from pathlib import Path
from pydoc_data.topics import topics
from uuid import uuid4

from memlab import Event, Lab, Runtime

RECORDS, CONVERSATIONS, NOTES, RULES, CHAPTERS = 400, 100, 50, 3, 8  # at scale 1
OTHERS_RECORDS = 40
TIMED = "timed"  # the id of the long conversation
FAILURE = "Exit code 1\nFAILED test_{module}.py::test_{name} - NameError: name '{name}_value' is not defined"
_LIBRARY = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
_BETWEEN = timedelta(hours=5)  # from one conversation to the next
_HABITS = ("Never push to main.", "Always run the linter before you commit.", "Don't add new dependencies.")


def functions():
    """Yield the file, name, docstring and following lines of each function that has a docstring, over and over."""
    for path in cycle(_LIBRARY):
        source = path.read_text(encoding="utf-8")
        lines = source.splitlines()
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.FunctionDef) and ast.get_docstring(node):
                yield path, node.name, ast.get_docstring(node), lines[node.lineno - 1 :][:160]


def sayings():
    """Yield sentences that can be saved as notes."""
    firsts = (" ".join(said.split()[:12]) for _, _, said, _ in functions())
    return (words for words in firsts if words.replace(" ", "").rstrip(".").isalpha())


def call(tool, arguments, result, is_error=False):
    id = uuid4().hex
    yield {"kind": "tool_call", "text": json.dumps(arguments), "tool": tool, "call_id": id}
    yield {"kind": "tool_result", "text": result, "tool": tool, "call_id": id, "is_error": is_error}


def turns(workspace):
    """Each turn asks about a function and reads it. Every third also has a failed test, and the edit that mends it."""
    for number, (path, name, said, lines) in enumerate(functions()):
        file = workspace / path.name
        if not file.exists():
            shutil.copyfile(path, file)
        habit = _HABITS[number % len(_HABITS)] if number % 25 == 0 else ""
        asked = f"What does {name} in {path.name} do? {said.splitlines()[0]} {habit}"
        yield {"kind": "user", "text": asked.strip(), "branch": f"work/{path.stem}"}
        yield from call("Read", {"file_path": str(file)}, "\n".join(lines))
        if number % 3 == 0:
            test = {"command": f"pytest test_{path.name}"}
            yield from call("Bash", test, FAILURE.format(module=path.stem, name=name), is_error=True)
            yield from call("Edit", {"file_path": str(file), "old_string": name, "new_string": lines[0]}, "Updated.")
            yield from call("Bash", test, "1 passed")
        yield {"kind": "assistant", "text": said}


def events(rows, number, start):
    """Take about this many rows, up to the end of a turn."""
    for at in count():
        row = next(rows)
        yield Event(uuid4().hex, at=start + timedelta(seconds=5 * at), **row)
        if at + 1 >= number and row["kind"] == "assistant":
            return


def write_chapters(folder, chapters):
    folder.mkdir()
    for name, text in chapters:
        (folder / f"{name}.rst").write_text(text, encoding="utf-8")


def run(session, line):
    result = session.command(line)
    if not result.ok:
        sys.exit(f"{line}: {result.display}")
    return result.data


def build(folder, scale):
    """Every fifth conversation is of a second project. One more ran in a folder that is gone."""
    project, elsewhere = folder / "project", folder / "elsewhere"
    for workspace in (project, elsewhere):
        (workspace / ".git").mkdir(parents=True)
        (workspace / ".git/HEAD").write_text("ref: refs/heads/main\n")
    chapters = sorted(topics.items())
    write_chapters(project / "docs", chapters[: round(CHAPTERS * scale)])
    write_chapters(folder / "manual", chapters[-round(CHAPTERS * scale) :])
    rows = {workspace: turns(workspace) for workspace in (project, elsewhere)}
    others, records = round(CONVERSATIONS * scale) - 1, round(RECORDS * scale)
    start = datetime.now() - (others + 2) * _BETWEEN
    with Lab(folder / "home", runtime=Runtime.TERMINAL) as lab:
        for number in range(others):
            workspace = elsewhere if number % 5 == 0 else project
            other = lab.session(f"other-{number}", workspace, host="claude-code")
            other.ingest(events(rows[workspace], OTHERS_RECORDS, start + number * _BETWEEN))
        lab.session("moved", folder / "gone").ingest(events(rows[project], OTHERS_RECORDS, start))
        session = lab.session(TIMED, project, host="dsh")
        session.offer_continue(other.id)
        recent = min(records // 2, 200)
        session.ingest(events(rows[project], records - recent, start + others * _BETWEEN))
        session.compacted()
        session.ingest(events(rows[project], recent, datetime.now() - timedelta(hours=1)))
        words = sayings()
        for line in (
            *(f"remember {one}" for one in islice(words, round(NOTES * scale))),
            *(f"rule {one}" for one in islice(words, RULES)),
            "config set persona on",
            "share on",
            f"library add {project}",
            "recall header --all",
        ):
            run(session, line)
        assert session.tool("memory_note", {"kind": "persona", "text": next(words), "reason": "They said so."}).ok


def fresh_copy(cache, scale):
    """Return a folder as `build` left it. It is always at the same place, since the data names paths within it."""
    folder, built = cache / f"full-{scale:g}", cache / f"full-{scale:g}-built"
    shutil.rmtree(folder, ignore_errors=True)
    if not built.exists():
        build(folder, scale)
        folder.rename(built)
    return shutil.copytree(built, folder)
