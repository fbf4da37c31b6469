from functools import cache

import pytest
from rigs.household import Household


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Builds at the first call, and so in a test's own environment."""
    return cache(lambda: Household(tmp_path_factory.mktemp("household")).build())


@pytest.fixture
def household(built):
    household = built()
    household.reset()
    yield household
    household.close()
