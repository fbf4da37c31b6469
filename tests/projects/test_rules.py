from memlab.types import utf16_length


def test_a_rule_is_sent_at_the_start_and_after_each_compaction(a, b):
    a.run("rule Never force-push.")
    a.note("The staging database is on port 5433")
    packet = b.prompt("Which port does the staging database use?")
    assert packet.index("The user's rules") < packet.index("Never force-push.") < packet.index("5433")
    assert b.prompt("And now the login form") == ""
    for _ in range(2):
        b.session.compacted()
        assert "Never force-push." in b.session.pre_step().packet.text
        assert "force-push" not in b.prompt("thanks")


def test_a_rule_holds_in_its_scope_only(a, b, stranger):
    for line in ("In the project", "--global Everywhere", "--host dsh In one host"):
        a.run(f"rule {line}")
    sent = [[hit.text for hit in one.session.recall("hello").preface] for one in (a, b, stranger)]
    assert sent == [
        ["In the project", "Everywhere", "In one host"],
        ["In the project", "Everywhere"],
        ["Everywhere", "In one host"],
    ]


def test_a_changed_rule_is_sent_again_and_a_deleted_one_is_not(a):
    id = a.run("rule Answer in German").data["id"]
    assert a.run("rule Answer in German").data["outcome"] == "unchanged"
    a.prompt("hello")
    a.run(f"rules edit {id} Answer in French")
    assert "French" in a.prompt("hello again")
    a.run(f"rules rollback {id}")
    assert "German" in a.prompt("and again")
    a.run(f"notes delete {id}", "wrong_kind")
    a.run(f"rules delete {id}")
    a.session.compacted()
    assert "Answer in" not in a.prompt("hello once more")


def test_a_rule_that_does_not_fit_is_refused_and_none_is_cut(a, stranger):
    texts = [f"Rule {number} " + "🙂 ok\n" * 20 + "end" for number in range(20)]
    kept = [text for text in texts if a.session.command(f"rule {text}").ok]
    assert 3 < len(kept) < len(texts)
    a.run(f"rule {texts[-1]}", "rule_budget")
    stranger.run(f"rule --global {texts[-1]}", "rule_budget")  # it would not fit in the first project
    stranger.run(f"rule {texts[-1]}")
    a.run(f"rules edit {a.run('rules').data['rules'][0]['id']} {'long ' * 150}", "rule_budget")
    for number in range(40):
        a.say(f"The invoice exporter number {number} writes " + f"column{number} " * 15)
    a.session.compacted()
    packet = a.session.recall("What does the invoice exporter write?")
    assert packet.hits and all(text in packet.text for text in kept) and utf16_length(packet.text) <= 4000


def test_a_rule_cannot_hold_a_secret(a, home):
    a.run("rule Log in with password: Zx9-quokka-771", "secret")
    assert not home.exists()
