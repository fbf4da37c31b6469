"""A book's passage, the line after an edit and the persona, as the model gets them in real hosts."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from rigs import drivers
from rigs.code import SHOP, write
from rigs.documents import GUIDE, REFUNDS
from rigs.model import Call, MockModel, Reply
from rigs.scratch import packets
from rigs.terminal import wait_until

from memlab import Lab
from memlab.code.findings import Findings

PASSAGE = "docs/guide.md › Harbour handbook › Tickets › Refunds ●] A ticket is refunded in full until 36 hours"
LINE = "The signature of `total` in shop/prices.py changed. Its users that you have not edited: "
PERSONA = "Prefers the diff first, and no summary."


@pytest.fixture(params=[drivers.Claude, drivers.Dsh], ids=lambda driver: driver.name)
def host(request, tmp_path):
    with MockModel() as model:
        host = request.param(tmp_path, model)
        host.rig.configure("persona = true")
        write(host.rig.project, {**SHOP, "docs/guide.md": GUIDE})
        try:
            host.install()
            yield host
        finally:
            host.stop()


def has_parsed_the_edit(host, session):
    with Lab(host.rig.memlab_home, background=False) as lab:
        return Findings(lab.session(session).conversation).through


def test_a_passage_a_changed_signature_and_the_persona_reach_the_model(host):
    model, read, edit, note = host.model, "read", "edit", host.search_tool.replace("search", "note")
    if isinstance(host, drivers.Claude):
        read, edit = "Read", "Edit"
        host.rig.command[-1] += f",{edit},{note}"  # the allowed tools
    session = host.ask("Hello.")
    host.command("library add .", session)

    file, parsed = {"file_path": str(host.rig.project / "shop/prices.py")}, threading.Event()
    model.script(
        Call(read, file),
        Call(edit, {**file, "old_string": "total(items)", "new_string": "total(items, currency)"}),
        Reply(calls=[host.shell("true")], release=parsed),  # no hook waits for the parser
        Call(note, {"kind": "persona", "text": PERSONA, "reason": "They asked for it twice."}),
        "Done.",
    )
    with ThreadPoolExecutor() as pool:
        turn = pool.submit(host.ask, REFUNDS, session)
        wait_until(lambda: turn.done() or has_parsed_the_edit(host, session))
        parsed.set()
        turn.result()
    passage, line = packets(model.last)
    assert PASSAGE in passage
    assert f"{LINE}shop/__init__.py, shop/bill.py, shop/cart.py (sure, by import or type)." in line

    host.ask(REFUNDS, session)
    assert model.last.text.count(PASSAGE) == model.last.text.count(LINE) == 1

    host.ask("Rename the helper.")
    (opening,) = packets(model.last)
    assert f"always win over it:\n> {PERSONA}" in opening
    assert not any(log.read_text().strip() for log in host.rig.memlab_home.rglob("faults.jsonl"))
