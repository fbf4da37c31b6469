import pytest
from rigs.code import SHOP, Agent, write


@pytest.fixture
def shop(tmp_path):
    write(tmp_path / "shop", SHOP)
    return tmp_path / "shop"


@pytest.fixture
def agent(lab, shop):
    """An agent in the middle of a turn, in a project whose code is in the library."""
    agent = Agent(lab.session("one", shop), shop)
    assert agent.session.command(f"library add {shop}").ok
    agent.prompt()
    return agent
