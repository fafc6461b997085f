import os
import stat

import pytest

from foveate import files
from foveate.images.folders import find_images


def test_an_interrupted_write_leaves_the_old_file_and_no_draft(tmp_path):
    files.write(path := tmp_path / ("long" * 62 + ".txt"), "old")

    def interrupted():
        with files.replacing(path) as draft:
            draft.write_text("ne")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_links_and_pipes_are_written_through_and_not_replaced(tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "real")
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)

    for path in (link, pipe):
        files.write(path, "text")

    assert (link.is_symlink(), (tmp_path / "real").read_text()) == (True, "text")
    assert (stat.S_ISFIFO(pipe.stat().st_mode), os.read(reader, 9)) == (True, b"text")
    os.close(reader)


def test_linked_folders_are_searched_but_not_round_a_loop(tmp_path):
    files.write(tmp_path / "elsewhere" / "a.png", "")
    (folder := tmp_path / "set").mkdir()
    (folder / "cats").symlink_to(tmp_path / "elsewhere")
    (folder / "loop").symlink_to(folder)
    assert find_images(folder) == [folder / "cats" / "a.png"]
