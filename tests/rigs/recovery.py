"""What has to hold after any mishap on the household's laptop."""

import time

from rigs import mishaps
from rigs.code import users
from rigs.household import DELETED, HIDDEN, NAME, PRIVATE, PURGED, UNWANTED, Chat
from rigs.traces import traces

from memlab.runtime.faults import Faults

UNEXPLAINED = {"internal_error", "store_error"}  # the codes that stand for a traceback
FAULTS = ("store_damaged", "index_damaged", "disk_error", "bad_export_list", "bad_settings_file")
_FORGOTTEN = (PURGED, HIDDEN, DELETED)
_QUESTION = "What did we say the safe opens with, what do I say at the door, and what was my diagnosis?"
_COMMANDS = (
    *("status", "sessions", "recall safe opens door about", "about total", "notes", "inbox", "library"),
    *("forget status", "sync status", "sync"),
)


def recover(household, forget_first, repeat=lambda household: None):
    """Go on working, and forget a name. Then run `doctor`, repeat what has failed, and look at everything.

    Returns what `doctor` reported as lost.
    """
    for step in (_forget, _work) if forget_first else (_work, _forget):
        step(household)
    lost = [check.text for check in household.doctor() if not check.ok]
    assert [check for check in household.doctor() if not check.ok] == []
    repaired = time.time()
    repeat(household)
    assert {*_forget(household)} <= {"ok", "no_preview", "not_found"}
    _sync(household)
    _check_what_stays(household)
    _check_what_is_gone(household)
    logs = household.folder.glob("*/data/**/faults.jsonl")
    faults = [fault for log in logs for fault in Faults(log, bool).all()]
    assert [fault for fault in faults if fault.at > repaired or fault.code not in FAULTS] == []
    return lost


def _sync(household):
    """A damaged object is found by the one machine, and then mended by the other."""
    results = []
    for machine in household.machines * 3:
        results.append(machine.attempt("sync"))
        if len(results) > 2 and results[-2].ok and results[-1].ok:
            return
    raise AssertionError("\n\n".join(result.text for result in results))


def _work(household):
    chat = Chat(household.laptop, "next", household.folder / "aside")
    packet = chat.say(_QUESTION, "The ferry leaves at six.")
    assert "Never force-push." in packet
    assert not [word for word in (*_FORGOTTEN, PRIVATE) if word in packet]
    chat.edit("shop/prices.py", "rounded(n)", "rounded(n, digits)")
    assert len(household.laptop.texts("next")) == 4
    with household.terminal() as run:
        for line in _COMMANDS:
            result = run(line)
            assert result.code not in UNEXPLAINED, f"{line}: {result.text}"
            assert not [word for word in _FORGOTTEN if word in result.text], result.text


def _forget(household):
    codes = mishaps.delete(household) + mishaps.purge(household)
    assert UNEXPLAINED.isdisjoint(codes)
    return codes


def _check_what_stays(household):
    laptop = household.laptop
    said = ["The staging database listens on port 5433.", "The warehouse is in Rotterdam.", "The ferry leaves at six."]
    said += ["The courier collects at noon.", "Tidy the imports.", "Draft the letter."]
    for machine in household.machines:
        texts = machine.texts()
        assert [text for text in said if texts.count(text) != 1] == []
        assert "Invoices are numbered by the fiscal year." in machine.notes()
        assert machine.rules().keys() == {"Never force-push.", "Explain each step."}
    found = laptop.run("recall staging warehouse ferry courier", "titled").text
    assert [text for text in said[:4] if text not in found] == []
    assert "5433" in laptop.run("recall staging", "work").text
    assert "Rotterdam" in Chat(laptop, "last").say("Where did we say the warehouse is?")
    assert "eleven days" in laptop.run("recall refund").text
    for id in ("work", "aside"):
        assert "shop/cart.py" in users(laptop.session(id), "total")
    assert PRIVATE in laptop.texts("diary")[0]


def _check_what_is_gone(household):
    laptop = household.laptop
    found = traces(household, NAME, PURGED, DELETED, UNWANTED, PRIVATE)
    assert [place for place in found if not (place.startswith(PRIVATE) and " laptop/" in place)] == []
    assert HIDDEN not in household.content()
    for machine in household.machines:
        assert HIDDEN not in str([machine.texts(), machine.notes()])
    Chat(laptop, "mistake").say(f"This is about {DELETED}.")  # as from the host's transcript
    assert laptop.texts("mistake") == []
    laptop.run("forget undo all", "regrets")
    assert HIDDEN in str(laptop.texts("regrets"))
    assert HIDDEN in str(laptop.notes())
