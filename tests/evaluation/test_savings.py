import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from foveate import Options
from foveate.evaluation import Answer, Report, Task, evaluate
from foveate.evaluation.baseline import saving_on
from foveate.evaluation.bench import Series
from foveate.evaluation.runner import Trial
from foveate.evaluation.sampled_saving import sampled_saving
from foveate.evaluation.statistics import resampled
from foveate.evaluation.wording import interval
from foveate.observer.fixed_presets import EvenGaze
from foveate.observer.presets import Preset


def series(hits, share):
    return Series(Options(share), [Trial(hit, share) for hit in hits], resampled([hits])[0])


def sampled(needs, ours):
    """Each image is right from the share that it `needs`. We are as good as bins at `ours`."""
    asked = []

    def probe(budget, images):
        asked.extend(images)
        return [Trial(bool(hit), budget) for hit in needs[images] <= budget]

    known = [series(needs <= like, share) for like, share in ((ours, 0.1), (0.1, 0.1), (1, 1))]
    saving = sampled_saving(*known, [known[1]], probe, len(needs) // 4, seed=0)
    assert len(asked) == len(set(asked)) == len(needs) // 4
    return saving


@pytest.mark.parametrize(
    ("middle", "spread", "ours"),
    [(0.04, 1, 0.2), (0.15, 0.05, 0.15), (0.2, 0.5, 0.35), (0.4, 0.3, 0.45), (0.06, 0.6, 0.06)],
    ids=["gentle", "step", "sigmoid", "late", "the rival wins"],
)
def test_a_sampled_saving_finds_the_true_one_on_curves_of_any_shape(middle, spread, ours):
    needs = np.minimum(np.random.default_rng(0).lognormal(np.log(middle), spread, 600), 1)
    saving = sampled(needs, ours)
    assert saving.low < ours / 0.1 < saving.high
    assert (saving.value, saving.at_least) == (pytest.approx(ours / 0.1, rel=0.15), False)


def test_a_saving_that_no_binned_row_reaches_is_a_bound():
    rows = [(0.1, np.full(4, 0.5)), (0.6, np.full(4, 0.8))]
    whole = np.full(4, 0.9)
    assert interval(saving_on(0.1, whole, rows, whole)) == "> 6.0"
    assert interval(saving_on(0.1, np.full(4, 0.8), rows, whole)) == "6.0 (6.0–6.0)"
    assert interval(sampled(np.full(200, 0.9), ours=1)) == "> 6.0"


FORMAT_1 = {
    "version": 1,
    "classifier": "mine.onnx",
    "images": 50,
    "labelled": True,
    "rows": [
        {
            "preset": preset,
            "budget": share,
            "share": share,
            "glimpses": 1.0,
            "top1": {"value": top1, "low": top1 - 0.1, "high": top1 + 0.1},
            "kept": {"value": top1 / 0.9, "low": top1 - 0.1, "high": 1.1},
            "psnr": None,
            "ssim": 0.5,
            "pixel_saving": saving and {"value": saving, "low": 2.0, "high": 10.0},
            "early_stop": False,
        }
        for preset, share, top1, saving in [
            ("original", 1.0, 0.9, None),
            ("default", 0.05, 0.7, 4.9),
            ("default", 0.1, 0.9, 10.0),
            ("uniform", 0.1, 0.6, None),
            ("uniform", 0.6, 0.8, None),
        ]
    ],
    "failures": ["bad.png: not an image"],
}


def test_a_report_of_format_1_opens_whole_with_its_unreached_saving_as_a_bound(tmp_path, command):
    (path := tmp_path / "old.json").write_text(json.dumps(FORMAT_1), "utf-16")
    report = Report.load(path)

    assert (report.model, report.images) == ("mine.onnx", 50)
    assert report.failures == FORMAT_1["failures"]
    assert [vars(row.top1) for row in report.rows] == [row["top1"] for row in FORMAT_1["rows"]]
    assert [interval(row.pixel_saving) for row in report.rows[1:3]] == ["4.9 (2.0–10.0)", "> 6.0"]

    command(path, "--report", tmp_path / "old.html", "-o", tmp_path / "new.json")
    assert "10% of the pixels" in (tmp_path / "old.html").read_text("utf-8")
    assert Report.load(tmp_path / "new.json") == report


@pytest.mark.parametrize(
    ("text", "cause"), [("[]", "no report"), ("{", "no report"), ('{"version": 3}', "upgrade")]
)
def test_a_file_that_is_no_report_is_refused(tmp_path, text, cause):
    (path := tmp_path / "other.json").write_text(text)
    with pytest.raises(ValueError, match=cause):
        Report.load(path)


class Contrast(Task):
    passes = 0

    def answers(self, pictures):
        self.passes += len(pictures)
        return [Answer(picture.std()) for picture in pictures]

    def score(self, answer, truth):
        return min(answer.value / truth, 1)


def test_a_default_evaluation_makes_at_most_four_and_a_half_passes_an_image(tmp_path, photo):
    for n, (top, left) in enumerate(np.random.default_rng(0).integers(192, size=(40, 2))):
        Image.fromarray(photo[top : top + 32, left : left + 32]).save(tmp_path / f"{n}.png")

    quick = evaluate(tmp_path, task := Contrast())
    exact = evaluate(tmp_path, Contrast(), exact=True)

    assert task.passes <= 4.5 * 40
    assert (quick.setup["savings"], exact.setup["savings"]) == ("sampled", "exact")
    for preset in ("default", "binned", "uniform"):
        assert quick.row(preset, 0.1).kept == exact.row(preset, 0.1).kept
    saving = quick.row("default", 0.1).pixel_saving
    assert saving.value == pytest.approx(exact.row("default", 0.1).pixel_saving.value, rel=0.4)


def test_rivals_also_get_the_share_that_a_preset_really_read(stripes):
    frugal = Preset(lambda config: EvenGaze(replace(config, allowance=config.allowance // 2)))
    report = evaluate(stripes, Contrast(), 0.5, [frugal], limit=1, unlabelled=True)
    assert report.row("uniform", 0.25).kept == report.rows[1].kept
