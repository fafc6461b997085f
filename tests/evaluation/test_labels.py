import pytest

from foveate.errors import LabelError
from foveate.evaluation.labels import find_examples, read_class_names

CLASSES = [["tench", "Tinca tinca", "n01440764"], ["great white shark"], ["crane"], ["crane"]]
CLEAN = "file,class\r\na.jpg,1\r\nsub/café.JPG,0\r\n"


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()


def labels(folder, classes=CLASSES):
    return {example.path.name: example.label for example in find_examples(folder, classes)}


@pytest.mark.parametrize(
    "table",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        CLEAN.replace(",", ";").encode(),
        CLEAN.replace(",", "\t").replace("\r\n", "\r").encode(),
        'My labels,,\n\n,Label ,File Name\n7, 1.0,"a.jpg"\n,,\n8,Tench,sub\\café.JPG\n'.encode(),
    ],
)
def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_labels(tmp_path, table):
    make(tmp_path, "a.jpg", "sub/café.JPG")
    (tmp_path / "labels.csv").write_bytes(table)
    assert labels(tmp_path) == {"a.jpg": 1, "café.JPG": 0}


def test_class_folders_go_by_name_wordnet_id_or_number(tmp_path):
    make(
        tmp_path,
        "n01440764/a.JPEG",
        "Great_White_Shark/b.png",
        "003/c.png",
        "003/._c.png",
        ".DS_Store",
    )
    assert labels(tmp_path) == {"a.JPEG": 0, "b.png": 1, "c.png": 3}


def test_class_names_come_from_a_file(tmp_path):
    make(tmp_path, "goldfish/a.png", "n01440764/b.png")
    (names := tmp_path / "names.txt").write_text(
        "n01440764 tench, Tinca tinca\nn01443537 goldfish\n"
    )
    assert labels(tmp_path, read_class_names(names)) == {"a.png": 1, "b.png": 0}


@pytest.mark.parametrize(
    ("files", "table", "cause"),
    [
        (["dogs/a.png"], None, "cannot match the class 'dogs'"),
        (["crane/a.png"], None, r"fits the outputs \[2, 3\]"),
        (["0/a.png", "b.png"], None, "has no class"),
        (["a.png"], "a.png,1", "header"),
        (["a.png"], "file,class\na.png,", "line 2"),
        (["a.png"], "file,class\na.png,0\na.png,1", "both '0' and '1'"),
        (["a.png"], "file,class\na.png,1.000", "cannot match"),
    ],
)
def test_labels_are_never_guessed(tmp_path, files, table, cause):
    make(tmp_path, *files)
    if table:
        (tmp_path / "labels.csv").write_text(table)
    with pytest.raises(LabelError, match=cause):
        labels(tmp_path)
