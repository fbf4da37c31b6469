"""Receipts in the real DSH: what the model is sent, that originals come back exactly, and that it all resumes."""

import base64
import json
import re

import pytest
from rigs.dsh import FULL, SUMMARY, blocks, installed, packets, results
from rigs.model import Call, Reply
from rigs.terminal import wait_until

from memlab import RECEIPT_MARK, Lab

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
ODD = 'tab\tand trailing space \r\n缓存 🙂 {{braces}} \\u0041 \u2028 "quoted"\n'


@pytest.fixture(scope="module")
def dsh(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("dsh"), "sdk") as dsh:
        dsh.start()
        yield dsh


def log(number, lines=150):
    return f"{ODD}marker-{number}-quartz\n" + "".join(f"log {number}: step {line} went well\n" for line in range(lines))


def reads(dsh, count):
    return [dsh.read(f"{number}.log", log(number)) for number in range(count)]


def receipts(request):
    shown = {call: content[0].get("text", "") for call, content in results(request).items()}
    return {call: text for call, text in shown.items() if text.startswith(RECEIPT_MARK)}


def without_results(request):
    return [block for kind in ("text", "tool_use") for block in blocks(request, kind)]


def test_a_finished_turns_results_become_receipts_and_restore_exactly_after_a_restart(dsh):
    calls = reads(dsh, 12)
    whole = dsh.say("turn", "Read the logs.", *calls, "Read.")
    assert receipts(whole) == {}

    short = dsh.say("turn", "Thanks.")
    assert calls[0].id in receipts(short) and calls[-1].id not in receipts(short)
    assert len(short.text) < len(whole.text) / 2
    assert all(block in without_results(short) for block in without_results(whole))
    following = dsh.say("turn", "Thanks again.")
    assert following.messages[: len(short.messages)] == short.messages  # the provider's cached prefix holds

    dsh.start()
    resumed = dsh.say("turn", "Which log had marker-3-quartz?")
    assert receipts(resumed) == receipts(short) and "marker-3-quartz" in packets(resumed)[0]
    read = Call("memory_read", {"id": re.search(r'id="(\w+)"', receipts(short)[calls[0].id])[1]})
    assert "marker-0-quartz" in json.dumps(results(dsh.say("turn", "Open the first.", read, "ok")).pop(read.id))

    dsh.command("turn", "/memory-lab restore all")
    restored = results(dsh.say("turn", "Once more."))
    del restored[read.id]
    assert restored == results(whole)
    assert "already restored" in dsh.command("turn", "/memory-lab restore all")


def test_step_mode_archives_inside_the_running_turn_and_status_has_dshs_figures(dsh):
    dsh.say("step", "Hello.")
    dsh.command("step", "/memory-lab mode step")
    calls = reads(dsh, 12)
    request = dsh.say("step", "Read the logs.", *calls, "Read.")
    assert calls[0].id in receipts(request) and calls[-1].id not in receipts(request)

    dsh.say("step", "Thanks.", Reply("ok", tokens=123_000))
    status = dsh.command("step", "/memory-lab status")
    assert re.search(r"Context: about 123,\d+ of 1,000,000 tokens", status) and "uncached input" in status


def test_the_figures_follow_a_swap_and_a_compaction_with_no_further_message(dsh):
    def context():
        with Lab(dsh.memlab_home, background=False) as lab:
            return lab.session("figures").state.context

    dsh.say("figures", "Read the logs.", *reads(dsh, 8), Reply("Read.", tokens=50_000))
    dsh.command("figures", "/memory-lab compact")
    whole = context()
    assert whole.saved == 0 and whole.tokens >= 50_000
    dsh.say("figures", "Thanks.", Reply("ok", tokens=40_000))
    wait_until(lambda: 40_000 <= context().tokens < 41_000)
    assert context().characters < whole.characters / 2

    dsh.model.script(SUMMARY)
    dsh.command("figures", "/compact")
    wait_until(lambda: context().saved == 0 and (context().tokens or 40_000) < 40_000)
    assert context().characters < 200


def test_a_secret_or_an_image_is_never_archived_and_blocks_nothing(dsh):
    (dsh.project / "pixel.png").write_bytes(base64.b64decode(PIXEL))
    secret = dsh.read("env.txt", f"password: hunter2-Zx81!\n{log(0)}")
    image, plain = Call("read_image", {"file_path": "pixel.png"}), reads(dsh, 2)
    dsh.say("kept", "Read them.", secret, image, *plain, "Read.")
    dsh.command("kept", "/memory-lab compact")
    assert list(receipts(dsh.say("kept", "Thanks."))) == [plain[0].id]
    altered = {record.call_id: record.altered for record, _ in dsh.records("kept") if record.kind == "tool_result"}
    assert (altered[secret.id], altered[image.id]) == ("redacted", "image")


def test_a_receipt_that_dsh_compacted_comes_back_as_one_labelled_message(dsh):
    calls = reads(dsh, 2)
    original = results(dsh.say("gone", "Read the logs.", *calls, "Read."))[calls[0].id][0]["text"]
    dsh.command("gone", "/memory-lab compact")
    dsh.compact("gone")
    dsh.command("gone", "/memory-lab restore all")
    assert dsh.say("gone", "Thanks.").text.count(original) == 1
    request = dsh.say("gone", "Thanks.")
    [message] = [block["text"] for block in blocks(request, "text") if original in block["text"]]
    assert message.startswith(RECEIPT_MARK)
    assert sum(original in text for _, text in dsh.records("gone")) == 1


def test_what_dsh_trims_by_itself_is_recallable_and_not_taken_for_a_receipt(dsh):
    dsh.say("trim", "Hello.")
    dsh.command("trim", "/memory-lab mode recall-only")
    long = dsh.read("long.log", f"{log(1, 400)}the valve pressure was 88 bar\n{log(2, 400)}")
    dsh.say("trim", "Read it.", long, Reply("Read.", tokens=742_000))
    request = dsh.say("trim", "What was the valve pressure?")
    assert "88 bar" not in json.dumps(results(request)[long.id]) and "88 bar" in packets(request)[0]
    assert "Archive: 0 receipts" in dsh.command("trim", "/memory-lab status")


def test_a_forgotten_result_leaves_its_receipt_too(dsh):
    call = dsh.read("forget.log", f"{log(0)}the vault is under the zebra-4471 statue")
    dsh.say("forget", "Read them.", call, *reads(dsh, 1), "Read.")
    dsh.command("forget", "/memory-lab compact")
    assert "zebra-4471" in receipts(dsh.say("forget", "Thanks."))[call.id]
    dsh.command("forget", "/memory-lab forget preview zebra-4471")
    dsh.command("forget", "/memory-lab forget apply")
    assert "zebra-4471" not in dsh.say("forget", "Thanks.").text


def test_importing_the_logs_gives_the_records_that_the_plugin_gave_and_all_of_it_resumes(dsh, tmp_path):
    dsh.say("mixed", "Read \ud83d them.", Reply("Reading.", reads(dsh, 3)), "Read.")
    dsh.command("mixed", "/memory-lab compact")
    dsh.delegate("mixed", "subagent_fork", "Inspect the log.", *reads(dsh, 1), "Seen.")
    dsh.say("mixed", "Which log had marker-1-quartz?", Reply(calls=reads(dsh, 1), tokens=FULL), SUMMARY, "The second.")
    dsh.start()
    assert "Faults: none" in dsh.command("mixed", "/memory-lab status")

    logs = str(dsh.home / "sessions")
    assert dsh.memlab("import", logs).startswith("Nothing new")
    dsh.memlab("import", logs, MEMLAB_HOME=str(tmp_path))

    def facts(home):
        records = dsh.records("mixed", home)
        return sorted((one.event_id, one.kind, one.tool, one.agent, one.state == "gone", text) for one, text in records)

    assert facts(tmp_path) == facts(dsh.memlab_home)
    assert {(agent is None, gone) for *_, agent, gone, _ in facts(tmp_path)} == {
        (True, True),
        (True, False),
        (False, True),
    }
