"""Each note that `about` lists can be opened with `read`, by the one who asked."""

import re

from rigs.server import memlab


def listed(data):
    return {entry["source"]: entry["text"] for section in data["sections"] for entry in section["entries"]}


def supersede(talk):
    """Replace words in each way that there is. Return the id of the rule."""
    moved = talk.run("remember BillingApi listens on port 8100").data["id"]
    talk.run(f"correct {moved} BillingApi listens on port 8200")
    slip = talk.run("remember Dana owns BillingApi").data["id"]
    talk.run(f"correct {slip} --misspoke Dina owns BillingApi")
    talk.run("remember We deploy BillingApi to eu-1")
    winner = talk.run("remember We deploy BillingApi to us-2").data["id"]
    talk.run(f"inbox resolve {winner}")
    rule = talk.run("rule Restart BillingApi by hand").data["id"]
    talk.run(f"rules edit {rule} Never restart BillingApi")
    return rule


def test_the_user_reads_superseded_notes_and_rules_in_a_host(chat):
    talk = chat()
    supersede(talk)
    result = talk.run("about BillingApi")
    superseded = result.text.partition("Superseded")[2]
    assert all(words in superseded for words in ("8100", "eu-1", "by hand"))
    assert "Dana" not in result.text  # it never held
    for id, text in listed(result.data).items():
        assert talk.run(f"read {id}").data["text"] == text


def test_the_model_is_told_only_of_what_it_may_read(chat):
    talk = chat()
    rule = supersede(talk)
    told = talk.session.tool("memory_search", {"file": "BillingApi"}).text
    assert "8100" in told and "by hand" not in told
    for id in re.findall(r"(?:note|rule):\w+@\d+", told):
        assert talk.session.tool("memory_read", {"id": id}).ok
    assert talk.session.tool("memory_read", {"id": f"rule:{rule}@1"}).code == "not_found"


def test_only_the_terminal_reads_another_projects_notes(lab, chat, tmp_path):
    id = chat().run("remember BillingApi listens on port 8100").data["id"]
    elsewhere = tmp_path / "elsewhere"
    (elsewhere / ".git").mkdir(parents=True)
    assert lab.session("other", elsewhere).command(f"read note:{id}@1").code == "not_found"
    assert "8100" in memlab("read", f"note:{id}@1", cwd=elsewhere).stdout
