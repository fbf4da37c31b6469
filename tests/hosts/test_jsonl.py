"""Reading on in a host's log."""

from host_adapters.common.jsonl import Rows


def test_a_new_line_costs_no_reading_of_the_old_ones(tmp_path):
    (path := tmp_path / "log.jsonl").write_bytes(b'{"old": 1}\n' * 1000)
    first = Rows(path)
    assert len(list(first)) == 1000
    path.write_bytes(b"not JSON..\n" * 999 + b'{"old": 1}\n{"new": 1}\n')  # reading these again would show
    later = Rows(path, first.offset)
    assert (list(later), later.unreadable) == ([{"new": 1}], 0)
