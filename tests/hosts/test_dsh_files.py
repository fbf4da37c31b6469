"""DSH's files, with no host running: its profiles (install, doctor, uninstall), its logs, and its spilled output."""

import hashlib
import json

import pytest
import zstandard

from host_adapters.common import skipped
from host_adapters.dsh import panels
from host_adapters.dsh.spill import unseen_parts
from memlab import Event, MemlabError
from memlab.history.titles import host_title

MANIFEST = {"name": "我的", "dependencies": {"theirs": "1.0.0"}, "dsh": {"profile": {"bundles": ["base", "theirs"]}}}


@pytest.fixture
def host(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(tmp_path / "dsh"))
    return lab.host("dsh")


@pytest.fixture
def manifests(tmp_path):
    paths = [tmp_path / "dsh" / "profiles" / name / "package.json" for name in ("desktop", "web")]
    for path in paths:
        path.parent.mkdir(parents=True)
        path.write_bytes(b"\xef\xbb\xbf" + json.dumps(MANIFEST, indent=2).replace("\n", "\r\n").encode())
    return paths


def tree(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("theirs", ["", "- id: memlab-theirs\r\n  config: { a: 1 }\r\n"])
def test_uninstall_takes_out_the_saved_form_and_leaves_a_list(host, manifests, theirs):
    host.install()
    patch = manifests[0].with_name("cordis.patch.yml")
    patch.write_bytes(f"# Mine.\n- id: memlab\r\n  name: dsh-memlab\n\n  config:\n    limit: 9\n{theirs}".encode())
    host.uninstall()
    assert patch.read_bytes().decode() == "# Mine.\n" + (theirs or "[]\n")


def test_install_is_idempotent_and_uninstall_removes_only_ours(host, manifests, tmp_path):
    host.install()
    once = tree(tmp_path / "dsh")
    host.install()
    assert tree(tmp_path / "dsh") == once
    for path in manifests:
        manifest = json.loads(path.read_bytes())
        assert manifest["dsh"]["profile"]["bundles"] == ["base", "theirs", "dsh-memlab"]
        assert (path.parent / manifest["dependencies"]["dsh-memlab"].removeprefix("file:") / "index.js").is_file()

    assert "desktop, web" in host.uninstall()[0]
    assert {path: json.loads(text) for path, text in tree(tmp_path / "dsh").items()} == dict.fromkeys(
        manifests, MANIFEST
    )
    assert host.doctor() == []


def test_doctor_runs_the_installed_command_and_finds_a_stale_or_missing_plugin(host, manifests):
    host.install()
    assert [check.ok for check in host.doctor()] == [True, True, True]
    (manifests[0].parent / "node_modules" / "dsh-memlab" / "log.js").write_text("// an older one")
    manifests[1].write_text(json.dumps(MANIFEST))
    assert [check.mend for check in host.doctor() if not check.ok] == ["memlab install dsh"] * 2


@pytest.mark.parametrize("content", ["{", "[]", "", '{"dsh": {"profile": {"bundles": "base"}}}', '{"dsh": []}'])
def test_a_broken_profile_is_named_and_nothing_is_written(host, manifests, tmp_path, content):
    manifests[1].write_text(content)
    before = tree(tmp_path / "dsh")
    with pytest.raises(MemlabError, match=r"web.package\.json"):
        host.install()
    assert tree(tmp_path / "dsh") == before


def test_install_without_a_profile_says_what_to_do(host):
    assert not host.present()
    with pytest.raises(MemlabError, match="Start DSH once"):
        host.install()


def header(id, **more):
    return {"type": "session", "version": 4, "id": id, "createdAt": 1, "isSeeded": False, **more}


def said(seq, text):
    data = {"id": f"m-{text}", "role": "user", "content": [{"type": "text", "text": text}], "source": {"kind": "user"}}
    return {"type": "user/message", "seq": seq, "time": 1_700_000_000_000 + seq, "surfaceOp": "append", "data": data}


def write_log(tmp_path, first, *entries, project="--p--"):
    """One zstd frame a line, as DSH appends them."""
    path = tmp_path / "sessions" / project / first["id"] / f"session.v{first['version']}.jsonl.zstd"
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (entry if isinstance(entry, str) else json.dumps(entry) for entry in (first, *entries))
    path.write_bytes(b"".join(zstandard.compress(f"{line}\n".encode()) for line in lines))
    return path


def texts(lab, id):
    store = lab.session(id).conversation.store
    return [store.text(record.seq) for record in store.after(0)]


def test_import_counts_what_it_cannot_read_and_takes_it_once_mended(host, lab, tmp_path):
    odd = ["{not json", {**said(2, "two"), "data": None}, {"type": "from/the-future", "seq": 3}]
    path = write_log(tmp_path, header("s"), said(0, "one"), *odd, said(4, "three"))
    assert host.import_transcript(path)[:3] == ("s", 2, 2)
    write_log(tmp_path, header("s"), said(0, "one"), said(2, "two"), said(4, "three"), said(5, "four"))
    path.write_bytes(path.read_bytes()[:-9])  # DSH was killed in the middle of a frame
    assert host.import_transcript(path).stored == 1
    assert host.import_transcript(path).stored == 0
    assert texts(lab, "s") == ["one", "three", "two"]


def test_import_files_a_nested_subagent_under_its_root_and_gives_a_fork_its_parents_controls(host, lab, tmp_path):
    host.import_transcript(write_log(tmp_path, header("root"), said(0, "past"), said(1, "later")))
    write_log(tmp_path, header("child", origin="subagent", parentSession="root"), project="--worktree--")
    grandchild = write_log(tmp_path, header("grandchild", origin="subagent", parentSession="child"), said(0, "task"))
    assert host.import_transcript(grandchild).session == "root"

    lab.session("root").command("set limit 3")
    seed = {"type": "session/end-seed", "seq": 1, "data": {"inherited": True}}
    fork = write_log(
        tmp_path, header("fork", isSeeded=True, parentSession="root"), said(0, "past"), seed, said(2, "own")
    )
    host.import_transcript(fork)
    assert texts(lab, "fork") == ["past", "own"] and lab.session("fork").settings.limit == 3


def test_import_refuses_another_version_unless_dsh_has_upgraded_it(host, tmp_path):
    old = write_log(tmp_path, header("s", version=3))
    with pytest.raises(MemlabError, match="version 3"):
        host.import_transcript(old)
    write_log(tmp_path, header("s"))
    assert host.import_transcript(old) is None


def result(seq, text):
    message = {"id": f"r{seq}", "role": "tool", "toolCallId": f"c{seq}", "content": [{"type": "text", "text": text}]}
    return {**said(seq, ""), "type": "tool/result", "data": {"message": message}}


@pytest.mark.parametrize(
    ("text", "failed"),
    [
        ("no such table\n[exit code: 3]", True),
        ("[killed by signal: SIGKILL]", True),
        ("half\n[timed out after 1000ms]", True),
        ("gone\n[Command finished with exit code 1]", True),
        ("tail\n[exit code: 1]\n\n(Omitted 5 bytes. Full formatted result stored at: x. Use read with it.)", True),
        ("fine\n[Command finished with exit code 0]", False),
        ("[exit code: 1]\nwas in the old log", False),
    ],
)
def test_a_command_that_failed_is_an_error(host, lab, tmp_path, text, failed):
    host.import_transcript(write_log(tmp_path, header("s"), result(0, text)))
    (record,) = lab.session("s").conversation.store.after(0)
    assert bool(record.is_error) == failed


def test_what_is_said_in_the_folder_of_a_project_that_is_off_stays_out(host, lab, tmp_path):
    def moved(seq, name):
        (tmp_path / name).mkdir(exist_ok=True)
        return {"type": "working-directory/change", "seq": seq, "data": {"cwd": str(tmp_path / name)}}

    entries = moved(0, "open"), said(1, "one"), moved(2, "closed"), said(3, "two"), moved(4, "open"), said(5, "three")
    assert lab.session("other", tmp_path / "closed").command("project off").ok
    host.import_transcript(write_log(tmp_path, header("s", cwd=str(tmp_path / "open")), *entries))
    assert texts(lab, "s") == ["one", "three"]


def test_output_that_the_shell_and_then_dsh_cut_is_read_once(tmp_path):
    stream = tmp_path / "dsh-subprocess-x" / "dsh-subprocess-1-1-ab-stdout.log"
    whole = tmp_path / f"session-{hashlib.sha256(b's').hexdigest()[:12]}" / "cd-bash.txt"
    notice = f"[output truncated; full output: {stream}]"
    for path, text in ((stream, "one\ntwo\nthree\nfour\nfive"), (whole, f"three\nfour\nfive\n{notice}")):
        path.parent.mkdir()
        path.write_text(text)
    result = (
        f"three\n\n[...]\n\nfive\n{notice}\n\n(Omitted 5 bytes. Full formatted result stored at: {whole}. Use read with"
    )
    assert [text for _, text in unseen_parts(result, "s")] == ["one\ntwo\nthree\nfour"]


def test_the_shown_start_of_the_shells_tail_is_not_stored_again(tmp_path):
    lines = [f"row {number}" for number in range(200)]
    stream = tmp_path / "dsh-subprocess-x" / "dsh-subprocess-1-1-ab-stdout.log"
    stream.parent.mkdir()
    stream.write_text("\n".join(lines))
    result = "\n".join([*lines[100:140], "[...]", *lines[160:], f"[output truncated; full output: {stream}]"])
    assert [text.split("\n") for _, text in unseen_parts(result, "s")] == [[*lines[:100], "[...]", *lines[140:160]]]


def test_an_imitated_spill_notice_opens_no_other_file(tmp_path):
    (private := tmp_path / "private.txt").write_text("not for memory")
    link = tmp_path / "dsh-subprocess-x" / "dsh-subprocess-1.log"
    link.parent.mkdir()
    link.symlink_to(private)
    for name in (private, link, link.with_name("dsh-subprocess-gone.log"), "\0"):
        assert list(unseen_parts(f"[output truncated; full output: {name}]", "s")) == []


def titled(seq, title, source, *prompts):
    data = {"title": title, "messageSeqs": list(prompts), "source": {"kind": source}}
    return {"type": "session/title", "seq": seq, "data": data}


def test_import_takes_the_latest_title_that_is_more_than_the_first_prompt_cut_short(host, lab, tmp_path):
    entries = said(0, "mend the ferry timetable"), titled(1, "Ferry", "provider", 0), titled(2, "mend", "fallback", 0)
    host.import_transcript(write_log(tmp_path, header("s"), *entries))
    assert host_title(lab.session("s").conversation.store) == "Ferry"
    host.import_transcript(write_log(tmp_path, header("s"), *entries, titled(3, "Night boats", "user")))
    assert host_title(lab.session("s").conversation.store) == "Night boats"


def test_a_title_that_was_made_of_a_withheld_prompt_stays_out(host, lab, tmp_path):
    (tmp_path / "dsh-memlab-watched").mkdir()
    (tmp_path / "dsh-memlab-watched" / "since").write_text(str(said(1, "")["time"]))
    entries = said(0, "hello"), said(1, "the merger with Okapi"), titled(2, "Okapi merger", "provider", 1)
    host.import_transcript(write_log(tmp_path, header("s"), *entries))
    assert texts(lab, "s") == ["hello"] and host_title(lab.session("s").conversation.store) is None


def test_import_counts_the_messages_that_it_leaves_out(host, tmp_path):
    notice, picture = said(1, "It is noon."), said(2, "picture")
    notice["data"]["source"] = {"kind": "time-context"}
    picture["data"]["content"] = [{"type": "image"}]
    summary = {**said(3, "So far."), "surfaceOp": {"op": "replace", "startSeq": 0, "endSeq": 2}}
    path = write_log(tmp_path, header("s"), said(0, "one"), notice, picture, summary, {"type": "turn/end", "seq": 4})
    assert host.import_transcript(path).skipped == {skipped.HOST_TEXT: 1, skipped.NO_TEXT: 1, skipped.SUMMARY: 1}


def test_the_chip_shows_a_hits_matching_line_without_wrappers_json_or_colours(lab, tmp_path):
    session = lab.session("s", tmp_path)
    path = str(tmp_path.resolve() / "build.log")
    shown = f"<path>{path}</path>\n<type>file</type>\n<content>\n1: \x1b[31mshard amber-7 is corrupt\x1b[0m\n</content>"
    command = json.dumps({"command": "cd /srv\nfsck --shard amber-7", "description": "Check it"})
    session.ingest(
        [
            Event("read", "tool_call", json.dumps({"file_path": path}), tool="read", call_id="1"),
            Event("file", "tool_result", shown, call_id="1"),
            Event("check", "tool_call", command, tool="bash", call_id="2"),
        ]
    )
    session.command("pin file check")
    session.compacted()
    session.pre_step([Event("u", "user", "What about shard amber-7?")])
    hits = {hit["who"]: hit for hit in panels.chip(session, None)["state"]["recall"]["hits"]}
    file, call = hits["result of read build.log"], hits["$ cd /srv fsck --shard amber-7"]
    assert file["line"] == file["text"] == "1: shard amber-7 is corrupt"
    assert (call["line"], call["text"].split("\n")[0]) == ("fsck --shard amber-7", "$ cd /srv")
    assert "shard" in [call["line"][start:end] for start, end in call["marks"]]
