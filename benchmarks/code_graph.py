"""Measures the code graph on a folder of source: its speed, and its users against the language's own tools.

    pip install jedi
    pip install --no-deps --target /tmp/source rich==14.0.0
    python benchmarks/code_graph.py /tmp/source
    python benchmarks/code_graph.py GO_MODULE --suffix .go --server gopls
    python benchmarks/code_graph.py TS_PROJECT --suffix .ts --server "typescript-language-server --stdio"

jedi says where each name in the folder leads. A file is a true user of a definition if a name in it leads there.
A file in which jedi can follow none of the names that match is counted apart, since nothing is known of it.
A language server is asked for each definition's references instead.
The answers are kept beside the folder, so only the first run is slow. With `--symbols 0` only the speed is measured.
"""

import argparse
import json
import random
import re
import shlex
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import unquote, urlsplit

from rig import MEMLAB, environment, python_start, seconds

from memlab import Lab
from memlab.code.checkout import Checkout
from memlab.code.facts import Symbol
from memlab.code.graph import Graph
from memlab.code.users import Sureness, users_of
from memlab.library import shelf

Truth = tuple[list[str], list[str]]  # the files that use a definition, and those of which nothing is known
_LANGUAGES = {".go": "go", ".ts": "typescript", ".js": "javascript", ".rs": "rust", ".java": "java"}


def sample(graph: Graph, suffix: str, size: int) -> dict[Symbol, int]:
    """Draw definitions, each with its line. Those that are not called by their name, such as `__eq__`, are left out."""
    lines: dict[Symbol, int] = {}
    for file in sorted(graph.packages()):
        for one in graph.definitions_in(file):
            if file.endswith(suffix) and not one.name.startswith("__") and one.name != "constructor":
                lines.setdefault(Symbol(file, "", one.owner, one.name), one.line)
    return dict(random.Random(0).sample(list(lines.items()), min(size, len(lines))))


def ask_jedi(folder: Path, symbols: dict[Symbol, int]) -> Iterator[Truth]:
    import jedi

    project, names, uses = jedi.Project(folder), {symbol.name for symbol in symbols}, defaultdict(list)
    for path in sorted(folder.rglob("*.py")):
        script = jedi.Script(path=path, project=project)
        for name in script.get_names(all_scopes=True, definitions=True, references=True):
            is_import = name.is_definition() and "import" in name.description + name.get_line_code()
            if name.name in names and (is_import or not name.is_definition() or name.type != "statement"):
                found = script.goto(name.line, name.column, follow_imports=True)
                places = [f"{one.module_path}:{one.full_name}" for one in found]
                uses[name.name].append((path.relative_to(folder).as_posix(), places))
    for symbol in symbols:
        start, end = f"{folder / symbol.file}:", f".{Path(symbol.file).stem}.{symbol.full_name}"
        end = end.replace("__init__", Path(symbol.file).parent.name)
        true = [file for file, places in uses[symbol.name] if any(_is(place, start, end) for place in places)]
        yield true, [file for file, places in uses[symbol.name] if not places]


def _is(place: str, start: str, end: str) -> bool:
    return place.startswith(start) and f".{place.removeprefix(start)}".endswith(end)


class LanguageServer:
    def __init__(self, command: str, folder: Path) -> None:
        self._process = subprocess.Popen(
            shlex.split(command), cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        options = {"tsserver": {"useSyntaxServer": "never"}}  # which answers from one file while the project loads
        self.ask("initialize", processId=None, rootUri=folder.as_uri(), capabilities={}, initializationOptions=options)
        self.tell("initialized")

    def tell(self, method: str, id: dict[str, str] | None = None, **params: object) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **(id or {})}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()

    def ask(self, method: str, **params: object) -> Any:
        self.tell(method, {"id": method}, **params)
        while True:
            headers = b"".join(iter(lambda: self._process.stdout.readline().strip(), b""))
            message = json.loads(self._process.stdout.read(int(re.search(rb"Length: (\d+)", headers)[1])))
            if message.get("id") == method:
                return message.get("result")

    def close(self) -> None:
        self._process.communicate()


def ask_server(command: str, folder: Path, symbols: dict[Symbol, int]) -> Iterator[Truth]:
    with closing(LanguageServer(command, folder)) as server:
        for path in sorted({folder / symbol.file for symbol in symbols}):
            opened = {"uri": path.as_uri(), "languageId": _LANGUAGES[path.suffix], "version": 1}
            server.tell("textDocument/didOpen", textDocument={**opened, "text": path.read_text(encoding="utf-8")})
        for symbol, line in symbols.items():
            path = folder / symbol.file
            text = path.read_text(encoding="utf-8").split("\n")[line - 1]
            name = re.match(rf"(?:func \(.*?\))?.*?(?<![\w$])({re.escape(symbol.name)})(?![\w$])", text)
            found = server.ask(
                "textDocument/references",
                textDocument={"uri": path.as_uri()},
                position={"line": line - 1, "character": name.start(1)},
                context={"includeDeclaration": False},
            )
            paths = [Path(unquote(urlsplit(one["uri"]).path)) for one in found or ()]
            yield [path.relative_to(folder).as_posix() for path in paths if path.is_relative_to(folder)], []


def compare(folder: Path, graph: Graph, given: argparse.Namespace) -> None:
    symbols = sample(graph, given.suffix, given.symbols)
    cache = folder.with_name(f"{folder.name}-users-{given.symbols}.json")
    if not cache.exists():
        truths = ask_server(given.server, folder, symbols) if given.server else ask_jedi(folder, symbols)
        cache.write_text(json.dumps(list(truths)))
    counts: Counter[tuple[str, object, str]] = Counter()
    for symbol, (true, unknown) in zip(symbols, json.loads(cache.read_text()), strict=True):
        group = "members" if symbol.owner else "top level"
        found = {user.file: user.sureness for user in users_of(graph, folder.name, symbol)}
        for file in {*true, *found} - {symbol.file}:
            verdict = "right" if file in true else "unknown" if file in unknown else "wrong"
            counts[group, found.get(file), verdict] += 1
            if given.misses and (file not in found or (verdict == "wrong" and found[file] is Sureness.SURE)):
                print("   ", found.get(file, "missed"), symbol.file, symbol.full_name, "in", file)
    for group in ("top level", "members"):
        report(group, counts)


def report(group: str, counts: Counter[tuple[str, object, str]]) -> None:
    true = sum(counts[group, level, "right"] for level in (*Sureness, None))
    print(f"{group}: {true} true users in other files")
    found = 0
    for level in Sureness:
        right, wrong, unknown = (counts[group, level, verdict] for verdict in ("right", "wrong", "unknown"))
        found += right
        precision = f"{right / (right + wrong):.1%}" if right + wrong else "-"
        print(
            f"  {level.name:9} right {right:4}  wrong {wrong:4}  unknown {unknown:4}  "
            f"precision {precision:>6}  recall so far {found / max(1, true):.1%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--suffix", default=".py")
    parser.add_argument("--server", help="the command of a language server")
    parser.add_argument("--symbols", type=int, default=300)
    parser.add_argument("--misses", action="store_true", help="list what was missed, and what was sure but wrong")
    given = parser.parse_args()
    folder = given.folder.resolve()
    lines = sum(path.read_bytes().count(b"\n") for path in folder.rglob(f"*{given.suffix}"))
    with tempfile.TemporaryDirectory() as home:
        command, options = [*MEMLAB, "library", "add", "."], {"cwd": folder, "env": environment(home), "check": True}
        first, *again = (seconds(subprocess.run, command, capture_output=True, **options) for _ in range(6))
        print(f"`memlab library add` of {lines:,} lines: {first:.2f} s; unchanged {median(again):.2f} s")
        print(f"P: {python_start() * 1000:.1f} ms")
        if given.symbols:
            with Lab(home, background=False) as lab:
                conversation = lab.session("benchmark", workspace=folder).conversation
                with closing(Checkout(conversation, shelf.books(conversation)[0])) as checkout:
                    compare(folder, checkout.graph, given)


if __name__ == "__main__":
    main()
