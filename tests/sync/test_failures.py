import json
import math
import os
import select
import shutil
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from rigs import seaweed
from rigs.machines import Machine

from memlab import Lab
from memlab.sync import objects as objects_module
from memlab.sync.format import ERASED, empty_pack
from memlab.sync.keys import Keys
from memlab.sync.ledger import Ledger
from memlab.sync.remote import Remote, _aws_profile


def files(team, kind):
    return {path for path in Path(team.url, kind).rglob("*") if path.is_file()}


def written_by(team, machine, kind):
    before = files(team, kind)
    machine.sync()
    (path,) = files(team, kind) - before
    return path


def test_a_wrong_or_missing_key_is_refused_and_changes_nothing(team, laptop, tmp_path):
    new, before = Machine(tmp_path, "new", "bob"), team.paths()
    team.machines.append(new)
    Keys.generate("").write(tmp_path / "other.key")
    (tmp_path / "no.key").write_text("hunter2")
    for name, code in (("other.key", "wrong_key"), ("absent.key", "wrong_key"), ("no.key", "bad_key")):
        assert new.attempt(f"sync setup {team.url} --key-file {tmp_path / name}").code == code
    assert new.attempt("sync").code == "sync_not_set_up" and not (tmp_path / "absent.key").exists()
    shutil.copy(tmp_path / "other.key", team.key_files["ada"])
    assert laptop.attempt("sync").code == "wrong_key"
    team.key_files["ada"].unlink()
    assert laptop.attempt("sync").code == "no_key" and team.paths() == before


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("remote", "usage"),
        ("remote --key-file key --colour red", "usage"),
        ("ftp://127.0.0.1/x --key-file key", "bad_remote"),
        ("s3://id:secret@bucket?endpoint=http://127.0.0.1 --key-file key", "bad_remote"),
        ("s3://bucket?endpoint=http://127.0.0.1&secret_access_key=x --key-file key", "bad_remote"),
        ("no/such/drive --key-file key", "no_remote"),
        ("remote --key-file remote/key", "bad_key"),
    ],
)
def test_bad_arguments_set_nothing_up(lab, tmp_path, arguments, code):
    assert lab.session("one", tmp_path).command(f"sync setup {arguments}").code == code
    assert not (lab.path / "sync").exists() and not (tmp_path / "key").exists()


def test_a_drive_that_is_not_mounted_is_reported_and_not_written_to(team, laptop, tmp_path):
    laptop.say("one", "Waiting.")
    Path(team.url).rename(tmp_path / "away")
    assert laptop.attempt("sync").code == "no_remote"
    Path(team.url).mkdir()
    assert laptop.attempt("sync").code == "no_remote" and team.paths() == []
    status = laptop.run("status", "one").text
    assert "no_remote" in status and "1 record of 1 conversation" in status
    Path(team.url).rmdir()
    (tmp_path / "away").rename(team.url)
    assert laptop.sync()["records_sent"] == 1 and "Failed" not in laptop.run("sync status").text


@pytest.mark.parametrize("kind", ["packs", "heads"])
@pytest.mark.parametrize("harm", ["cut", "altered"])
def test_a_damaged_object_costs_nothing_else_and_its_machine_repairs_it(team, laptop, desktop, bob, kind, harm):
    team.sync(1)
    desktop.say("three", "From the desktop.")
    desktop.sync()
    laptop.say("one", "First.")
    path = written_by(team, laptop, kind)
    content = path.read_bytes()
    path.write_bytes(content[:300] if harm == "cut" else content[:-30] + bytes(8) + content[-22:])
    if kind == "packs":
        laptop.say("one", "Second.")
        laptop.say("two", "Another.")
        laptop.sync()

    result = bob.attempt("sync")
    assert result.code == "bad_object" and path.name in result.text and "laptop" in result.text
    assert bob.texts("three") == ["From the desktop."] and bob.texts("one") == []
    assert bob.texts("two") == laptop.texts("two")
    team.sync()
    assert bob.texts("one") == laptop.texts("one")


def test_a_pack_that_has_not_been_copied_yet_arrives_later(team, laptop, bob, tmp_path):
    laptop.say("one", "First.")
    path = written_by(team, laptop, "packs")
    path.rename(tmp_path / "on its way")
    (path.parent / ".syncthing.partial.tmp").write_text("x")
    assert bob.attempt("sync").code == "missing_object"
    (tmp_path / "on its way").rename(path)
    assert bob.sync()["records_received"] == 1


def test_a_newer_format_is_named_and_the_other_machines_go_on(team, laptop, desktop, bob, monkeypatch):
    desktop.say("two", "Readable.")
    desktop.sync()
    with monkeypatch.context() as patch:
        patch.setattr(objects_module.Objects, "_seal", lambda self, _: self.keys.encrypt(b"memlab 2\nnew things"))
        laptop.sync()
    result = bob.attempt("sync")
    assert result.code == "sync_too_new" and "Upgrade" in result.text and bob.texts() == ["Readable."]


def test_a_head_counts_only_for_the_person_who_signed_it(team, laptop, desktop, bob):
    laptop.say("one", "Ada's.")
    team.sync()
    objects = team.objects(bob)
    ledger = Ledger(
        laptop.home / "sync" / json.loads((laptop.home / "sync/setup.json").read_text())["projects"][0]["token"]
    )
    key, adas = ledger.known("one").key, ledger.logs()[ledger.meta("machine")]
    ledger.db.close()
    for number, (machine, member) in enumerate(
        [
            (adas.machine, adas.head["member"]),
            (adas.machine, objects.keys.member),
            (objects.keys.new_machine(), objects.keys.member),
        ],
        50,
    ):
        entry = objects.put_pack(machine, number, empty_pack() | {"marks": [(key, "", ERASED)]}, number, number)
        head = adas.head | {"member": member, "generation": number, "packs": [entry]}
        objects.put_head(machine, objects_module.new_name(number), head)
    assert "was not signed" in desktop.attempt("sync").text
    laptop.attempt("sync")
    assert desktop.texts() == laptop.texts() == ["Ada's."]


class Killed(BaseException):
    """Passes every handler, as the end of the process would."""


@pytest.mark.slow
@pytest.mark.parametrize("who", ["laptop", "desktop"])
def test_a_sync_that_ends_at_any_request_loses_and_doubles_nothing(team, laptop, desktop, bob, monkeypatch, who):
    """Each try gets one step further. A step is the moment before or after a request that writes."""
    sender = {"laptop": laptop, "desktop": desktop}[who]
    team.sync(1)
    for steps in count():
        laptop.say("one", f"kept-{steps}", f"secret-{steps}")
        laptop.sync()
        desktop.sync()
        sender.hide("one", f"secret-{steps}")
        sender.say("two", f"new-{steps}")
        left = iter(range(steps))

        def dying(method, left=left):
            def request(*arguments):
                for step in (lambda: method(*arguments), lambda: None):
                    if next(left, None) is None:
                        raise Killed
                    step()

            return request

        finished = False
        with monkeypatch.context() as patch, suppress(Killed):
            for name in ("put", "delete"):
                patch.setattr(Remote, name, dying(getattr(Remote, name)))
            finished = sender.sync()
        sender.restart()
        bob.sync()
        sender.sync()
        assert "secret" not in team.content() and team.content().count(f"new-{steps}") == 1
        if finished:
            break
    team.sync()
    assert steps > 10 and bob.texts() == [f"{word}-{n}" for word in ("kept", "new") for n in range(steps + 1)]


@pytest.mark.slow
def test_a_receiver_that_is_killed_goes_on_where_it_was(team, laptop, bob):
    for id in "abc":
        laptop.say(id, f"{id} asks", f"{id} answers")
    laptop.run("remember Staging is on port 5433")
    laptop.sync()
    script = """if True:
        import os, sys
        from memlab import Lab, hookimpl
        class Killer:
            @hookimpl
            def memlab_stored(self, conversation):
                if conversation.id.startswith("b@"):
                    os._exit(9)
        Lab(sys.argv[1], plugins=[Killer()]).session("s", sys.argv[2]).command("sync")
    """
    assert subprocess.run([sys.executable, "-c", script, bob.home, bob.workspace]).returncode == 9
    assert bob.sync()["records_received"] == 2
    assert bob.texts() == laptop.texts() and len(bob.notes()) == 1


@pytest.mark.slow
def test_s3_explains_a_missing_bucket_wrong_credentials_and_a_dead_server(s3_team, endpoint, tmp_path, monkeypatch):
    laptop = s3_team.add("laptop")
    assert not laptop.holds(seaweed.CREDENTIALS["AWS_SECRET_ACCESS_KEY"])
    with Lab(tmp_path / "other") as lab:
        dead = f"http://127.0.0.1:{seaweed.free_ports(1)[0]}"
        for url, code in (
            (f"s3://absent?endpoint={endpoint}", "no_remote"),
            (f"s3://b?endpoint={dead}", "remote_unreachable"),
        ):
            assert lab.session("one", tmp_path).command(f"sync setup {url} --key-file key").code == code
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    assert laptop.attempt("sync").code == "remote_denied"


def test_the_keys_of_an_aws_profile_are_found(tmp_path, monkeypatch):
    (tmp_path / "credentials").write_text("[work]\naws_access_key_id = a\naws_secret_access_key = b%c\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    monkeypatch.setenv("AWS_PROFILE", "work")
    assert _aws_profile() == {}  # the environment's come first
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert _aws_profile() == {"aws_access_key_id": "a", "aws_secret_access_key": "b%c"}


@contextmanager
def relay(endpoint, allowance):
    """Pass connections on to the server, and drop each once `allowance[0]` bytes have gone through in all."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection(("127.0.0.1", urlsplit(endpoint).port)) as server:
                other = {self.request: server, server: self.request}
                while True:
                    source = select.select(list(other), [], [])[0][0]
                    data = source.recv(1024)
                    allowance[0] -= len(data)
                    if not data or allowance[0] < 0:
                        return
                    other[source].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


@pytest.mark.slow
def test_a_dropped_connection_loses_and_doubles_nothing(s3_team, endpoint):
    allowance = [math.inf]
    with relay(endpoint, allowance) as nearer:
        s3_team.url = s3_team.url.replace(endpoint, nearer)
        laptop, bob = s3_team.add("laptop"), s3_team.add("tower", "bob")
        s3_team.sync(1)
        laptop.say("one", *(os.urandom(6).hex() for _ in range(2000)))
        for machine in (laptop, bob):
            allowance[0] = 12_000  # enough for the listing and a head, but not for the pack
            assert machine.attempt("sync").code == "remote_unreachable"
            allowance[0] = math.inf
            machine.sync()
        assert bob.texts() == laptop.texts() and sum(path.startswith("packs") for path in s3_team.paths()) == 1
