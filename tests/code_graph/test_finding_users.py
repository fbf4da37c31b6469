"""`about SYMBOL` gives a definition and the files that use it."""

import subprocess
import sys

import pytest
from rigs.code import users, write
from rigs.events import files_holding

LANGUAGES = {
    "python": (
        "Cart.add",
        "def add(self, item: str) -> None",
        {
            "src/app/cart.py": "class Cart:\n    def add(\n        self, item: str,  # é\n    ) -> None: ...\n",
            "src/app/__init__.py": "from .cart import Cart as Basket\n",
            "sure.py": "import app\ndef f(one: app.Basket):\n    one.add('x')\n",
            "likely.py": "from app.cart import Cart\ndef f(shop):\n    shop.cart.add('x')\n",
            "name_only.py": "def f(thing):\n    thing.add(1)\n",
            "other.py": "import operator\noperator.add(1, 2)\ndef f(add):\n    add()\n",
        },
    ),
    "javascript": (
        "price",
        "function price(item)",
        {
            "lib/price.js": "function price(item) { return 1 }\nmodule.exports = price\n",
            "sure.js": "const cost = require('./lib/price')\ncost(1)\n",
            "name_only.js": "price(2)\n",
            "other.js": "function price() {}\nprice()\n",
        },
    ),
    "typescript": (
        "price",
        "price = (item: Item): number",
        {
            "src/lib/price.ts": "export const price = (item: Item): number => 1\n",
            "src/lib/index.ts": "export * from './price.js'\n",
            "sure.tsx": "import * as lib from '@/lib'\nconst a = <p>{lib.price(1)}</p>\n",
            "name_only.ts": "import { price } from 'a-workspace'\n",
            "other.ts": "function f(price: number) { return price }\n",
        },
    ),
    "typescript fields": (
        "Props.label",
        "label?: string",
        {
            "props.ts": "export interface Props { label?: string }\n",
            "likely.tsx": "import { Props } from './props'\nconst Tag = ({ label }: Props) => <b>{label}</b>\n",
            "other.ts": "function f(label: string) { return label }\n",
        },
    ),
    "go": (
        "Cart.Add",
        "func (c *Cart) Add(n int) error",
        {
            "go.mod": "module example.test/shop\n",
            "cart/cart.go": "package cart\ntype Cart struct{}\n",
            "cart/add.go": "package cart\nfunc (c *Cart) Add(n int) error { return nil }\n",
            "sure.go": 'package main\nimport "example.test/shop/cart"\nfunc a(c *cart.Cart) { c.Add(1) }\n',
            "name_only.go": "package main\nfunc b() { find().Add(1) }\n",
            "other.go": 'package main\nimport "sync"\nfunc c(w sync.WaitGroup) { w.Add(1) }\n',
        },
    ),
    "rust": (
        "Cart::open",
        "pub fn open(size: u8) -> Self",
        {
            "Cargo.toml": '[package]\nname = "my-shop"\n',
            "src/lib.rs": "mod cart;\npub use crate::cart::{self, Cart};\n",
            "src/cart.rs": "pub struct Cart;\nimpl Cart { #[inline] pub fn open(size: u8) -> Self { Cart } }\n",
            "tests/sure.rs": "use my_shop::Cart as C;\nfn a() { C::open(1); }\n",
            "src/likely.rs": "use super::cart::*;\nfn b() { assert!(Cart::open(1)); }\n",
            "src/other.rs": 'use std::fs::File;\nfn c() { File::open("a"); }\n',
        },
    ),
    "java": (
        "Cart#add",
        "public void add(int n)",
        {
            "a/Cart.java": "package shop.cart;\npublic class Cart { @Deprecated public void add(int n) {} }\n",
            "b/sure.java": "package shop;\nimport shop.cart.*;\nclass A { void f(Cart c) { c.add(1); } }\n",
            "a/likely.java": "package shop.cart;\nclass B extends Cart { void f() { add(1); } }\n",
            "b/other.java": "package shop;\nimport java.util.List;\nclass C { void f(List<A> l) { l.add(1); } }\n",
        },
    ),
}


@pytest.mark.parametrize(("name", "signature", "files"), LANGUAGES.values(), ids=LANGUAGES)
def test_each_language_gives_the_signature_and_says_how_sure_each_user_is(lab, tmp_path, name, signature, files):
    write(tmp_path / "code", files)
    session = lab.session("one", tmp_path / "code")
    assert session.command(f"library add {tmp_path / 'code'}").ok
    assert f" · {signature}\n" in session.command(f"about {name}").text
    levels = {file: file.rpartition("/")[2].partition(".")[0] for file in files}
    expected = {file: level for file, level in levels.items() if level in ("sure", "likely", "name_only")}
    found = users(session, name)
    assert {file: level for file, level in found.items() if file in expected or levels[file] == "other"} == {
        **expected,
        **({"other.js": "sure"} if "other.js" in files else {}),  # of its own function of that name
    }


def test_a_namesake_is_kept_apart_and_the_answer_follows_the_files(agent, shop):
    assert set(users(agent.session, "prices.total")) == {"shop/__init__.py", "shop/cart.py", "shop/bill.py"}
    (shop / "shop/bill.py").unlink()
    write(shop, {"new.py": "from shop import total"})
    assert set(users(agent.session, "prices.total")) == {"shop/__init__.py", "shop/cart.py", "new.py"}


def test_the_model_gets_places_and_no_source_text(agent):
    text = agent.session.tool("memory_search", {"file": "total"}).text
    assert "shop/prices.py:1" in text
    assert "shop/cart.py:1" in text
    assert "items" not in text


def test_secrets_values_and_withheld_files_are_not_stored(agent, shop, home):
    key = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    write(shop, {"api.py": f'def fetch(url, token="{key}"): ...\nMOTTO = "plain words"\n', "vault.py": "def hush(): 0"})
    (home / "config.toml").write_text('never_store = ["vault.py"]')
    assert "def fetch(url, token=" in agent.session.command("about fetch").text
    assert [files_holding(home / "library", text) for text in (key, "plain words", "hush")] == [[], [], []]


def test_remove_restore_and_purge_reach_the_graph(agent, home):
    session = agent.session
    assert agent.change_total()
    assert "The code graph of the book shop has" in session.command("forget preview currency").text
    assert session.command("library remove shop").ok
    assert users(session, "total") == {}
    assert "cart.py" not in session.command("why").text
    assert session.command("library restore shop").ok
    assert users(session, "total")
    assert session.command("library remove shop").ok
    assert session.command("library purge shop").ok
    assert files_holding(home, "cart.py") == []


def test_a_damaged_graph_is_made_again(agent, home):
    agent.change_total()
    agent.session.conversation.home.background.close()  # so that no scan has the file open
    next(home.glob("library/*/code.db")).write_bytes(b"not a database" * 500)
    assert agent.session.command("why").ok
    assert users(agent.session, "Cart.due") == {"shop/bill.py": "sure"}


@pytest.mark.slow
def test_nothing_is_loaded_or_stored_until_a_book_has_code(tmp_path, home):
    write(tmp_path / "manual", {"a.md": "# Title\n\nWords."})
    program = """
import sys, memlab
with memlab.Lab(background=False) as lab:
    session = lab.session("one", sys.argv[1])
    assert session.command(f"library add {sys.argv[1]}").ok
    session.pre_step([memlab.Event("u", "user", "hello")])
    session.command("about total")
assert not {"ast_grep_py", "memlab.code.users"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program, str(tmp_path / "manual")], check=True)
    assert list(home.rglob("code*")) == []
