import os
from contextlib import closing
from unittest.mock import patch

import pytest
from rigs import seaweed
from rigs.machines import Team

from memlab.sync import outgoing


@pytest.fixture(autouse=True)
def dummy_credentials():
    with patch.dict(os.environ):
        seaweed.use_dummy_credentials(os.environ)
        yield


@pytest.fixture(autouse=True)
def stamps_count_soon(monkeypatch):
    """No test lasts long enough for its files to count as unchanged otherwise."""
    monkeypatch.setattr(outgoing, "_COARSEST_CLOCK", 20_000_000)


@pytest.fixture(scope="session")
def endpoint(tmp_path_factory):
    if not seaweed.program():
        pytest.skip(seaweed.MISSING)
    with seaweed.running(tmp_path_factory.mktemp("seaweed")) as endpoint:
        yield endpoint


@pytest.fixture
def team(tmp_path):
    with closing(Team(tmp_path)) as team:
        yield team


@pytest.fixture
def s3_team(tmp_path, endpoint):
    with closing(Team(tmp_path, f"s3://{seaweed.BUCKET}/{os.urandom(4).hex()}?endpoint={endpoint}")) as team:
        yield team


@pytest.fixture
def laptop(team):
    return team.add("laptop")


@pytest.fixture
def desktop(team, laptop):
    """Another machine of the laptop's owner."""
    return team.add("desktop")


@pytest.fixture
def bob(team, laptop):
    return team.add("tower", "bob")
