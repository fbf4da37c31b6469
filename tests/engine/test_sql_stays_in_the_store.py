"""Only memlab/store knows the tables of records.db, and only lifecycle.py changes a record's state."""

import ast
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from memlab.store.schema import MIGRATIONS

ROOT = Path(__file__).parents[2]
STORE = ROOT / "memlab" / "store"
FILES = [path for top in ("memlab", "host_adapters", "benchmarks", "examples") for path in (ROOT / top).rglob("*.py")]
QUERYING = {"rows", "value", "peek", "write"}  # the methods of Database that take SQL, or give a connection


def table_names():
    with closing(sqlite3.connect(":memory:")) as db:
        for migration in MIGRATIONS:
            migration(db)
        return {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def strings(tree):
    return [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def offences(source):
    """Another database may have a table of the same name, if the file that queries it also creates it."""
    tree = ast.parse(source)
    tables = table_names() - set(re.findall(r"CREATE TABLE (\w+)", source))
    names_table = re.compile(rf"\b(?:FROM|JOIN|INTO|UPDATE) ({'|'.join(tables)})\b")
    found = [text for text in strings(tree) if names_table.search(text)]
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and node.attr in QUERYING and ast.unparse(node.value).endswith("store.db"):
            found.append(ast.unparse(node))
        if isinstance(node, ast.withitem) and node.optional_vars and "store.write(" in ast.unparse(node):
            found.append(ast.unparse(node))
        if isinstance(node, ast.alias) and node.name in ("select_records", "first_record", "move_where"):
            found.append(node.name)
    return found


def test_no_file_outside_the_store_has_sql_on_its_tables():
    outside = [path for path in FILES if STORE not in path.parents]
    found = {str(path.relative_to(ROOT)): offences(path.read_text("utf-8")) for path in outside}
    assert len(found) > 100 and {path: texts for path, texts in found.items() if texts} == {}


@pytest.mark.parametrize(
    "source",
    [
        "sql = f'SELECT {columns} FROM records'",
        "conversation.store.db.rows(sql)",
        "with store.write() as db: pass",
        "from memlab.store.record import select_records",
    ],
)
def test_the_check_sees_each_way_to_the_tables(source):
    assert offences(source)


def test_only_the_table_of_transitions_changes_a_state():
    sets_state = re.compile(r"UPDATE records SET (?:(?!WHERE)[^\"])*(?:\b(?:state|forgotten)|\{\w+\}) =")
    changing = [path.name for path in STORE.glob("*.py") if sets_state.search(path.read_text("utf-8"))]
    assert changing == ["lifecycle.py"]
