import json

import numpy as np
import onnx
import pytest
import skimage.data
import timm
import torch
from PIL import Image

from foveate import FoveateError, Options, Profile, __version__, classify
from foveate.evaluation import Classifier, evaluate, load_classifier
from foveate.observer.fixed_presets import EvenGaze
from foveate.observer.presets import PRESETS, Preset
from tests.programs import foveate

STRIPE_MODEL = """
<ir_version: 9, opset_import: ["": 18]>
stripes (float[1, 3, 64, 64] x) => (float[1, 2] scores)
<int64[1] rows = {2}, int64[1] columns = {3}, int64[3] rest = {1, 2, 3}, int64[2] row = {1, 2}>
{
    along = ReduceMean(x, columns)
    down = ReduceMean(x, rows)
    a = ReduceL2<keepdims = 0>(along, rest)
    b = ReduceL2<keepdims = 0>(down, rest)
    both = Concat<axis = 0>(a, b)
    scores = Reshape(both, row)
}
"""


def sharp_stripes(pictures):
    """0 or 1 for the stripes' direction, and 2 where they are washed out."""
    steps = [np.abs(np.diff(pictures.astype(int), axis=axis)).mean((1, 2, 3)) for axis in (1, 2)]
    return np.stack([*steps, np.full(len(pictures), 20)], 1)


def test_a_report_shows_what_each_budget_costs_beside_the_baseline(stripes):
    report = evaluate(stripes, Classifier(sharp_stripes, size=64), [0.02, 0.3, 1])

    assert (report.images, report.labelled, report.row("original").top1.value) == (12, True, 1)
    assert [report.row("default", budget).kept.value for budget in (0.02, 0.3, 1)] == [0, 1, 1]
    assert report.row("uniform", 0.02).top1.value == 0
    assert report.row("default", 0.3).share == pytest.approx(0.3, abs=0.001)
    assert report.row("default", 0.3).psnr > report.row("default", 0.02).psnr
    assert json.loads(report.to_json(), parse_constant=pytest.fail)["images"] == 12


def test_early_stop_classifies_only_what_still_runs_and_equals_classify(stripes):
    batches = []

    def sure_of_rows(pictures):
        batches.append(len(pictures))
        down, across = (pictures.mean(axis).var((1, 2)) for axis in (2, 1))
        return np.where((down > across)[:, None], [0.7, 0.2, 0.1], [0.3, 0.4, 0.3])

    judge = Classifier(sure_of_rows, size=64)
    report = evaluate(stripes, judge, [0.3], early_stop=True, limit=8)

    assert batches[2:8] == [8, 8, 4, 4, 8, 8]  # after the originals: four steps, and both rivals
    easy, hard = (classify(stripes / f"{n}/{n}.png", judge, 0.3, early_stop=True) for n in (0, 1))
    assert easy.share < hard.share
    assert report.row("default", 0.3).share == pytest.approx((easy.share + hard.share) / 2)
    assert {row.preset for row in report.rows if row.early_stop} == {"default"}


def test_the_baseline_is_measured_both_ways_when_it_is_asked_to_stop_early(stripes):
    report = evaluate(stripes, Classifier(sharp_stripes, size=64), 0.3, "uniform", early_stop=True)
    assert report.row("uniform", 0.3, True).share < 0.1 < report.row("uniform", 0.3).share


def test_without_budgets_each_preset_has_its_own_and_the_baseline_has_them_all(stripes):
    report = evaluate(stripes, Classifier(sharp_stripes, size=64), presets=list(PRESETS), limit=1)
    for name, preset in PRESETS.items():
        least = 0 if name == "windows-signs" else 0.9 * preset.budget - 0.01  # it finds no sign
        assert least < report.row(name, preset.budget).share <= preset.budget
        assert report.row("uniform", preset.budget).glimpses == 1


def test_a_report_records_its_options_and_a_whole_value_equals_keywords(stripes):
    judge = Classifier(sharp_stripes, size=64)
    noisy = evaluate(stripes, judge, 0.3, "uniform", noise=20, seed=3, limit=2)
    record = json.loads(noisy.to_json())

    assert (record["foveate"], record["options"]["noise"]) == (__version__, 20)
    assert noisy == evaluate(stripes, judge, options=Options(0.3, "uniform", 3, noise=20), limit=2)
    assert noisy.rows[-1].psnr < evaluate(stripes, judge, 0.3, "uniform", limit=2).rows[-1].psnr


def test_a_users_preset_is_measured_as_an_object_and_by_its_module(stripes, tmp_path):
    onnx.save(onnx.parser.parse_model(STRIPE_MODEL), model := tmp_path / "model.onnx")
    (tmp_path / "mine.py").write_text(
        "import foveate\nfrom foveate.observer.fixed_presets import EvenGaze\n"
        "foveate.register_preset('even', EvenGaze, 0.6)"
    )
    flags = "--classifier", model, "--preset", "mine:even", "--limit", 2, "--json"
    named = json.loads(foveate("evaluate", stripes, *flags, cwd=tmp_path).stdout)["rows"][1]
    report = evaluate(stripes, model, presets=[Preset(EvenGaze, 0.6)], limit=2)

    assert (named["preset"], named["budget"]) == ("mine:even", 0.6)
    assert named["psnr"] == report.row("EvenGaze", 0.6).psnr == report.row("uniform", 0.6).psnr


def test_without_labels_the_original_answer_is_the_truth(stripes):
    judge = Classifier(sharp_stripes, size=64)
    report = evaluate(stripes, judge, 0.9, "uniform", limit=3, unlabelled=True)
    assert (report.labelled, report.images, report.row("uniform", 0.9).top1.value) == (False, 3, 1)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda pictures: "cat", "scores or"),
        (lambda pictures: np.full((len(pictures), 2), np.nan), "NaN"),
        (lambda pictures: np.zeros((len(pictures), 4)), "only the outputs 0 to 3"),
    ],
)
def test_a_classifier_that_does_not_fit_is_refused(stripes, answer, cause):
    (stripes / "1").rename(stripes / "5")
    with pytest.raises(FoveateError, match=cause):
        evaluate(stripes, answer)


def test_the_command_takes_an_onnx_file_and_writes_a_table_json_and_a_plot(stripes, tmp_path):
    onnx.save(onnx.parser.parse_model(STRIPE_MODEL), tmp_path / "model.onnx")
    (stripes / "0" / "broken.png").write_bytes(b"?")

    arguments = (
        "--classifier model.onnx --budgets 0.1,0.5 -o report.json --plot plot.png --early-stop"
    )
    done = foveate("evaluate", stripes, *arguments.split(), cwd=tmp_path)

    rows = json.loads((tmp_path / "report.json").read_text())["rows"]
    (ours,) = (row for row in rows if (row["preset"], row["budget"]) == ("default", 0.5))
    assert (ours["top1"]["value"], ours["early_stop"]) == (1, True)
    assert all(
        word in done.stdout
        for word in ("12 images", "early stop", "saving on uniform", "on binned")
    )
    assert (done.returncode, "broken.png: not an image" in done.stderr) == (1, True)
    with Image.open(tmp_path / "plot.png") as plot:
        assert plot.width > 500


def test_a_crop_reaches_the_classifier_under_either_flag(stripes, tmp_path):
    onnx.save(onnx.parser.parse_model(STRIPE_MODEL), model := tmp_path / "model.onnx")
    for path in stripes.glob("*/*.png"):
        with Image.open(path) as image:
            image.resize((80, 80)).save(path)

    def psnr(crop):
        judge = load_classifier(model, crop=crop)
        return evaluate(stripes, judge, presets=["uniform"]).row("uniform", 0.1).psnr

    for flag in ("--crop", "--classifier-crop"):
        flags = "--classifier", model, "--preset", "uniform", flag, 0.5, "--json"
        rows = json.loads(foveate("evaluate", stripes, *flags).stdout)["rows"]
        assert rows[-1]["psnr"] == psnr(0.5) != psnr(None)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"source": "mine.pt"}, "export it to ONNX"), ({"source": len, "crop": 0}, "crop must be")],
)
def test_a_classifier_that_cannot_be_used_says_what_to_do(options, cause):
    with pytest.raises(FoveateError, match=cause):
        load_classifier(**options)


def test_a_timm_name_gives_timms_own_answer_and_class_names():
    name, cat = "resnet18.tv_in1k", skimage.data.chelsea()
    classifier, model = load_classifier(name), timm.create_model(name, pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))

    scores = classifier.scores(classifier.frame(cat)[None])

    with torch.no_grad():
        np.testing.assert_allclose(scores, model(transform(Image.fromarray(cat))[None]), atol=0.05)
    assert {"tabby", "n02123045"} <= set(classifier.classes[281])


def test_a_module_is_judged_in_eval_mode_and_left_as_it_was(stripes):
    class Direction(torch.nn.Module):
        def forward(self, x):
            return torch.stack([x.diff(dim=axis).abs().mean((1, 2, 3)) for axis in (2, 3)], 1)

    model = torch.nn.Sequential(torch.nn.BatchNorm2d(3), Direction()).bfloat16()

    report = evaluate(stripes, model, np.array([0.02, 1], np.float32), "uniform", limit=2)

    assert [row.preset for row in report.rows] == ["original", *["binned"] * 2, *["uniform"] * 2]
    assert model.training
    assert model[0].num_batches_tracked == 0


def test_a_camera_with_few_bin_sizes_has_its_baseline_measured_at_each(stripes):
    judge, camera = Classifier(sharp_stripes, size=50), Profile(bins=(2, 7))
    report = evaluate(stripes, judge, 1, "uniform", profile=camera, limit=2)
    shares = [row.share for row in report.rows if row.preset == "binned"]
    assert shares == pytest.approx([8**2 / 50**2, 1 / 4, 1 / 4])
