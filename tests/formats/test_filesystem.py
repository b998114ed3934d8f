import os
import stat

import pytest

from drop7 import Drop7Error
from drop7.atomic_file import remove_orphaned_files
from drop7.formats.filesystem import write_atomically
from drop7.formats.games import read_game


def test_writing_follows_a_link_and_leaves_no_temporary_file(tmp_path):
    (tmp_path / "link").symlink_to("real")
    write_atomically(tmp_path / "link", b"new")
    assert (tmp_path / "real").read_bytes() == b"new"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "real"]


def test_only_a_regular_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(Drop7Error, match="not a regular file"):
        write_atomically(tmp_path / "pipe", b"new")


@pytest.mark.parametrize(
    ("existing_mode", "umask", "expected_mode"),
    [(None, 0o022, 0o644), (None, 0o077, 0o600), (0o600, 0o022, 0o600), (0o664, 0o077, 0o664)],
)
def test_existing_mode_is_kept_and_new_file_follows_umask(
    tmp_path, existing_mode, umask, expected_mode
):
    path = tmp_path / "report"
    if existing_mode:
        path.touch()
        path.chmod(existing_mode)
    previous_umask = os.umask(umask)
    try:
        write_atomically(path, b"new")
    finally:
        os.umask(previous_umask)
    assert stat.S_IMODE(path.stat().st_mode) == expected_mode


def test_write_removes_temporary_file_of_killed_process(tmp_path):
    (tmp_path / f".drop7-{'5a' * 16}").write_bytes(b"partial")
    (tmp_path / ".drop7-notes").write_bytes(b"the user's")
    write_atomically(tmp_path / "file", b"new")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".drop7-notes", "file"]


def test_temporary_file_of_running_writer_is_kept(tmp_path, monkeypatch):
    file_counts = []

    def remove_during_write(descriptor):
        remove_orphaned_files(tmp_path)
        file_counts.append(len(list(tmp_path.iterdir())))
        assert file_counts == [1]

    monkeypatch.setattr(os, "fsync", remove_during_write)
    write_atomically(tmp_path / "file", b"new")
    assert file_counts == [1]
    assert (tmp_path / "file").read_bytes() == b"new"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"seed": 7, "seed": 8}', "'seed' is given twice"),
        ('My game\n{"seed": 7}', "starts with 'My game'"),
        ('{"seed": 7}'.encode("utf-16-le").decode(), "save it as UTF-8"),
    ],
)
def test_invalid_json_error_names_the_cause(text, cause):
    with pytest.raises(Drop7Error, match=cause):
        read_game(text)
