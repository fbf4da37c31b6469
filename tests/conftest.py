import os

import pytest
from hypothesis import settings

from memlab import Lab

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has a memlab home of its own."""
    monkeypatch.setenv("MEMLAB_HOME", str(tmp_path / "memlab-home"))
    monkeypatch.delenv("MEMLAB", raising=False)
    return tmp_path / "memlab-home"


@pytest.fixture
def lab(home):
    with Lab(home) as lab:
        yield lab


@pytest.fixture
def session(lab):
    return lab.session("one")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has everything that the tests need, so a skip there is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure with CI=true: {report.longrepr}"
    return report
