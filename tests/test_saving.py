import errno

import pytest

from knotwork import KnotworkError
from knotwork.saving import replacing


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    target = tmp_path / "model.json"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(target) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    target, link = tmp_path / "model.json", tmp_path / "link.json"
    target.touch(mode=0o600)
    link.symlink_to(target)
    with replacing(link) as draft:
        draft.write_text("new")
    assert (target.read_text(), target.stat().st_mode & 0o777, link.is_symlink()) == (
        "new",
        0o600,
        True,
    )


def test_a_missing_folder_is_named(tmp_path):
    with (
        pytest.raises(FileNotFoundError, match=r"absent/x\.csv"),
        replacing(tmp_path / "absent/x.csv"),
    ):
        pass


def test_a_full_disk_names_the_file(tmp_path):
    with pytest.raises(OSError, match=r"big\.csv"), replacing(tmp_path / "big.csv"):
        raise OSError(errno.ENOSPC, "No space left on device")


def test_a_folder_is_not_replaced(tmp_path):
    with pytest.raises(KnotworkError, match="is a folder"), replacing(tmp_path):
        pass
