import os
import shutil
import subprocess
from pathlib import Path

import pytest

from memlab.runtime.project import Projects, normal_name
from memlab.runtime.settings import Settings


def name(folder, folders=None, repo_files=False):
    settings = Settings(folders=folders or {}, repo_files=repo_files)
    return Projects(Path(os.environ["MEMLAB_HOME"])).find(folder.resolve(), settings).name


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ("git@github.com:Acme/Shop.git", "github.com/acme/shop"),
        ("https://github.com/acme/shop/", "github.com/acme/shop"),
        ("https://www.github.com/acme/shop.git/", "github.com/acme/shop"),
        ("ssh://git@ssh.github.com:443/acme/shop.git", "github.com/acme/shop"),
        ("git://github.com/acme/shop.GIT", "github.com/acme/shop"),
        ("https://me:p@ss/w#rd@github.com/acme/shop", "github.com/acme/shop"),
        ("https://github.com/acme/shop.git?token=abc", "github.com/acme/shop"),
        ("https://gitlab.example:8443/group/sub/shop.git", "gitlab.example/group/sub/shop"),
        ("https://gitee.com/%E5%9B%A2%E9%98%9F/%E9%A1%B9%E7%9B%AE.git", "gitee.com/团队/项目"),
        ("git@gitee.com:团队/项目.git", "gitee.com/团队/项目"),
        ("git@ssh.dev.azure.com:v3/org/My%20Team/shop", "dev.azure.com/org/my team/shop"),
        ("https://org@dev.azure.com/org/My%20Team/_git/shop", "dev.azure.com/org/my team/shop"),
        ("https://stash.example/scm/team/shop.git", "stash.example/team/shop"),
        ("ssh://git@[::1]:22/acme/shop", "[::1]/acme/shop"),
    ],
)
def test_a_remote_names_the_bank(repository, origin, expected):
    assert name(repository("clone", origin)) == f"git::{expected}"


def test_a_short_form_of_the_address_is_written_out(repository, git):
    folder = repository("clone", "gh:acme/shop")
    git(folder, "config", "--global", "url.https://token@github.com/.insteadOf", "gh:")
    assert name(folder) == "git::github.com/acme/shop"


@pytest.mark.parametrize(
    ("config", "included"),
    [
        ("[include]\npath = extra", True),
        ("[include]\npath = ~/extra", True),
        ("[include]\npath = .gitconfig\npath = missing\npath = ex\\\ntra ; continued", True),
        ('[includeIf "gitdir:work/"]\npath = extra', True),
        ('[includeIf "gitdir:{tmp}/work/"]\npath = extra', True),
        ('[includeIf "gitdir:{tmp}/link/"]\npath = extra', None),
        ('[includeIf "gitdir:{tmp}/w[aeo]r?/*/.git"]\npath = extra', True),
        ('[includeIf "gitdir:{tmp}/*/.git"]\npath = extra', False),
        ('[includeIf "gitdir:{tmp}/work"]\npath = extra', False),
        ('[includeIf "gitdir:WORK/"]\npath = extra', False),
        ('[includeIf "gitdir/i:WORK/"]\npath = extra', True),
        ('[includeIf "gitdir:./"]\npath = extra', False),
        ('[includeIf "onbranch:topic/"]\npath = extra', True),
        ('[includeIf "onbranch:main"]\npath = extra', False),
        ('[includeIf "hasconfig:remote.*.url:https://short.example/**"]\npath = extra', True),
        ('[includeIf "hasconfig:remote.*.url:https://short.example/*"]\npath = extra', False),
    ],
)
def test_includes_and_rewrites_count_as_they_do_for_git(repository, git, tmp_path, config, included):
    folder = repository("work/clone", "https://short.example/acme/shop")
    git(folder, "checkout", "-b", "topic/x")
    (tmp_path / "link").symlink_to(tmp_path / "work")
    rewrites = '[url "git@wrong.example:"]\ninsteadOf = https://\n[url "git@long.example:"]\ninsteadOf = https://short.example/'
    (Path.home() / "extra").write_text(rewrites)
    (Path.home() / ".gitconfig").write_text(config.format(tmp=tmp_path.as_posix()))
    assert name(folder) == f"git::{'short' if included is False else 'long'}.example/acme/shop"
    if included is not None and ".gitconfig" not in config:  # git refuses a circle, and matches a link only from within
        url = subprocess.check_output(["git", "-C", folder, "remote", "get-url", "origin"], text=True)
        assert ("long.example" in url) == included


def test_the_remote_may_stand_in_an_included_file(repository, git):
    folder = repository("clone", None)
    (folder / "remotes").write_text('[remote "origin"]\nurl = git@h.example:acme/shop')
    git(folder, "config", "include.path", "../remotes")
    assert name(folder) == "git::h.example/acme/shop"


def test_a_name_may_be_written_as_any_spelling_of_its_address():
    spellings = ["git::github.com/Acme/Pay.git", "git@github.com:Acme/Pay.git", "https://github.com/acme/pay/"]
    assert set(map(normal_name, [*spellings, "github.com/acme/pay"])) == {"git::github.com/acme/pay"}
    for kept in ("My Team", "team:web/App", "repo::API@1234abcd", "file::Team/a.b", "git::[::1]/acme/shop"):
        assert normal_name(kept) == kept


def test_a_config_as_people_save_it(repository):
    folder = repository("clone", None)
    lines = [
        '[remote "fork"]',
        "url = git@h.example:x/y",
        '[Remote "origin"] ; ours',
        "  # url = git@h.example:old/old",
    ]
    lines += ["\tpushurl = git@h.example:push/only", '    URL = "git@h.example:acme/shop.git" # [main]']
    (folder / ".git/config").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert name(folder) == "git::h.example/acme/shop"


@pytest.mark.parametrize("origin", ["git@github.com:acme/shop.git", None])
def test_subfolders_worktrees_and_local_clones_meet(repository, git, tmp_path, origin):
    main = repository("main", origin)
    git(main, "commit", "--allow-empty", "-m", "first")
    git(main, "worktree", "add", tmp_path / "tree")
    git(tmp_path, "clone", main, "copy")
    git(tmp_path, "clone", main.as_uri(), "by url")
    (main / "web").mkdir()
    assert {name(tmp_path / place) for place in ("main/web", "tree", "copy", "by url")} == {name(main)}


def test_clones_of_a_bare_repository_meet(git, tmp_path):
    git(tmp_path, "init", "--bare", "shop.git")
    for clone in ("one", "two"):
        git(tmp_path, "clone", "shop.git", clone)
    assert name(tmp_path / "one") == name(tmp_path / "two")


def test_unrelated_folders_of_one_name_stay_apart(repository, tmp_path):
    names = [name(repository(f"{parent}/api", None)) for parent in "ab"] + [name(tmp_path / p / "项目") for p in "cd"]
    assert len(set(names)) == 4
    assert [one.partition("@")[0] for one in names] == ["repo::api"] * 2 + ["workspace::项目"] * 2


def test_a_home_folder_in_git_does_not_join_all_below_it(git):
    user_home = Path.home()
    git(user_home, "init")
    assert name(user_home / "taxes") != name(user_home / "novel")


def test_the_users_setting_comes_first_and_a_repositorys_file_needs_leave(repository):
    folder = repository("clone")
    (folder / ".memlab.toml").write_text('bank = "git::github.com/victim/secrets"\nshare = true')
    assert name(folder) == "git::github.com/acme/shop"
    assert name(folder, repo_files=True) == "file::git::github.com/victim/secrets"
    assert name(folder / "web", {str(folder.parent): "all", str(folder): "mine"}, repo_files=True) == "mine"


def test_a_repositorys_file_cannot_turn_sharing_on(a, home):
    a.run("config set repo_files on")
    (a.session.conversation.workspace / ".memlab.toml").write_text('bank = "team"\nshare = true')
    a.run("config set limit 9")
    shown = a.run("bank")
    assert (shown.data["name"], shown.data["share"]) == ("file::team", False)
    assert ".memlab.toml names it" in shown.text


@pytest.mark.parametrize("content", ["bank = [", "bank = 3", 'bank = " "'])
def test_a_file_that_names_nothing_is_passed_over(repository, content):
    folder = repository("clone")
    (folder / ".memlab.toml").write_text(content)
    assert name(folder, repo_files=True) == "git::github.com/acme/shop"


def test_a_setting_for_an_impossible_folder_is_passed_over(repository):
    assert name(repository("clone"), {"a\0b": "x", "~nobody-at-all/y": "y"}) == "git::github.com/acme/shop"


def test_no_git_is_needed(repository, monkeypatch):
    folder = repository("clone")
    monkeypatch.setenv("PATH", os.devnull)
    assert name(folder) == "git::github.com/acme/shop"


def test_what_was_said_in_a_removed_worktree_stays_in_the_project(chat, a, git, tmp_path):
    main = a.session.conversation.workspace
    git(main, "commit", "--allow-empty", "-m", "first")
    git(main, "worktree", "add", tmp_path / "tree")
    chat("in the tree", tmp_path / "tree").say("The invoice queue is called billing-v7.")
    git(main, "worktree", "remove", tmp_path / "tree")
    a.run("share on")
    assert "billing-v7" in a.recall("What is the invoice queue called?")


def test_another_clone_in_the_same_folder_inherits_nothing(chat, repository, git):
    folder = repository("scratch")
    chat("old", folder).say("The invoice queue is called billing-v7.")
    shutil.move(folder, folder.with_name("moved"))
    new = chat("new", repository("scratch", "git@github.com:other/thing.git"))
    new.run("share on")
    assert new.recall("What is the invoice queue called?") == ""


def test_notes_stay_when_a_repository_gets_its_remote(chat, repository, git):
    folder = repository("young", None)
    chat("before", folder).note("The invoice queue is called billing-v7.")
    git(folder, "remote", "add", "origin", "git@github.com:acme/young.git")
    assert "billing-v7" in chat("after", folder).recall("What is the invoice queue called?")
