"""A setting asks the same question and has the same effects, by whichever command it is changed."""

import pytest
from rigs.events import tool, user
from rigs.server import memlab

from memlab import Lab, MemlabError, hookimpl
from memlab.commands import table


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.endswith("-shm"))
    return {path: content for path in files if (content := path.read_bytes())}


ARGUMENTS = {
    "<on|off>": "off",
    "[on|off]": "on",
    "<key> <value>": "limit 3",
    "<key>": "limit",
    "[turn|step|recall-only]": "step",
    "<up|down>": "up",
}


@pytest.mark.parametrize("switch", ["no-store", "off"])
def test_no_command_writes_in_a_run_that_may_not(home, tmp_path, monkeypatch, switch):
    with Lab(home, background=False) as lab:
        session = lab.session("one", tmp_path)
        session.pre_step([user("a", "The staging host is okapi."), *tool("t", "built\n" * 2000)])
        assert session.command("set limit 4").ok and session.command("remember We deploy on Fridays").ok
    before = contents(home)
    monkeypatch.setenv("MEMLAB", switch)
    with Lab(home) as lab:
        for command in table.commands(lab.home).values():
            rest = ARGUMENTS.get(command.args, "a" if command.args.startswith("<") else "")
            lab.session("one", tmp_path).command(f"{command.name} {rest}")
    assert contents(home) == before


@pytest.mark.parametrize("line", ["adopt-allow on", "set adopt_allow on", "set Adopt-Allow=true"])
def test_allowing_copies_asks_first(session, line):
    session.ingest([user("a", "hello")])
    assert "needs_confirmation" in memlab(*line.split(), "--session", "one").stderr
    assert not session.settings.adopt_allow


@pytest.mark.parametrize(
    ("on", "off"),
    [
        ("share on", "share off"),
        ("project set share on", "project set share off"),
        ("share on", "project unset share"),
        ("config set share on", "config set share off"),
        ("config set share on", "config unset share"),
    ],
)
def test_the_index_goes_when_sharing_ends(lab, home, tmp_path, on, off):
    lab.session("earlier", tmp_path).ingest([user("a", "The staging host is okapi-9.")])
    later = lab.session("later", tmp_path)
    assert later.command(on).ok and "okapi-9" in later.command("recall staging host").text
    assert list(home.glob("banks/**/*.term"))
    assert later.command(off).ok
    assert not list(home.glob("banks/**/*.term"))


@pytest.mark.parametrize("out", ["share here off", "set private on"])
@pytest.mark.parametrize("back", ["share here on", "unset private", "set private off", "reset"])
def test_a_conversation_comes_back_into_sharing(lab, tmp_path, out, back):
    earlier, later = lab.session("earlier", tmp_path), lab.session("later", tmp_path)
    assert earlier.command("share on").ok and earlier.command(out).ok
    earlier.ingest([user("a", "The staging host is okapi-9.")])
    assert "okapi-9" not in later.command("recall staging host").text
    assert earlier.command(back).ok
    assert "okapi-9" in later.command("recall staging host").text


@pytest.mark.parametrize(
    ("before", "line", "after"),
    [
        (
            "# mine\nlimit = 5  # five is enough\nt2 = false\n",
            "config unset limit",
            "# mine\n# five is enough\nt2 = false\n",
        ),
        ("inject = false # too noisy", "config unset inject", "# too noisy\n"),
        ("limit = 5\n# on the mode\nmode = 'step'\n", "config unset limit", "# on the mode\nmode = 'step'\n"),
        ("limit = 5  # mine\n", "config set limit 6", "limit = 6  # mine\n"),
        ("", "config set t2_model /models/a=b", 't2_model = "/models/a=b"\n'),
        ("", "config set t2_model=a=b", 't2_model = "a=b"\n'),
    ],
)
def test_the_file_keeps_the_users_words(session, home, before, line, after):
    home.mkdir()
    (home / "config.toml").write_text(before)
    assert session.command(line).ok
    assert (home / "config.toml").read_text() == after


def test_a_plugin_can_refuse_a_change(home):
    class Guard:
        @hookimpl
        def memlab_check_setting(self, key, value):
            return MemlabError("too_many", "No.") if (key, value) == ("limit", 20) else None

    with Lab(home, plugins=[Guard()]) as lab:
        session = lab.session("one")
        assert [session.command(f"{how} limit 20").code for how in ("set", "config set")] == ["too_many"] * 2
        assert session.settings.limit is None and session.command("set limit 19").ok
