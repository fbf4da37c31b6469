"""A transcript from a folder that is gone joins its repository's project, or is listed so that the user can say."""

import shutil

import pytest
from click.testing import CliRunner
from rigs.claude_script import Script
from rigs.events import files_holding

from memlab import Lab
from memlab.cli.program import cli
from memlab.transfer.transcripts import import_paths

SHOP = "git::github.com/acme/shop"
FACT = "The staging host is zebra-4471."


@pytest.fixture
def shop(repository, git):
    folder = repository("code/shop")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    return folder


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


def transcript(logs, folder, branch, *first_rows):
    claude = Script(None, logs)
    for fields in first_rows:
        claude.row(**fields)
    claude.user_row(FACT, cwd=str(folder), gitBranch=branch)
    claude.answer_row("Noted.", cwd=str(folder))
    return claude.session


def memlab(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)))


def project_of(home, session):
    with Lab(home) as lab:
        return lab.session(session).project


@pytest.mark.parametrize(
    ("place", "removal"),
    [
        ("code/shop/.claude/worktrees/one", "with its branch"),
        ("code/one", "by hand"),
        ("code/one", "by git"),
        ("far/away/one", "by git"),
        ("code/shop-tax", "after a merge"),
        ("code/shop.worktrees/one", "with its branch"),
        (".codex/worktrees/1f2e/shop", "with its branch"),
    ],
)
def test_a_removed_worktree_joins_its_repository(lab, home, git, shop, logs, tmp_path, place, removal):
    worktree = tmp_path / place
    git(shop, "worktree", "add", "-b", "feature/tax", worktree)
    git(worktree, "commit", "--allow-empty", "-m", "Tax")
    session = transcript(logs, worktree / "src", "HEAD" if removal == "by hand" else "feature/tax")
    if removal == "by hand":
        shutil.rmtree(worktree)
    else:
        git(shop, "worktree", "remove", worktree)
    if removal == "after a merge":
        git(shop, "merge", "feature/tax")
    if removal in ("with its branch", "after a merge"):
        git(shop, "branch", "-D", "feature/tax")
    transcript(logs, shop, "main")  # the repository may become known only later in the import
    assert not import_paths(lab, [logs]).unplaced
    assert project_of(home, session) == SHOP


def test_the_hosts_own_note_of_the_main_folder_is_enough(lab, home, shop, logs, tmp_path):
    note = {"type": "worktree-state", "worktreeSession": {"originalCwd": str(shop)}}
    session = transcript(logs, tmp_path / "elsewhere", "HEAD", note)
    import_paths(lab, [logs])
    assert project_of(home, session) == SHOP


def test_nothing_is_stored_from_a_removed_worktree_of_a_project_that_is_off(lab, home, git, shop, logs):
    git(shop, "branch", "tax")
    assert lab.session("main", shop).command("project off").ok
    session = transcript(logs, shop.parent / "tax", "tax")
    assert import_paths(lab, [logs]).off == [session]
    assert not files_holding(home, "zebra-4471")


def test_a_likeness_or_a_claim_by_two_places_nothing(lab, git, repository, shop, logs):
    other = repository("code/blog", "git@github.com:acme/blog.git")
    git(other, "commit", "--allow-empty", "-m", "Start")
    for folder in (shop, other):
        git(folder, "branch", "tidy")
    git(shop, "checkout", "-b", "fix")
    cases = {"shop-old": "main", "shop-docs": "unknown", "tidy": "tidy", "deleted-repository": "fix"}
    expected = {transcript(logs, shop.parent / name, branch): str(shop.parent / name) for name, branch in cases.items()}
    assert import_paths(lab, [logs]).unplaced == expected


def test_what_cannot_be_placed_is_listed_and_can_be_assigned(home, shop, logs, tmp_path):
    assert memlab("config", "set", "share", "on", "--yes").exit_code == 0
    gone = tmp_path / "gone"
    session, nameless = transcript(logs, gone, "main"), transcript(logs, "", "main")
    here = transcript(logs, shop, "main")
    listed = memlab("import", logs).output
    assert f"  {gone}: 1 conversation\n  {nameless}\n`memlab assign" in listed

    assert "neither a folder nor" in memlab("assign", gone, "shpo").output
    assert "No conversation ran in" in memlab("assign", tmp_path / "other", shop).output
    assert "still exists" in memlab("assign", gone, here, logs).output
    assert memlab("assign", gone, nameless, SHOP).output == f"2 conversations are now in {SHOP}.\n"
    assert project_of(home, session) == project_of(home, nameless) == SHOP
    assert "no known project" not in memlab("import", logs).output
    with Lab(home) as lab:
        lab.session(here).command("share here off")
        assert FACT in lab.session("new", shop).command("recall staging host").text
