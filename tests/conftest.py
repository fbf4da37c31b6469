import os
from pathlib import Path

import pytest
from hypothesis import settings

from memlab import Lab
from memlab.runtime.faults import Faults

pytest.register_assert_rewrite("rigs.recovery")

# Downloads are shared between tests, though each test has its own HOME.
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
os.environ.setdefault("NPM_CONFIG_USERCONFIG", str(Path.home() / ".npmrc"))
os.environ.setdefault("NPM_CONFIG_CACHE", str(Path.home() / ".npm"))
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has a memlab home of its own."""
    monkeypatch.setenv("MEMLAB_HOME", str(tmp_path / "memlab-home"))
    monkeypatch.setenv("LANG", "C.UTF-8")  # whatever language the developer reads
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES"):
        monkeypatch.delenv(name, raising=False)
    # `memlab doctor` and `install` must never meet the hosts of whoever runs the tests.
    for name in ("MEMLAB", "CLAUDE_CONFIG_DIR", "DSH_HOME", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("XDG_DATA_HOME", "OPENCODE_DB", "OPENCODE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    for name in ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"):
        monkeypatch.delenv(name, raising=False)
    for name in ("COPILOT_HOME", "QWEN_HOME", "QWEN_RUNTIME_DIR", "APPDATA"):
        monkeypatch.delenv(name, raising=False)
    for name in ("CLAUDE_CODE_SKIP_PROMPT_HISTORY", "GITHUB_SHA", "SURFACE"):  # each changes what a host records
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "user-home"))
    return tmp_path / "memlab-home"


@pytest.fixture(autouse=True)
def no_unexpected_fault(request, tmp_path, monkeypatch):
    """memlab swallows failures, so "no packet" would also pass when recall crashes. Name those that a test expects:

    @pytest.mark.faults("store_busy")
    """
    caught, record = [], Faults.record

    def recording(*arguments, **named):
        caught.append(record(*arguments, **named))
        return caught[-1]

    monkeypatch.setattr(Faults, "record", recording)
    yield
    for log in tmp_path.rglob("faults.jsonl"):  # from other processes
        caught += Faults(log, lambda: False).all() if log.is_file() else []
    expected = {code for marker in request.node.iter_markers("faults") for code in marker.args}
    unexpected = {f"{fault.code} in {fault.where}: {fault.message}" for fault in caught if fault.code not in expected}
    assert not unexpected, f"Unexpected faults: {sorted(unexpected)}"


@pytest.fixture
def lab(home):
    with Lab(home) as lab:
        yield lab


@pytest.fixture
def session(lab):
    return lab.session("one")


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name in ("hosts", "console"):
            item.add_marker(pytest.mark.slow)
            if os.environ.get("CI") == "true":  # a busy host or browser drops a key now and then
                item.add_marker(pytest.mark.flaky(reruns=1))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has everything that the tests need, so a skip there is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure with CI=true: {report.longrepr}"
    return report


pytest_make_collect_report = pytest_runtest_makereport  # for a file that skips as a whole
