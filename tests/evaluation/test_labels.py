import pytest

from foveate.errors import FoveateError, LabelError
from foveate.evaluation.labels import find_examples
from foveate.tasks.class_names import read_class_names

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


def test_gtsrbs_test_set_is_read_as_it_is_published(tmp_path):
    make(tmp_path, "00000.ppm")
    (tmp_path / "GT-final_test.csv").write_text("Filename;Width;Height;ClassId\n00000.ppm;53;54;16")
    assert labels(tmp_path) == {"00000.ppm": 16}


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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "n01440764 tench, Tinca tinca\r\nn01443537 goldfish\r\n\r\n",
        "0 n01440764\n1 goldfish",
        "0: tench, n01440764\n1: goldfish\n",
        '["n01440764", "goldfish"]',
        '{"1": ["n01443537", "goldfish"], "0": ["n01440764", "tench"]}',
        '{"model_type": "vit", "id2label": {"0": "n01440764", "1": "goldfish, Carassius"}}',
    ],
)
def test_class_names_come_from_a_file_in_any_usual_form(tmp_path, text, encoding):
    make(tmp_path, "goldfish/a.png", "n01440764/b.png")
    (names := tmp_path / "names.txt").write_bytes(text.encode(encoding))
    assert labels(tmp_path, read_class_names(names)) == {"a.png": 1, "b.png": 0}


def test_a_number_that_is_not_the_lines_own_is_part_of_the_name(tmp_path):
    (names := tmp_path / "names.txt").write_text("30 km/h\n1 way\n")
    assert [aliases[0] for aliases in read_class_names(names)] == ["30 km/h", "1 way"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no class names"),
        (b"cat\n\ndog", "line 2"),
        (b'{"1": "cat", "2": "dog"}', "from 0, 1, 2"),
        (b"{0: 'cat',\n 1: 'dog'}", "JSON"),
        (b"[" * 100_000, "JSON"),
        (b"PK\3\4" + bytes(range(256)), "not text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_class_names_are_never_guessed(tmp_path, content, cause):
    (names := tmp_path / "names.txt").write_bytes(content)
    with pytest.raises(FoveateError, match=cause):
        read_class_names(names)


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
