"""`memlab doctor` says why an installed command does not work."""

import sys

import pytest

from host_adapters.common.probing import check_hook, check_server


@pytest.mark.parametrize("check", [check_hook, check_server])
def test_a_python_that_has_lost_the_package_is_quoted(lab, check):
    found = check(lab.host("gemini"), [sys.executable, "-m", "memlab_gone"], {})
    assert not found.ok
    assert found.text.endswith("No module named memlab_gone)")
