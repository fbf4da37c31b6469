"""The persona and the model's proposals stay on their machine."""


def test_only_an_accepted_rule_leaves_and_its_undoing_follows(team, laptop, desktop, bob):
    for machine in (laptop, desktop, bob):
        machine.run("config set persona on")
    saved = {}
    for kind, text in (("persona", "Works from zanzibar."), ("setting", "limit 5"), ("rule", "Lint first.")):
        saved[kind] = laptop.session("one").tool("memory_note", {"text": text, "kind": kind, "reason": "quokka"})
    for kind in ("setting", "rule"):
        laptop.run(f"inbox accept {saved[kind].data['id']}")
    team.sync()
    assert "Lint first." in desktop.packet("hello")
    for machine in (desktop, bob):
        assert not any(map(machine.holds, ("zanzibar", "limit 5", "quokka")))
    laptop.run(f"rules rollback {saved['rule'].data['id']}")
    team.sync()
    assert not desktop.rules()
