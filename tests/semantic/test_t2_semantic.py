"""The shipped server, with real models from Hugging Face."""

import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from importlib.util import find_spec

import psutil
import pytest

if not find_spec("onnxruntime"):
    pytest.skip("onnxruntime has no build for this Python", allow_module_level=True)

import numpy as np
from huggingface_hub import hf_hub_download, snapshot_download
from rigs import claude as claude_code
from rigs.events import files_holding, user
from rigs.scratch import packets
from rigs.server import Server, memlab, prompt
from rigs.terminal import wait_until

from memlab import Lab
from memlab.semantic.shipped import models
from memlab.semantic.shipped.encoder import Encoder, load_tokenizer

pytestmark = pytest.mark.slow

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
FACTS = {
    "car": "My automobile would not start this morning because its battery was flat.",
    "cache": "We changed the cache so that its entries expire after ninety seconds.",
    "lunch": "Lunch on Friday is at the noodle place near the station.",
    "tax": "The accountant needs last year's receipts before the end of March.",
}
REWORDED = "Why did the car fail to turn on?"


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    home = tmp_path_factory.mktemp("models")
    models.prepare(home, SMALL)
    return models.converted(home, SMALL)


@pytest.fixture
def filled(home, lab, session, converted, mirrored):
    shutil.copytree(converted, models.converted(home, SMALL))
    lab.home.config.update({"t2_model": SMALL, "deadline_ms": 20_000})
    assert session.command("t2 on").ok
    session.ingest([user(id, text) for id, text in FACTS.items()])
    mirrored(session)
    session.compacted()


def vectors(session):
    (path,) = session.conversation.folder.rglob("vectors.db")
    with closing(sqlite3.connect(path)) as db:
        return dict(db.execute("SELECT record, vector FROM passages"))


def test_the_converted_model_agrees_with_an_independent_export(converted):
    tokenize, encoder = load_tokenizer(converted), Encoder(converted)
    import onnxruntime  # after the encoder has turned its telemetry off

    reference = onnxruntime.InferenceSession(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    for text in FACTS.values():
        ids = np.array([tokenize(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        expected = reference.run(None, inputs)[0][0].mean(axis=0)
        assert encoder.passage(text) @ expected / np.linalg.norm(expected) > 0.96


def test_it_finds_what_words_miss_and_stays_quiet_otherwise(session, filled):
    assert [hit.id for hit in session.recall(REWORDED).hits] == ["car"]
    assert session.recall("Write me a short poem about snow") is None
    assert not session.command("recall volcano eruption").data["hits"]
    assert not files_holding(session.conversation.folder / "t2", "automobile")
    assert not list(session.conversation.home.path.rglob("deviceid"))  # onnxruntime's telemetry would write one
    session.command("t2 off")
    assert session.recall(REWORDED) is None


def test_a_shared_project_is_searched_whole_with_what_was_said_before(home, lab, converted, tmp_path):
    shutil.copytree(converted, models.converted(home, SMALL))
    lab.home.config.update({"t2_model": SMALL, "deadline_ms": 20_000, "share": True})
    lab.session("oldest", tmp_path).ingest([user("car", FACTS["car"])])
    lab.session("private", tmp_path).command("set private on")
    lab.session("private", tmp_path).ingest([user("van", "My van would not start either.")])
    for number in range(9):
        lab.session(f"c{number}", tmp_path).ingest([user(f"n{number}", f"{FACTS['tax']} ({number})")])
    asking = lab.session("asking", tmp_path)
    asking.ingest([user("hello", "hello")])
    assert asking.command("project set t2 on").ok
    packet = wait_until(lambda: asking.recall(REWORDED), timeout=180)
    assert FACTS["car"] in packet.text and "van" not in packet.text
    lab.session("oldest", tmp_path).command("set private on")
    assert asking.recall(REWORDED) is None


def test_purge_erases_the_vector_and_keeps_the_others(session, filled):
    before = vectors(session)
    session.command("t2 off")
    assert memlab("forget", "purge", "car", "--session", "one", "--yes").returncode == 0
    assert vectors(session) == {seq: vector for seq, vector in before.items() if seq != 1}
    files = [path for path in session.conversation.folder.rglob("*") if path.is_file()]
    assert not any(before[1] in path.read_bytes() for path in files)


@pytest.mark.faults("t2_refused")
def test_damaged_vectors_are_made_again(session, filled):
    (path,) = session.conversation.folder.rglob("vectors.db")
    path.write_bytes(b"garbage" * 1000)
    assert "noodle" in session.recall("Where did I say that lunch is on Friday?").text
    wait_until(lambda: session.recall(REWORDED), timeout=180)


def test_purge_without_the_model_removes_all_vectors(home, session, filled):
    session.command("t2 off")
    session.conversation.home.close()
    shutil.rmtree(models.converted(home, SMALL))
    assert memlab("forget", "purge", "car", "--session", "one", "--yes").returncode == 0
    assert not list(home.rglob("vectors.db"))


def test_in_a_host_the_default_model_is_fetched_outside_hooks_and_answers_chinese(home, lab, session, mirrored):
    lab.home.config.update({"deadline_ms": 20_000})
    session.ingest([user(id, text) for id, text in FACTS.items()])
    session.compacted()
    lab.close()
    for command in ("t2 on", "t2 backfill"):
        said = memlab("hook", "claude-code", input=json.dumps(prompt(f"/memory-lab {command}"))).stdout
        assert "fetched in the background" in said
    assert not (home / "t2").exists()

    with Server() as host:
        host.hook(prompt("please get started"))
        mirrored(session)
        assert "ninety seconds" in host.hook(prompt("缓存多久以后过期？"))
        assert "memlab recall" not in host.hook(prompt("帮我写一首关于大海的诗"))
        (server,) = psutil.Process(host.process.pid).children()
        if sys.platform == "linux":
            priorities = [os.getpriority(os.PRIO_PROCESS, thread.id) for thread in server.threads()]
            assert 19 in priorities
        host.process.kill()
    wait_until(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)


def test_in_claude_code_a_reworded_question_gets_its_answer(tmp_path, converted, mirrored):
    id = "11111111-1111-4111-8111-111111111111"
    with claude_code.installed(tmp_path) as claude, Lab(claude.memlab_home) as lab:
        shutil.copytree(converted, models.converted(claude.memlab_home, SMALL))
        claude.configure(f't2 = true\nt2_model = "{SMALL}"')
        with claude.terminal("--session-id", id) as terminal:
            terminal.wait_for("memlab on")
            claude.model.script("Noted.", "That is sad.")
            for said, reply in ((FACTS["lunch"], "Noted."), (FACTS["car"], "That is sad.")):
                terminal.submit(said)
                terminal.wait_for(reply)
            mirrored(lab.session(id))
            terminal.submit("/compact")
            terminal.wait_for("Compacted")
            claude.model.script("Here it is.")
            terminal.submit(REWORDED)
            terminal.wait_for("Here it is.")
            assert FACTS["car"] in "".join(packets(claude.model.last))


def test_a_model_comes_from_a_folder_and_cleanup_removes_it_when_unused(home, lab, session):
    folder = snapshot_download(SMALL, allow_patterns=["config.json", "model.safetensors", "tokenizer.json"])
    lab.home.config.update({"t2_model": folder})
    assert session.command("t2 on").data["tier"] == "T2"
    assert session.command("t2 cleanup").data["models"] == 0
    session.command("t2 off")
    lab.home.config.update({"t2_model": None})
    assert session.command("t2 cleanup").data["models"] == 1


@pytest.mark.parametrize(("kind", "cause"), [(None, "lacks config.json"), ("gpt2", "BERT or XLM-RoBERTa")])
def test_a_folder_without_a_usable_model_is_refused(lab, session, tmp_path, kind, cause):
    for name in ("config.json", "model.safetensors", "tokenizer.json") if kind else ():
        (tmp_path / name).write_text(json.dumps({"model_type": kind}))
    lab.home.config.update({"t2_model": str(tmp_path)})
    result = session.command("t2 on")
    assert (result.code, cause in result.text, session.settings.t2) == ("t2_no_model", True, False)


def test_without_the_extra_it_says_what_to_install(session, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert ".[semantic]" in session.command("t2 on").text
