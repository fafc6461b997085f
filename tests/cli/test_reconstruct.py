import csv
import json
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

from foveate import reconstruct, reconstruct_video
from foveate.images import read_scene
from foveate.images.clips import open_clip
from foveate.images.video.writer import write_clip
from tests.programs import foveate


@pytest.fixture
def folder(tmp_path, png):
    (tmp_path / "in" / "deep").mkdir(parents=True)
    (tmp_path / "in" / "a.png").write_bytes(png)
    return tmp_path


def test_one_file_gives_the_librarys_picture_and_a_panel(folder, photo):
    done = foveate(
        "reconstruct", "in/a.png", "-o", "b.png", "--budget", 0.2, "--panel", "--json", cwd=folder
    )

    expected = reconstruct(photo, 0.2)
    assert json.loads(done.stdout)[0]["pixels_read"] == expected.pixels_read
    np.testing.assert_array_equal(read_scene(folder / "b.png"), expected.image)
    np.testing.assert_array_equal(read_scene(folder / "b.panel.png")[8:232, 8:232], photo)


def test_in_a_folder_a_bad_file_is_reported_and_the_rest_are_done(folder, photo, png):
    for name in ("a.JPG", "deep/[red]c.webp"):
        Image.fromarray(photo).save(folder / "in" / name)
    for name in ("._a.png", ".DS_Store", "Thumbs.db", "cut.png"):
        (folder / "in" / name).write_bytes(png[:500])

    for _ in range(2):
        done = foveate("reconstruct", "in", "-o", "in/out", cwd=folder)

    written = {
        path.relative_to(folder / "in/out").as_posix() for path in folder.glob("in/out/**/?*.*")
    }
    assert written == {"a.JPG.png", "a.png.png", "deep/[red]c.png"}
    assert done.returncode == 1
    assert "[red]c.webp" in done.stdout
    assert done.stderr.startswith("error: in/cut.png: the PNG image is cut short")
    assert done.stderr.count("error") == 1


def test_an_empty_folder_is_reported_and_the_rest_are_done(folder):
    done = foveate("reconstruct", "in/deep", "in/a.png", cwd=folder)

    assert (done.returncode, done.stderr.count("error")) == (1, 1)
    assert "in/deep holds no images" in done.stderr
    assert [path.name for path in folder.glob("foveated/[!.]*")] == ["a.png"]


def test_a_video_is_rebuilt_and_its_record_adds_up(folder, photo):
    with write_clip(folder / "clip.mp4", Fraction(7)) as append:
        for _ in range(3):
            append(photo[:101, :150])

    done = foveate(
        "reconstruct", "clip.mp4", "--record", "reads.csv", "--panel", "--json", cwd=folder
    )

    expected = sum(result.pixels_read for result in reconstruct_video(folder / "clip.mp4"))
    rows = csv.DictReader((folder / "reads.csv").read_text().splitlines())
    assert sum(int(row["pixels_read"]) for row in rows) == expected
    assert json.loads(done.stdout)[0]["pixels_read"] == expected
    with open_clip(folder / "foveated" / "clip.mp4") as clip:
        assert (clip.rate, [frame.shape for frame in clip.frames]) == (7, [(101, 150, 3)] * 3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in/a.png -o in/a.png", "would overwrite the input"),
        ("in -o in", "would overwrite the input"),
        ("in/a.png --record in/a.png", "would overwrite the input"),
        ("in -o in --overwrite", "would overwrite the input"),
        ("in/a.png --record in/deep", "it is a folder"),
        ("in/a.png -o in/a.png/b.png", "not a writable folder"),
        ("in/a.png --budget 10", "budget must be"),
        ("in/a.png --preset best", "unknown preset"),
        ("in/a.png --colour red", "--colour"),
        ("in/a.png -o a.xyz", "cannot write a.xyz"),
        ("in/a.png --models in", "holds no models"),
        ("missing.png", "No such file"),
        ("missing.mp4", "No such file"),
        ("in/deep", "holds no images"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(folder, png, arguments, cause):
    done = foveate("reconstruct", *arguments.split(), cwd=folder)

    assert done.returncode != 0
    assert cause in done.stderr
    assert [path.read_bytes() for path in folder.rglob("*") if path.is_file()] == [png]
