import json

import numpy as np
import pytest
from PIL import Image

from foveate.errors import LabelError
from foveate.evaluation.box_labels import has_box_labels, read_box_labels
from foveate.images import read_scene

EDGES = 20, 10, 40, 30
"""Of the white target in every scene, which is 100×50."""
YOLO = "0 0.3 0.4 0.2 0.4\n"
VOC = """<?xml version="1.0" encoding="utf-8"?>
<annotation><filename>old name.jpg</filename><size><width>100</width><height>50</height></size>
<object><name>señal</name><difficult>0</difficult>
<part><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>5</xmax><ymax>5</ymax></bndbox></part>
<bndbox><xmin>21</xmin><ymin>11.0</ymin><xmax>40</xmax><ymax>30</ymax></bndbox></object>
</annotation>"""


def coco(name="a.png", size=(100, 50), annotations=({},)):
    usual = {"image_id": 1, "category_id": 0, "bbox": [20, 10, 20, 20]}
    return json.dumps(
        {
            "images": [{"id": 1, "file_name": name, "width": size[0], "height": size[1]}],
            "annotations": [{"id": n} | usual | own for n, own in enumerate(annotations, 1)],
            "categories": [{"id": 0, "name": "señal"}],
        },
        ensure_ascii=False,
    )


def save_scene(path, orientation=1):
    scene, exif = Image.new("RGB", (100, 50)), Image.Exif()
    scene.paste("white", EDGES)
    exif[0x0112] = orientation
    scene.save(path, exif=exif)


def read(folder, files, encoding="utf-8"):
    """A file whose content is None is a scene."""
    for name, text in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        save_scene(path) if text is None else path.write_text(text, encoding, newline="\r\n")
    reports = []
    return read_box_labels(folder, reports.append), reports


EXPORTS = {
    "coco": {"a.png": None, "annotations.json": coco()},
    "roboflow": {
        f"{split}/{name}": text
        for split in ("train", "valid")
        for name, text in {"a.png": None, "_annotations.coco.json": coco()}.items()
    },
    "coco 2017": {
        "train2017/a.png": None,
        "val2017/a.png": None,
        "annotations/instances_train2017.json": coco(),
        "annotations/instances_val2017.json": coco(),
    },
    "windows path": {"images/a.png": None, "result.json": coco("C:\\Users\\me\\images\\A.PNG")},
    "converted image": {"a.png": None, "annotations.json": coco("a.jpg")},
    "no size": {"a.png": None, "annotations.json": coco(size=(0, None))},
    "resized": {
        "a.png": None,
        "annotations.json": coco(size=(200, 100), annotations=[{"bbox": [40, 20, 40, 40]}]),
    },
    "coco polygon": {
        "a.png": None,
        "annotations.json": coco(
            annotations=[{"bbox": [], "segmentation": [[20, 10, 40, 20, 30, 30]]}]
        ),
    },
    "voc": {"JPEGImages/a.png": None, "Annotations/a.xml": VOC, "ImageSets/val.txt": "a\n"},
    "ultralytics": {
        "data.yaml": "names:\n  0: señal\n",
        "README.roboflow.txt": "Exported today\n",
        **{f"images/{split}/a.v1.png": None for split in ("train", "val")},
        **{f"labels/{split}/a.v1.txt": YOLO for split in ("train", "val")},
    },
    "labelimg": {"a.png": None, "a.txt": YOLO, "classes.txt": "señal\n"},
    "decimal commas": {"a.png": None, "a.txt": YOLO.replace(".", ","), "obj.names": "señal"},
    "yolo polygon": {
        "a.png": None,
        "a.txt": "0 0.2 0.2 0.4 0.3 0.3 0.6\n",
        "data.yaml": "names: [señal]",
    },
    "yolo pose": {
        "a.png": None,
        "a.txt": "0 0.3 0.4 0.2 0.4 0.3 0.3 2 0 0 0\n",
        "data.yaml": "names: [señal]\nkpt_shape: [2, 3]",
    },
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("export", EXPORTS)
def test_every_export_gives_the_same_box(tmp_path, export, encoding):
    scenes, reports = read(tmp_path, EXPORTS[export], encoding)
    assert has_box_labels(tmp_path)
    assert reports == []
    assert [scene.path for scene in scenes] == sorted(tmp_path.rglob("*.png"))
    for scene in scenes:
        (box,) = scene.boxes
        assert (box.edges, box.label) == (pytest.approx(EDGES), "señal")


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("drawn_upright", [False, True])
def test_boxes_lie_on_the_upright_scene(tmp_path, suffix, orientation, drawn_upright):
    save_scene(path := tmp_path / f"a.{suffix}", orientation)
    rows, columns = np.nonzero(read_scene(path)[..., 0] > 128)
    left, top = int(columns.min()), int(rows.min())
    upright = coco(path.name, (50, 100), [{"bbox": [left, top, 20, 20]}])
    (scene,), _ = read(
        tmp_path, {"annotations.json": upright if drawn_upright else coco(path.name)}
    )
    assert (scene.width, scene.height) == (50, 100)
    assert scene.boxes[0].edges == (left, top, left + 20, top + 20)


def test_bad_labels_are_named_and_the_rest_are_used(tmp_path):
    annotations = [
        {"text": "AB 12"},
        {"bbox": [5, 5, 0, 9]},
        {"bbox": [500, 5, 9, 9]},
        {"bbox": [5, 5]},
        {"image_id": 7},
        {"bbox": [90, 40, 30, 30], "iscrowd": 1},
    ]
    files = {"a.png": None, "b.png": None, "annotations.json": coco(annotations=annotations)}
    (scene,), reports = read(tmp_path, files | {"more.json": coco("gone.png")})
    assert [(box.edges, box.text) for box in scene.boxes] == [(EDGES, "AB 12")]
    assert [box.edges for box in scene.ignored] == [(90, 40, 100, 50)]
    expected = [
        "annotation 5: no image has the id 7",
        "the image gone.png is missing",
        "left out: b.png",
        "annotation 2: the box for a.png is empty",
        "annotation 3: the box for a.png is outside",
        "annotation 4: the box for a.png is malformed",
    ]
    assert all(part in report for part, report in zip(expected, reports, strict=True))


def test_a_scene_with_no_boxes_is_a_negative_unless_its_labels_were_bad(tmp_path):
    labels = {"a.txt": YOLO, "b.txt": "", "d.txt": "0 30 20 20 20", "gone.txt": YOLO}
    scenes, reports = read(tmp_path, {f"{name}.png": None for name in "abcd"} | labels)
    assert {scene.path.stem: len(scene.boxes) for scene in scenes} == {"a": 1, "b": 0, "c": 0}
    assert scenes[0].boxes[0].label == "0"
    expected = [
        "gone is missing",
        "no target: c.png",
        "d.txt, line 1: the box for d.png is outside",
    ]
    assert all(part in report for part, report in zip(expected, reports, strict=True))


def test_a_coco_class_with_no_name_is_called_by_its_number(tmp_path):
    labels = coco().replace('"señal"', "null")
    (scene,), _ = read(tmp_path, {"a.png": None, "annotations.json": labels})
    assert scene.boxes[0].label == "0"


def test_a_missing_images_labels_do_not_go_to_its_namesake(tmp_path):
    files = {"labels/train/a.txt": YOLO, "labels/val/a.txt": "", "labels/val/a.2.txt": YOLO}
    (scene,), reports = read(tmp_path, files | {"images/val/a.png": None})
    assert scene.boxes == ()
    assert [report.endswith("is missing") for report in reports] == [True, True]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.txt": "a photo of a sign"}, "has no box labels"),
        ({"annotations.json": coco()[:40]}, "annotations.json is not in COCO's format"),
        ({"annotations.json": coco(size=(50, 100))}, "none of the box labels"),
    ],
)
def test_a_folder_with_no_usable_label_is_refused(tmp_path, files, cause):
    with pytest.raises(LabelError, match=cause):
        read(tmp_path, {"a.png": None} | files)
