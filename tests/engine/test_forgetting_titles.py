from rigs.events import files_holding, texts, user

from memlab.history.titles import host_title


def test_words_that_only_a_title_holds_can_be_hidden_brought_back_and_erased(lab, session, home):
    session.ingest([user("e1", "Plan the launch.")])
    session.set_title("Launch for Okonkwo")
    store = session.conversation.store
    assert "1 title" in session.command("forget preview Okonkwo").text
    assert session.command("forget apply").ok and host_title(store) is None
    assert session.command("forget undo").ok and host_title(store) == "Launch for Okonkwo"

    for line in ("forget preview Okonkwo", "forget apply"):
        session.command(line)
    assert session.command("forget purge all").data["for_good"]
    session.set_title("Launch for Okonkwo")  # as a host does at its next hook
    assert texts(session) == ["Plan the launch."]
    lab.close()
    assert files_holding(home, "Okonkwo") == []
