"""A server loads what its first prompt needs before that prompt comes."""

import subprocess
import sys

from memlab import Event, Lab

SCRIPT = """
import sys
from memlab import Event, Lab, Runtime
from memlab.server.warmup import warm_up

lab = Lab(sys.argv[1], runtime=Runtime.SERVER, background=False)
warm_up(lab.home)
loaded = set(sys.modules)
session = lab.session("now", sys.argv[2])
assert "ledger lock" in session.pre_step([Event("1", "user", "Why did the export hang?")]).packet.text
session.compacted()
assert session.pre_step([Event("2", "user", "What did I ask about the export?")]).packet
print(*(name for name in sys.modules.keys() - loaded if name.startswith(("memlab", "tantivy", "filelock"))))
"""


def test_after_the_warm_up_prompts_import_nothing(tmp_path):
    (tmp_path / "project/.git").mkdir(parents=True)
    with Lab(tmp_path / "home", background=False) as lab:
        earlier = lab.session("earlier", tmp_path / "project")
        earlier.ingest(
            [Event("1", "user", "The export hangs"), Event("2", "assistant", "It took the ledger lock twice.")]
        )
        assert earlier.command("share on").ok
    command = [sys.executable, "-c", SCRIPT, tmp_path / "home", tmp_path / "project"]
    assert subprocess.check_output(command, text=True).split() == []
