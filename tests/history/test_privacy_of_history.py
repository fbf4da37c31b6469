import pytest

from memlab import Lab
from memlab.history.upkeep import ProjectHistory
from memlab.privacy import delete

ENDING = "The discount for Quillfeather is twelve percent."


@pytest.fixture
def earlier(chat):
    chat().talk("Tidy the footer", "The footer is tidy.")
    earlier = chat("quillfeather-terms")
    earlier.prompt("Set the terms for Quillfeather")
    earlier.edit("terms/quillfeather.toml")
    earlier.answer(ENDING)
    return earlier


def told(chat):
    """All that new conversations are told, by each route."""
    prompts = ["Have a look at the review", "Where did we leave off?", "What was the discount?"]
    return "".join(chat("quillfeather-terms").prompt(words) for words in prompts).lower()


@pytest.mark.parametrize(("out", "back"), [("share here off", "share here on"), ("off", "on")])
def test_a_conversation_that_is_out_is_not_told_of(chat, earlier, out, back):
    assert told(chat).count("twelve percent") == 3
    earlier.run(out)
    assert "quillfeather" not in told(chat)
    earlier.run(back)
    assert "twelve percent" in told(chat)


def test_forgetting_reaches_new_packets_and_the_log_of_old_ones(chat, earlier):
    reader = chat("quillfeather-terms")
    assert ENDING in reader.prompt("Have a look at the review")
    earlier.run("forget preview Quillfeather")
    earlier.run("forget apply")
    assert "quillfeather" not in told(chat) + reader.run("why").text.lower()
    earlier.run("forget undo")
    assert "twelve percent" in told(chat)


def test_a_purge_leaves_no_byte_and_the_rest_is_still_told(chat, earlier, files_with):
    told(chat)
    earlier.talk("Round the prices", "Prices are rounded to whole cents.")
    assert "whole cents" in chat().prompt("How are prices rounded?")
    assert any(name.startswith("turns_") for name in files_with("quillfeath"))
    earlier.run("forget preview Quillfeather")
    earlier.run("forget apply")
    earlier.run("forget purge all")
    assert not any(name.startswith("turns_") for name in files_with("quillfeath"))
    assert not any(b"quillfeather" in path.read_bytes() for path in earlier.session.conversation.folder.glob("*.json"))
    assert "quillfeather" not in str(earlier.session.conversation.store.meta("branches"))
    assert "whole cents" in chat("quillfeather-terms").prompt("Have a look at the review")


def test_share_off_deletes_the_index(chat, earlier, files_with):
    told(chat)
    earlier.run("share off")
    assert not any(name.startswith("turns_") for name in files_with("quillfeath"))
    assert told(chat) == ""


@pytest.mark.faults("index_damaged")
def test_a_damaged_index_is_made_again(lab, home, chat, earlier):
    told(chat)
    lab.close()
    (path,) = home.glob("banks/*/history/*.db")
    path.write_bytes(b"garbage" * 1000)
    with Lab(home, background=False) as again:
        assert ENDING in chat(lab=again).prompt("What was the discount?")


def test_a_conversation_longer_than_one_transaction_is_indexed_whole(chat):
    long = chat()
    for number in range(95):
        long.session.ingest(
            [long.event("user", f"Price crate{number}x"), long.event("assistant", f"It is {number}.50")]
        )
    for number in (0, 39, 40, 94):
        assert f"It is {number}.50" in chat().prompt(f"What did we price crate{number}x at?")


def test_without_sharing_the_user_is_told_once_and_a_search_says_what_it_left_out(lab, chat):
    lab.home.config.update({"share": None})

    def notice(one):
        return one.session.pre_step([one.event("user", "Tidy the footer")]).notice

    first, second, third = chat(), chat(), chat()
    assert notice(first) is None
    assert "1 other conversation." in notice(second)
    assert notice(second) is notice(third) is notice(first) is None
    assert "2 other conversations" in third.run("recall footer").text
    assert "2 other conversations" in third.session.tool("memory_search", {"query": "footer"}).text
    assert "sharing is off" in third.run("why").text


def test_a_user_who_has_chosen_not_to_share_is_not_told(lab, chat):
    lab.home.config.update({"share": False})
    chat().prompt("Tidy the footer")
    second = chat()
    assert second.session.pre_step([second.event("user", "Tidy the header")]).notice is None


def test_a_conversations_terms_follow_its_turns(chat, earlier):
    def conversations_with(term):
        told(chat)
        return len(ProjectHistory(earlier.session.conversation).index.rows_with("conversation_terms", term))

    for number in range(4):  # each of these replaces the conversation's terms
        assert conversations_with("twelv") == 1
        earlier.talk(f"Round price {number}", "Prices are rounded to whole cents.")
    earlier.run("forget preview Quillfeather")
    earlier.run("forget apply")
    assert (conversations_with("twelv"), conversations_with("cent")) == (0, 1)


def test_deleting_many_scrubs_the_index_once_and_one_that_is_spared_comes_back(lab, chat, earlier, files_with):
    spared = chat("fees").talk("Add a handling fee", "The fee is two euros.")
    ProjectHistory(spared.session.conversation).catch_up(None)
    assert any(name.startswith("turns_") for name in files_with("quillfeath"))
    delete.prepare(lab.home, [earlier.session.id, spared.session.id])
    assert not any(name.startswith("turns_") for name in files_with("quillfeath"))
    assert "two euros" in chat("fees").prompt("Carry on.")
