import json

import numpy as np
import pytest
import skimage.data
from PIL import Image
from typer.testing import CliRunner

import foveate
from foveate.cli.main import app
from foveate.errors import FoveateError
from foveate_training.windows import train
from foveate_training.windows.needs import span_needed

SIDE = 24
ASKED = []


def scene_with_marker(seed):
    """A grey photograph with a green square in it, and the square's left and top."""
    random = np.random.default_rng(seed)
    y, x = random.integers(128, size=2)
    scene = np.stack([skimage.data.camera()[y : y + 320, x : x + 384]] * 3, -1)
    top, left = random.integers(8, 280, 2).tolist()
    scene[top : top + SIDE, left : left + SIDE] = 0, 200, 0
    scene[top + 6 : top + 18 : 4, left + 4 : left + 20] = 0, 90, 0
    return scene, left, top


def find_marker(picture):
    ASKED.append(picture.shape)
    rows, columns = np.nonzero(picture[..., 1] > picture[..., 0].astype(int) + 60)
    return [(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)] if len(rows) else []


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "scenes").mkdir()
    coco = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "marker"}]}
    for n in range(10):
        scene, left, top = scene_with_marker(n)
        Image.fromarray(scene).save(folder / f"{n}.png", compress_level=0)
        coco["images"].append({"id": n, "file_name": f"{n}.png"})
        box = [left, top, SIDE, SIDE]
        coco["annotations"].append({"id": n, "image_id": n, "category_id": 1, "bbox": box})
    (folder / "annotations.json").write_text(json.dumps(coco))
    return folder


def run(folder, *flags):
    arguments = ["train", folder, "--preset", "windows", "-o", folder.parent / "mine", *flags]
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


def test_it_learns_a_new_kind_of_target_from_the_labels_that_are_good(folder):
    (folder / "3.png").unlink()
    done = run(folder, "--steps", 70, "--budget", 0.03)
    assert done.exit_code == 1
    assert "3.png" in done.stderr
    assert "Teachers" not in (folder.parent / "mine/windows.md").read_text()
    for seed in range(100, 105):
        scene, left, top = scene_with_marker(seed)
        result = foveate.reconstruct(scene, 0.03, "windows", models=folder.parent / "mine")
        first = result.windows[0]
        assert first.left < left + 4 < left + SIDE - 4 < first.right
        assert first.top < top + 4 < top + SIDE - 4 < first.bottom


def test_a_detector_labels_each_frame_of_a_video_once_even_if_the_run_resumes(folder, monkeypatch):
    def interrupt(job, stage, objective, duration):
        trained_on.append(objective.network.settings)
        raise KeyboardInterrupt

    first, *rest = (Image.open(path).copy() for path in sorted(folder.glob("*.png"))[:3])
    first.save(clip := folder.parent / "clip.png", save_all=True, append_images=rest)
    monkeypatch.setattr(train.Job, "fit", interrupt)
    trained_on, asked = [], []
    for _ in range(2):
        run(clip, "--detector", f"{__name__}:find_marker")
        asked.append(len(ASKED))
    assert asked == [3, 3]
    assert trained_on[0] == trained_on[1]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--target", "sign"], "the classes there are: marker"),
        (["--teacher", "resnet18"], "--teacher does not apply"),
        (["--detector", f"{__name__}:find_nothing"], "no targets to learn from"),
    ],
)
def test_a_run_that_cannot_work_is_refused_with_its_cause(folder, flags, cause):
    with pytest.raises(FoveateError, match=cause):
        run(folder, *flags)


def find_nothing(picture):
    return []


def test_a_target_with_finer_detail_needs_more_samples():
    def span(squares):
        board = np.random.default_rng(0).integers(2, size=(squares, squares, 1), dtype=np.uint8)
        scene = np.kron(255 * board, np.ones((120 // squares, 120 // squares, 3), np.uint8))
        return span_needed(scene, np.array([0, 0, 120, 120.0]))

    assert 4 <= span(4) < 20 <= span(20)
