import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from foveate.errors import ModelError
from foveate.evaluation import DetectorTask
from foveate.tasks.boxes import Box
from foveate.tasks.detectors import load_detector
from tests.tasks.squares import find_red, save_network, scene_with

PICTURE = np.zeros((64, 128, 3), np.uint8)
EDGES = [20, 10, 60, 30]
OUTLINE = [[20, 10], [60, 12], [58, 30], [21, 28]]
PLAIN, SCORED = Box(*EDGES), Box(*EDGES, 0.5, "2", class_id=2)
NAMED, READ = Box(*EDGES, 0.5, "cat"), Box(*EDGES, 0.5, text="AB 12")
TENSORS = {
    "boxes": torch.tensor([EDGES, [0, 0, 9, 9]]),
    "scores": torch.tensor([0.5, 0.1]),
    "labels": torch.tensor([2, 2]),
}
ANSWERS = {
    "rows": ([EDGES], PLAIN),
    "one box": (tuple(EDGES), PLAIN),
    "array": (np.array([[*EDGES, 0.5, 2]]), SCORED),
    "named row": ([(*EDGES, 0.5, "cat")], NAMED),
    "columns": (tuple(TENSORS.values()), SCORED),
    "torchvision": ([TENSORS], SCORED),
    "ours": ([NAMED], NAMED),
    "our JSON": ([dict(zip(Box.__slots__, (*EDGES, 0.5, None, "AB 12"), strict=False))], READ),
    "pipeline": (
        [{"score": 0.5, "label": "cat", "box": {"xmin": 20, "ymin": 10, "xmax": 60, "ymax": 30}}],
        NAMED,
    ),
    "supervision": (SimpleNamespace(xyxy=[EDGES], confidence=[0.5], class_id=[2]), SCORED),
    "ultralytics": (
        [
            SimpleNamespace(
                boxes=SimpleNamespace(xyxy=[EDGES], conf=[0.5], cls=[2.0]), names={2: "cat"}
            )
        ],
        Box(*EDGES, 0.5, "cat", class_id=2),
    ),
    "rapidocr": (SimpleNamespace(boxes=np.array([OUTLINE]), txts=("AB 12",), scores=(0.5,)), READ),
    "easyocr": ([(OUTLINE, "AB 12", 0.5)], READ),
    "text": ("AB 12\n", Box(0, 0, 128, 64, text="AB 12")),
    "scored text": (("AB 12", 0.5), Box(0, 0, 128, 64, 0.5, text="AB 12")),
    "generated text": ([{"generated_text": "AB 12"}], Box(0, 0, 128, 64, text="AB 12")),
}


@pytest.mark.parametrize(("answer", "box"), ANSWERS.values(), ids=ANSWERS)
def test_a_callable_may_answer_as_any_library_does(answer, box):
    assert load_detector(lambda _: answer).find(PICTURE) == (box,)


@pytest.mark.parametrize(
    "answer",
    [None, [], "", np.zeros((0, 6)), {"boxes": []}, SimpleNamespace(boxes=None, txts=None)],
    ids=repr,
)
def test_an_empty_answer_is_no_box(answer):
    assert load_detector(lambda _: answer).find(PICTURE) == ()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (7, "expected boxes"),
        ({"logits": [1]}, "expected boxes"),
        (np.ones(1000), r"shape \(1000,\)"),
        ([[0.1, 0.1, 0.5, 0.5]], "fractions"),
        ([[50, 40, 10, 10]], "not a width and a height"),
        ([[1, 1, 9, np.nan]], "NaN"),
        ({"boxes": [EDGES], "scores": [1, 1]}, "not as many scores"),
    ],
)
def test_an_answer_that_could_be_misread_is_refused(answer, cause):
    with pytest.raises(ModelError, match=cause):
        load_detector(lambda _: answer).find(PICTURE)


def test_a_picture_is_fitted_to_the_size_and_its_boxes_come_back():
    (box,) = load_detector(find_red, size=240).find(scene_with([(400, 200, 480, 240)]))
    assert box.edges == (400, 200, 480, 240)


def candidates(count, best):
    """A table with the best box, a weaker copy of it, and nothing else."""
    table = np.zeros((count, len(best)))
    table[7], table[9] = best, [*best[:4], *np.multiply(best[4:], 0.9)]
    return table[None]


# A network of 64×64 has 84 cells, and sees the picture at half its size.
CENTRED = [20, 10, 20, 10]
NETWORKS = {
    "yolov8": {"output0": candidates(84, [*CENTRED, 0, 0.1, 0.5]).mT},
    "yolov5": {"output0": candidates(252, [*CENTRED, 0.625, 0, 0.1, 0.8])},
    "end to end": {"output0": np.pad([[[10, 5, 30, 15, 0.5, 2]]], [(0, 0), (0, 299), (0, 0)])},
    "detr": {
        "logits": [[[-99, -99, 3, 3], [0, 0, 0, 9]]],
        "pred_boxes": np.divide([[CENTRED, [9, 9, 9, 9]]], 64),
    },
    "rt-detr": {
        "logits": [[[-5, -5, 0], [-9, -9, -9]]],
        "pred_boxes": np.divide([[CENTRED, [9, 9, 9, 9]]], 64),
    },
    "torchvision": {"boxes": [[10, 5, 30, 15]], "labels": [2], "scores": [0.5]},
    "tensorflow": {
        "detection_boxes": np.divide([[[5, 10, 15, 30]]], 64),
        "detection_classes": [[2]],
        "detection_scores": [[0.5]],
    },
}


@pytest.mark.parametrize("family", NETWORKS)
def test_an_onnx_files_family_is_known_by_its_outputs(tmp_path, family):
    assert load_detector(save_network(tmp_path / "a.onnx", NETWORKS[family])).find(PICTURE) == (
        SCORED,
    )


def test_a_yolov5_of_one_class_is_not_taken_for_an_end_to_end_one(tmp_path):
    table = np.zeros((1, 252, 6))
    table[0, 7] = *CENTRED, 0.5, 1
    (box,) = load_detector(save_network(tmp_path / "a.onnx", {"out": table})).find(PICTURE)
    assert (list(box.edges), box.class_id) == (EDGES, 0)


def test_an_ambiguous_output_is_refused_until_its_classes_are_named(tmp_path):
    path = save_network(tmp_path / "a.onnx", {"out": candidates(84, [*CENTRED, 0, 0.1, 0.5])})
    with pytest.raises(ModelError, match=r"outputs of a.onnx, 'out' \(1, 84, 7\)"):
        load_detector(path).find(PICTURE)
    (classes := tmp_path / "classes.txt").write_text("ant\nbee\ncat\n")
    assert load_detector(path, classes=classes).find(PICTURE) == (Box(*EDGES, 0.5, "cat", None, 2),)


def test_class_names_come_from_the_file_or_from_beside_it(tmp_path):
    names = {0: "ant", 1: "no", 2: "cat's"}
    (tmp_path / "config.json").write_text(json.dumps({"id2label": names}))
    yolo = save_network(tmp_path / "a.onnx", NETWORKS["yolov8"], names=str(names))
    mask = [("pixel_mask", ["batch", 64, 64])]
    detr = save_network(tmp_path / "b.onnx", NETWORKS["detr"], ["n", "c", "h", "w"], mask)
    for path in (yolo, detr):
        assert [box.label for box in load_detector(path).find(PICTURE)] == ["cat's"]


def test_a_ctc_reader_spells_its_text(tmp_path):
    steps = np.eye(4)[[1, 1, 0, 1, 3, 2, 0]][None]
    path = save_network(tmp_path / "a.onnx", {"out": steps}, [1, 3, 48, "w"], character="A\nB")
    assert load_detector(path).find(PICTURE) == (Box(0, 0, 128, 64, text="AA B"),)


def test_what_is_no_detector_is_refused_by_name(tmp_path):
    classifier = save_network(tmp_path / "a.onnx", {"scores": np.ones((1, 1000))})
    with pytest.raises(ModelError, match=r"'scores' \(1, 1000\)"):
        load_detector(classifier).find(PICTURE)
    with pytest.raises(ModelError, match="its task is 'pose'"):
        load_detector(save_network(tmp_path / "b.onnx", NETWORKS["yolov8"], task="pose"))
    with pytest.raises(ModelError, match="export it to ONNX"):
        load_detector("best.pt")
    with pytest.raises(ModelError, match=r"cannot open the model gone\.onnx"):
        load_detector("gone.onnx")


def test_a_transformers_detector_gives_its_own_pipelines_boxes(tmp_path, photo):
    import transformers
    from PIL import Image

    torch.manual_seed(0)
    config = transformers.YolosConfig(
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=16,
        image_size=[224, 224],
        num_detection_tokens=1,
        initializer_range=0.5,
        id2label={0: "ant", 1: "bee"},
    )
    transformers.YolosForObjectDetection(config).save_pretrained(tmp_path)
    size = {"shortest_edge": 224, "longest_edge": 224}
    transformers.YolosImageProcessor(size=size).save_pretrained(tmp_path)
    pipeline = transformers.pipeline("object-detection", str(tmp_path), device="cpu")
    (expected,) = pipeline(Image.fromarray(photo), threshold=0.01)
    for source in (tmp_path, pipeline, pipeline.model):
        (box,) = load_detector(source).boxes(photo)
        assert (box.label, box.score) == (expected["label"], pytest.approx(expected["score"], 1e-3))
        assert box.edges == pytest.approx(tuple(expected["box"].values()), abs=1)

    (expected,) = pipeline(Image.fromarray(upright := photo[:150, :90]), threshold=0.01)
    (box,) = DetectorTask(pipeline).find(upright)
    assert box.score == pytest.approx(expected["score"], 1e-3)

    transformers.YolosModel(config).save_pretrained(tmp_path)
    with pytest.raises(ModelError, match="has no trained head"):
        load_detector(tmp_path)
