"""A packet must not point to tools that the run's options have left out."""

import pytest

from host_adapters.common import hook_host
from host_adapters.common.processes import Process
from memlab import Lab, Runtime


@pytest.mark.parametrize(
    ("name", "arguments", "has_tools"),
    [
        ("copilot", ["--disable-mcp-server", "memlab"], False),
        ("copilot", ["--disable-mcp-server=other"], True),
        ("copilot", ["--available-tools", "bash", "-p", "What is memlab?"], False),
        ("copilot", ["--available-tools", "bash", "memlab-memory_search"], True),
        ("copilot", ["-p", "Explain --disable-mcp-server=memlab"], True),
        ("qwen", ["--allowed-mcp-server-names", "my-notes"], False),
        ("qwen", ["--allowed-mcp-server-names=my-notes,memlab"], True),
    ],
)
def test_the_hosts_options_say_whether_the_model_has_the_tools(name, arguments, has_tools, home, monkeypatch):
    monkeypatch.setattr(hook_host, "host_process", lambda: Process(1, 0.0, arguments, {}))
    with Lab(home, background=False, runtime=Runtime.ONE_SHOT) as lab:
        assert lab.host(name).session("one").settings.tools is has_tools
