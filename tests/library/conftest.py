from itertools import count

import pytest
from rigs.documents import GUIDE, write
from rigs.events import user

from memlab import Lab


@pytest.fixture
def lab(home):
    """Has no background thread, so a test sees just what a hook does itself."""
    with Lab(home, background=False) as lab:
        yield lab


@pytest.fixture
def project(tmp_path):
    write(tmp_path / "ferry/.git/HEAD", "ref: refs/heads/main\n")
    write(tmp_path / "ferry/docs/guide.md", GUIDE)
    return tmp_path / "ferry"


@pytest.fixture
def session(lab, project):
    return lab.session("one", project)


@pytest.fixture
def add(session):
    def add(line="docs"):
        result = session.command(f"library add {line}")
        assert result.ok, result.text
        return result

    return add


@pytest.fixture
def ask(lab, project):
    """Returns the packet that a prompt gets in a new conversation, or an empty text."""
    numbers = count()

    def ask(prompt, workspace=project):
        packet = lab.session(f"asking-{next(numbers)}", workspace).pre_step([user("u", prompt)]).packet
        return packet.text if packet else ""

    return ask
