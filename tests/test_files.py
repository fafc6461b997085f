import os
import stat

import pytest
from PIL import Image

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


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666, 0o400])
def test_a_replaced_file_keeps_its_mode_and_its_other_names_keep_their_content(tmp_path, mode):
    files.write(path := tmp_path / "a.txt", "old")
    path.chmod(mode)
    os.utime(path, (0, 0))
    (backup := tmp_path / "backup").hardlink_to(path)

    with files.replacing(path) as draft:
        draft.write_text("new")
        assert draft.stat().st_mode & 0o077 == 0

    assert stat.S_IMODE(path.stat().st_mode) == mode
    assert path.stat().st_mtime > 0
    assert (path.read_text(), backup.read_text()) == ("new", "old")


def test_images_are_found_by_content_and_the_rest_is_mentioned(tmp_path, photo, caplog):
    for name, kind in {"a": "JPEG", "b.001": "PNG", "c.pnm": "PPM", "d.nef": "TIFF"}.items():
        Image.fromarray(photo).save(tmp_path / name, kind)
    for name in ("README", "cars.csv", ".hidden/a.png", ".DS_Store", "Thumbs.db"):
        files.write(tmp_path / name, "BMW,Python\n")
    os.mkfifo(tmp_path / "pipe")

    assert [path.name for path in find_images(tmp_path)] == ["a", "b.001", "c.pnm"]
    (note,) = caplog.messages
    assert note.endswith(": .hidden, README, cars.csv, d.nef, pipe")
