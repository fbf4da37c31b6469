import os

import pytest
from rigs.histories import History

pytestmark = pytest.mark.slow
SEEDS = int(os.environ.get("MEMLAB_SYNC_SEEDS", "1"))


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("remote", ["team", "s3_team"], ids=["folder", "s3"])
def test_three_machines_converge(request, remote, seed):
    history = History(request.getfixturevalue(remote), f"{remote} {seed}")
    history.play(90)
    history.check()
