"""Measures the code graph on a folder of Python source: its speed, and its users against those that jedi finds.

    pip install jedi
    pip install --no-deps --target /tmp/source rich==14.0.0
    python benchmarks/code_graph.py /tmp/source --symbols 300

jedi says where each name in the folder leads. A file is a true user of a definition if a name in it leads there.
A file in which jedi can follow none of the names that match is counted apart, since nothing is known of it.
Its answers are kept beside the folder, so only the first run is slow. With `--symbols 0` only the speed is measured.
"""

import argparse
import json
import random
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

from memlab import Lab
from memlab.code.checkout import Checkout
from memlab.code.facts import Symbol
from memlab.code.graph import Graph
from memlab.code.users import Sureness, users_of
from memlab.library import shelf


def sample(graph: Graph, size: int) -> list[Symbol]:
    """Draw definitions. Those that Python calls by itself, such as `__eq__`, are left out."""
    symbols = {
        Symbol(file, "", one.owner, one.name): None
        for file in sorted(graph.packages())
        for one in graph.definitions_in(file)
        if file.endswith(".py") and not one.name.startswith("__")
    }
    return random.Random(0).sample(list(symbols), min(size, len(symbols)))


def ask_jedi(folder: Path, names: set[str]) -> list[tuple[str, str, list[str]]]:
    """List each use of these names: its file, the name, and the full names that it leads to."""
    import jedi

    project, uses = jedi.Project(folder), []
    for path in sorted(folder.rglob("*.py")):
        script = jedi.Script(path=path, project=project)
        for name in script.get_names(all_scopes=True, definitions=True, references=True):
            is_import = name.is_definition() and "import" in name.description + name.get_line_code()
            if name.name in names and (is_import or not name.is_definition() or name.type != "statement"):
                found = script.goto(name.line, name.column, follow_imports=True)
                places = [f"{one.module_path}:{one.full_name}" for one in found]
                uses.append((path.relative_to(folder).as_posix(), name.name, places))
    return uses


def compare(folder: Path, graph: Graph, size: int, misses: bool) -> None:
    symbols = sample(graph, size)
    cache = folder.with_name(f"{folder.name}-jedi-{size}.json")
    if not cache.exists():
        cache.write_text(json.dumps(ask_jedi(folder, {symbol.name for symbol in symbols})))
    uses = defaultdict(list)
    for file, name, places in json.loads(cache.read_text()):
        uses[name].append((file, places))
    counts: Counter[tuple[str, object, str]] = Counter()
    for symbol in symbols:
        group = "members" if symbol.owner else "top level"
        start, end = f"{folder / symbol.file}:", f".{Path(symbol.file).stem}.{symbol.full_name}"
        end = end.replace("__init__", Path(symbol.file).parent.name)
        true = {file for file, places in uses[symbol.name] if any(_is(place, start, end) for place in places)}
        unknown = {file for file, places in uses[symbol.name] if not places}
        found = {user.file: user.sureness for user in users_of(graph, folder.name, symbol)}
        for file in (true | set(found)) - {symbol.file}:
            verdict = "right" if file in true else "unknown" if file in unknown else "wrong"
            counts[group, found.get(file), verdict] += 1
            if misses and (file not in found or (verdict == "wrong" and found[file] is Sureness.SURE)):
                print("   ", found.get(file, "missed"), symbol.file, symbol.full_name, "in", file)
    for group in ("top level", "members"):
        report(group, counts)


def _is(place: str, start: str, end: str) -> bool:
    return place.startswith(start) and f".{place.removeprefix(start)}".endswith(end)


def report(group: str, counts: Counter[tuple[str, object, str]]) -> None:
    true = sum(counts[group, level, "right"] for level in (*Sureness, None))
    print(f"{group}: {true} true users in other files")
    found = 0
    for level in Sureness:
        right, wrong, unknown = (counts[group, level, verdict] for verdict in ("right", "wrong", "unknown"))
        found += right
        precision = f"{right / (right + wrong):.1%}" if right + wrong else "-"
        print(
            f"  {level.name:9} right {right:4}  wrong {wrong:4}  jedi cannot tell {unknown:4}  "
            f"precision {precision:>6}  recall so far {found / max(1, true):.1%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--symbols", type=int, default=300)
    parser.add_argument("--misses", action="store_true", help="list what was missed, and what was sure but wrong")
    given = parser.parse_args()
    folder = given.folder.resolve()
    lines = sum(path.read_bytes().count(b"\n") for path in folder.rglob("*.py"))
    with tempfile.TemporaryDirectory() as home, Lab(home, background=False) as lab:
        session = lab.session("benchmark", workspace=folder)
        for label in (f"add {lines:,} lines of Python", "add again"):
            wall, cpu = time.perf_counter(), time.process_time()
            result = session.command(f"library add {folder}")
            print(f"{label}: {time.perf_counter() - wall:.2f} s, {time.process_time() - cpu:.2f} s of CPU")
            assert result.ok, result.text
        if given.symbols:
            with closing(Checkout(session.conversation, shelf.books(session.conversation)[0])) as checkout:
                compare(folder, checkout.graph, given.symbols, given.misses)


if __name__ == "__main__":
    main()
