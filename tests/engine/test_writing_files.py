"""A file is replaced whole or not at all, and a lock excludes other threads as it does other processes."""

import threading

import pytest

from memlab import MemlabError
from memlab.store.files import replace_file
from memlab.store.locks import Lock


def test_parts_are_written_to_the_named_draft_and_a_failure_leaves_the_old_file(tmp_path):
    path, draft = tmp_path / "export", tmp_path / "draft"
    draft.write_text("left by a killed process")
    replace_file(path, ["é", b"\xff"], draft)

    def failing():
        yield "new"
        assert draft.exists()
        raise OSError("full")

    with pytest.raises(OSError, match="full"):
        replace_file(path, failing(), draft)
    assert path.read_bytes() == "é".encode() + b"\xff" and not draft.exists()


@pytest.mark.parametrize("same_object", [True, False])
def test_another_thread_waits_for_the_lock(tmp_path, same_object):
    lock = Lock(tmp_path / "lock", "taken")
    other = lock if same_object else Lock(lock.path, "taken")
    codes = []

    def attempt():
        try:
            with other.held(0.01):
                codes.append("ok")
        except MemlabError as error:
            codes.append(error.code)

    with lock.held(), lock.held():
        thread = threading.Thread(target=attempt)
        thread.start()
        thread.join()
    attempt()
    assert codes == ["taken", "ok"]
