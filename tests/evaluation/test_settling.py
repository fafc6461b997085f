import json
import zlib

import numpy as np
import pytest
from torch import nn
from torchvision.datasets import ImageFolder

from foveate import FoveateError
from foveate.evaluation import Classifier, evaluate, load_classifier
from foveate.evaluation.settling import settle_folder
from tests.tasks import digits
from tests.tasks.digits import CLASSES, SHAPE, STATISTICS, Exported

AS_TEXT = sorted(range(CLASSES), key=str)
UNIT = STATISTICS["0..1"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return digits.save_folder(tmp_path_factory.mktemp("digits"))


def top1(folder, classifier):
    settled, examples = settle_folder(classifier, folder)
    by_number = sorted(examples, key=lambda each: int(each.path.stem))
    answers = settled.classifier.answers(digits.measuring()[0])
    return np.mean([a.value == each.label for a, each in zip(answers, by_number, strict=True)])


@pytest.mark.parametrize("bgr", [False, True])
@pytest.mark.parametrize("name", STATISTICS)
def test_each_usual_normalisation_gives_the_models_own_score(folder, caplog, name, bgr):
    classifier = load_classifier(Exported(STATISTICS[name], bgr=bgr), SHAPE)
    assert top1(folder, classifier) == digits.own_top1() > 0.8
    assert f"found by trial: --mean {STATISTICS[name][0][0]} " in caplog.text
    assert ("--bgr" in caplog.text) == bgr


@pytest.mark.parametrize(
    ("name", "order"),
    [
        (str, AS_TEXT),
        (str, [CLASSES, *range(CLASSES)]),
        (str, [*range(CLASSES), CLASSES]),
        (str, [CLASSES, *AS_TEXT]),
        (lambda n: str(n + 1), range(CLASSES)),
        (lambda n: f"{10 * n:05}", range(CLASSES)),
        (lambda n: "aBcDeFgHiJkL"[n], range(CLASSES)),
    ],
)
def test_each_usual_class_order_gives_the_models_own_score(tmp_path, name, order):
    classifier = load_classifier(Exported(order=order), SHAPE, *UNIT)
    assert top1(digits.save_folder(tmp_path, name), classifier) == digits.own_top1()


def test_the_command_finds_image_folders_order_and_says_so(tmp_path, command, caplog):
    folder = digits.save_folder(tmp_path / "digits", lambda n: f"{n + 5}")
    order = [int(name) - 5 for name in ImageFolder(folder).classes]
    last = f"places = Constant<value_ints = {order}>() out = Gather<axis = 1>(y, places)"
    model = digits.save_onnx(tmp_path / "m.onnx", "-1..1", ending=f"float[N, 12] out | {last}")

    done = command(folder, "--classifier", model, "--preset", "uniform", "--budget", 1, "--json")

    record = json.loads(done.stdout)
    assert record["rows"][0]["top1"]["value"] == pytest.approx(digits.own_top1())
    assert "follow the labels sorted as text" in caplog.text


def test_a_model_that_takes_levels_is_found_without_labels(folder, tmp_path):
    keras = digits.save_onnx(tmp_path / "m.onnx", "0..255", "float[N, 8, 12, 3]")
    settled, _ = settle_folder(load_classifier(keras), folder, unlabelled=True)
    assert settled.classifier.normalisation.std == STATISTICS["0..255"][1]


def test_names_in_the_model_settle_any_order(folder):
    model = Exported(order=(order := np.random.default_rng(0).permutation(CLASSES)))
    with pytest.raises(FoveateError, match="--classes"):
        top1(folder, load_classifier(model, SHAPE))
    model.class_to_idx = {str(label): output for output, label in enumerate(order)}
    assert top1(folder, load_classifier(model, SHAPE)) == digits.own_top1()


def test_two_classes_that_changed_places_are_noticed(folder):
    model = Exported(order=[1, 0, *range(2, CLASSES)])
    with pytest.raises(FoveateError, match=r"'0' as 1, '1' as 0.*--classes"):
        top1(folder, load_classifier(model, SHAPE))


def test_a_normalisation_by_the_datas_own_statistics_is_asked_for(folder):
    levels = digits.examples()[0] / 255
    statistics = np.float32([levels.mean((0, 1, 2)), levels.std((0, 1, 2))]).tolist()
    with pytest.raises(FoveateError, match=r"no usual way fits.*--mean 0\.\d+"):
        top1(folder, load_classifier(Exported(statistics), SHAPE))
    assert top1(folder, load_classifier(Exported(statistics), SHAPE, *statistics)) > 0.8


def test_too_few_images_to_choose_by_stop_the_run(tmp_path):
    folder, classifier = digits.save_folder(tmp_path, count=3), load_classifier(Exported(), SHAPE)
    with pytest.raises(FoveateError, match=r"cannot tell.*0\.\.1: --mean 0 0 0 --std 1 1 1"):
        evaluate(folder, classifier, unlabelled=True)


def test_a_model_of_any_size_is_not_measured_at_a_wrong_one(stripes):
    class Stripes(nn.Module):
        """It sees the stripes of class 0 only if they are under four pixels wide."""

        def forward(self, x):
            steps = x.diff(dim=2).abs().mean((1, 2, 3))
            return 100 * (0.1 - steps[:, None])

    with pytest.raises(FoveateError, match=r"better at \d+ than at 224.*--size"):
        evaluate(stripes, load_classifier(Stripes(), None, *UNIT))


@pytest.mark.parametrize("unlabelled", [False, True])
@pytest.mark.parametrize("exceptions", [0, 2])
def test_a_constant_model_gets_no_table(folder, unlabelled, exceptions):
    rare = {picture.tobytes() for picture in digits.measuring()[0][:exceptions]}

    def constant(pictures):
        return np.eye(CLASSES)[[int(picture.tobytes() in rare) for picture in pictures]]

    with pytest.raises(FoveateError, match=r"gives class 0 to|no better than chance"):
        evaluate(folder, load_classifier(constant, SHAPE), unlabelled=unlabelled)


@pytest.mark.parametrize("seed", range(4))
def test_a_model_at_chance_gets_no_table(folder, seed):
    def guess(pictures):
        return np.array([zlib.crc32(picture.tobytes(), seed) % CLASSES for picture in pictures])

    with pytest.raises(FoveateError, match="no better than chance"):
        evaluate(folder, Classifier(guess, size=8, width=12))


def test_a_poor_score_is_believed_only_once_the_classes_are_named(folder, tmp_path):
    def poor(pictures):
        draws = np.array([zlib.crc32(picture.tobytes()) for picture in pictures])
        own = digits.own_scores(pictures).argmax(1).numpy()
        return np.where(draws % 7 == 0, own, draws % CLASSES)

    (names := tmp_path / "names.txt").write_text("\n".join(map(str, range(CLASSES))))
    with pytest.raises(FoveateError, match=r"too few.*--classes"):
        top1(folder, load_classifier(poor, SHAPE))
    assert 0.15 < top1(folder, load_classifier(poor, SHAPE, classes=names)) < 0.25
