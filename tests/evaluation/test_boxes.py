import json

import numpy as np
import pytest
from faster_coco_eval import COCO, COCOeval_faster
from PIL import Image

from foveate import FoveateError
from foveate.evaluation import Answer, DetectorTask, ReaderTask, evaluate
from foveate.evaluation.detection import Truth
from foveate.evaluation.statistics import estimate, resampled, resampled_total
from foveate.tasks.boxes import Box
from foveate.tasks.detectors import Detector
from tests.tasks.squares import find_red, scene_with

NAMES = {3: "Stop sign", 7: "car"}


@pytest.fixture
def streets(tmp_path):
    """COCO labels of red squares, with a crowd and an empty scene."""
    random, images, annotations = np.random.default_rng(0), [], []
    for n in range(8):
        sides = random.integers(8, 20, 3 * (n > 0)).tolist()
        boxes = [(5 + 30 * k, 4 * n - 4, side, side) for k, side in enumerate(sides)]
        scene = scene_with([(x, y, x + w, y + h) for x, y, w, h in boxes], 64, 96)
        Image.fromarray(scene).save(tmp_path / f"{n}.png")
        images.append({"id": n, "file_name": f"{n}.png", "width": 96, "height": 64})
        annotations += (
            {"id": 3 * n + k, "image_id": n, "category_id": 7 if k else 3, "bbox": box}
            | {"area": box[2] * box[3], "iscrowd": int((n, k) == (2, 1)), "text": f"AB-{k}"}
            for k, box in enumerate(boxes)
        )
    categories = [{"id": number, "name": name} for number, name in NAMES.items()]
    document = {"images": images, "annotations": annotations, "categories": categories}
    (tmp_path / "annotations.json").write_text(json.dumps(document))
    return tmp_path


def sloppy(picture):
    """Each square twice, a little off, even off the picture; and a box round nothing."""
    return [(50, 50, 60, 60, 0.55, "car")] + [
        (left + off, top - 1, right + 1, bottom, (right - left + top / 50) / (22 + 9 * off), name)
        for left, top, right, bottom in find_red(picture)
        for name in ["car" if left > 30 else "stop_sign"]
        for off in (0, 2)
    ]


def test_map_equals_the_librarys_own_figure(streets):
    truth = COCO(str(streets / "annotations.json"))
    found = [
        {"image_id": n, "category_id": 7 if name == "car" else 3, "score": score}
        | {"bbox": [left, top, right - left, bottom - top]}
        for n in range(8)
        for left, top, right, bottom, score, name in sloppy(
            np.array(Image.open(streets / f"{n}.png"))
        )
    ]
    direct = COCOeval_faster(truth, truth.loadRes(found), "bbox")
    direct.run()

    report = evaluate(streets, DetectorTask(sloppy), 0.02, "uniform")

    whole = report.row("original").score
    assert (report.measure, report.labelled, report.images) == ("mAP", True, 8)
    assert whole.low < whole.value == pytest.approx(direct.stats[0], abs=1e-9)
    assert report.row("uniform", 0.02).score.value < whole.value < whole.high < 1


def test_the_jackknife_gives_a_mean_the_bootstraps_interval():
    scores = np.random.default_rng(0).random(320)
    ours = estimate(resampled_total(np.mean, scores, range(320)))
    theirs = estimate(resampled([scores])[0])
    assert ours.value == pytest.approx(theirs.value)
    assert ours.high - ours.low == pytest.approx(theirs.high - theirs.low, rel=0.2)


def numbered(first, second):
    return lambda picture: [
        (*box, 0.9, second if box[0] > 30 else first) for box in find_red(picture)
    ]


@pytest.mark.parametrize(
    "task",
    [
        DetectorTask(find_red),
        DetectorTask(numbered(3, 7)),
        DetectorTask(numbered(0, 0), any_class=True),
    ],
    ids=["no classes", "the labels' numbers", "any class"],
)
def test_classes_are_matched_by_number_or_not_at_all(streets, task):
    assert evaluate(streets, task, 1, "uniform").row("original").score.value == pytest.approx(1)


@pytest.mark.parametrize(
    ("detector", "unlabelled", "cause"),
    [(numbered(0, 1), False, "--any-class"), (lambda picture: [], True, "nothing to keep")],
)
def test_a_detector_that_does_not_fit_gives_no_table(streets, detector, unlabelled, cause):
    with pytest.raises(FoveateError, match=cause):
        evaluate(streets, DetectorTask(detector), unlabelled=unlabelled)


def test_the_command_measures_a_detector_and_reports_a_bad_file(streets, command):
    (streets / "3.png").write_bytes(b"?")
    flags = "--detector tests.tasks.squares:find_red --preset uniform --budget 0.02 --json"
    for more, labelled in (("", True), ("--unlabelled", False)):
        done = command(streets, *flags.split(), *more.split(), status=1)
        report = json.loads(done.stdout)
        assert (report["images"], report["labelled"], "3.png" in done.stderr) == (7, labelled, True)
        assert report["rows"][-1]["score"]["value"] < report["rows"][0]["score"]["value"] == 1


@pytest.mark.parametrize(
    ("said", "true", "read"),
    [
        (["GB ab 123"], ["AB-123"], 1),
        (["AB 1234"], ["AB 123"], 0),
        (["exit"], ["EXIT", "EXIT"], 1),
        (["京Ａ１２"], ["京a12"], 1),
        (["no exit", "no"], ["no", "no exit"], 2),
    ],
)
def test_a_text_is_read_if_whole_words_spell_it(said, true, read):
    answer = Answer([(0, 0, 1, 1, 1, None, text) for text in said])
    truth = Truth([Box(0, 0, 1, 1, text=text) for text in true])
    assert ReaderTask(len).score(answer, truth) == (read, len(true))


def test_a_reader_that_finds_no_text_is_shown_the_true_boxes(streets, tmp_path_factory):
    document = json.loads((streets / "annotations.json").read_text())
    for each in document["annotations"]:
        each["text"] = "red {2} {3}".format(*each["bbox"])
    (streets / "annotations.json").write_text(json.dumps(document))

    def reader(crop):
        return "{} {} {}".format("red" if crop[..., 0].min() > 200 else "mud", *crop.shape)

    task, cache = ReaderTask(Detector(reader, reads=True)), tmp_path_factory.mktemp("a") / "cache"
    for video in (False, True):
        report = evaluate(streets, task, 0.01, "uniform", video=video, cache=cache)
        assert [row.score.value for row in report.rows] == [1, 0, 0]


def test_an_output_may_replace_a_report_in_the_folder_but_not_its_labels(streets, command):
    flags = "--detector tests.tasks.squares:find_red --preset uniform --limit 2 -o"
    before = (labels := streets / "annotations.json").read_bytes()
    for _ in range(2):
        command(streets, *flags.split(), streets / "report.json")
    with pytest.raises(FoveateError, match="would overwrite the input"):
        command(streets, *flags.split(), labels)
    assert labels.read_bytes() == before


def test_a_reader_is_scored_on_the_texts_of_boxes_or_of_a_table(streets):
    def reader(picture):
        return [(box, f"ab {k}", 0.9) for k, box in enumerate(find_red(picture)[:2])]

    def whole():
        return evaluate(streets, ReaderTask(reader), 1, "uniform").row("original").score.value

    assert whole() == pytest.approx(13 / 20)  # two of three in each scene, less the crowd
    (streets / "labels.csv").write_text("file;text\n1.png;AB1\n2.png;007\n", "utf-8-sig")
    assert whole() == 0.5
