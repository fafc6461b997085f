import hashlib
import json
import os
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import foveate
from foveate.evaluation import Answer, Report, Task, evaluate
from foveate.evaluation.search import LADDER
from foveate.ledger import Energy, Link
from tests.clients.outside import program
from tests.evaluation.test_savings import Contrast

MARKUP = '<img src=x onerror="document.title=1">{{ 7*7 }}&amp;'


@pytest.fixture
def crops(tmp_path, photo):
    (folder := tmp_path / "crops").mkdir()
    for n, name in enumerate([MARKUP, os.fsdecode(b"caf\xe9"), "plain"]):
        Image.fromarray(photo[60:108, 50 * n : 50 * n + 48]).save(folder / f"{name}.png")
    return folder


def test_a_search_finds_the_budget_that_a_sweep_finds_in_fewer_passes(crops):
    swept = evaluate(crops, sweep := Contrast(), LADDER, "uniform")
    found = evaluate(crops, search := Contrast(), presets="uniform", keep=0.9)

    assert [each.row for each in found.fewest(0.9)] == [each.row for each in swept.fewest(0.9)]
    assert search.passes < sweep.passes / 3


@pytest.mark.parametrize(("more", "also"), [("--keep 0.8", {"windows-signs"}), ("", set())])
def test_the_command_takes_the_presets_that_the_camera_can_run(crops, command, more, also):
    flags = f"--task {__name__}:Contrast --profile multi-window --limit 1 --json {more}"
    rows = json.loads(command(crops, *flags.split()).stdout)["rows"]
    assert {row["preset"] for row in rows} == {"original", "windows", "binned", "uniform", *also}


def test_a_search_begins_higher_if_the_camera_cannot_read_so_little(crops):
    report = evaluate(
        crops, Contrast(), keep=0.8, profile=foveate.Profile(bins=(2, 4), windows=8), limit=1
    )
    assert not report.notes
    assert min(row.share for row in report.rows if row.preset == "windows") >= 1 / 16


class Easy(Contrast):
    def score(self, answer, truth):
        return 1


def test_a_few_images_show_no_share_to_be_safe_and_a_modelled_one_ranks_last(crops):
    report = evaluate(crops, Easy(), 0.1, "smooth")
    *counted, last = report.fewest(0.95)

    assert (last.name, last.row.modelled) == ("smooth", True)
    assert not any(each.row.modelled or each.safe for each in counted)
    # Clopper and Pearson's interval for 72 of 72 is the first to lie above 95%.
    assert [bool(replace(report, images=n).fewest(0.95)[0].safe) for n in (71, 72)] == [False, True]


class Colourful(Contrast):
    def answers(self, pictures):
        return [Answer(picture.std(2).mean()) for picture in pictures]


def test_a_camera_whose_whole_frames_lose_is_not_said_to_keep_the_score(crops, tmp_path):
    report = evaluate(crops, Colourful(), None, "uniform", keep=0.95, profile="multi-window")
    report.page(page := tmp_path / "page.html")

    assert (report.whole_frames.share, report.whole_frames.kept.value) == (1, 0)
    assert "Even its whole frames keep only 0%" in page.read_text("utf-8")


def test_frame_rate_and_energy_are_the_ledgers(crops):
    report = evaluate(crops, Contrast(), 0.25, "binned", profile="superpixel", link=Link(1e5))
    totals = foveate.reconstruct(crops / "plain.png", 0.25, "binned", profile="superpixel").totals
    link = Link(1e5, profile=foveate.Profile.load("superpixel"))
    energy = Energy.of(totals, link.profile)

    row, whole = report.row("binned", 0.25), report.row("original")
    assert (row.frame_rate, row.energy) == pytest.approx((link.frame_rate(totals), energy.total))
    assert whole.frame_rate == pytest.approx(link.uniform_frame_rate(totals))
    assert whole.energy == pytest.approx(energy.whole_frames)


class Marked(Contrast):
    name = measure = MARKUP

    def describe(self, value):
        return MARKUP


def test_the_page_opens_offline_with_the_answer_first_and_names_as_text(crops, tmp_path, command):
    (crops / "<b>bad.png").write_bytes(b"?")
    page, record = tmp_path / "study.html", tmp_path / "study.json"
    flags = "--task", f"{__name__}:Marked", "--preset", "default", "--seed", 7
    command(crops, *flags, "--report", page, "-o", record, status=1)
    report, faults = Report.load(record), []

    with sync_playwright() as playwright:
        path = program("chromium", "chromium-browser", "google-chrome")
        tab = playwright.chromium.launch(executable_path=path).new_page(offline=True)
        tab.on("request", lambda asked: asked.url == page.as_uri() or faults.append(asked.url))
        tab.on("console", lambda line: faults.append(line.text))
        tab.goto(page.as_uri())
        text, answers = tab.inner_text("body"), tab.locator(".answer").all_inner_texts()
        widths = tab.eval_on_selector_all("img", "all => all.map((each) => each.naturalWidth)")
        tab.set_viewport_size({"width": 360, "height": 700})
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
        assert tab.title() == f"How few pixels {MARKUP} needs"

    assert not faults
    for keep, answer in zip((0.95, 0.99), answers, strict=True):
        best = report.fewest(keep)[0]
        assert f"{100 * best.row.share:.3g}% of the pixels with {best.name}" in answer
    assert widths == [48] * 3 * len(report.losses) != []
    assert all(name in text for name in (f"{MARKUP}.png", "<b>bad.png", r"caf\udce9", "seed\n7"))
    assert not any("/" in loss.scene for loss in report.losses)
    assert report.setup["networks"]["policy"] in text
    assert hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12] in text


class Interrupted(Contrast):
    left, judged, scale = None, 0, 1

    def answers(self, pictures):
        if Interrupted.left is not None and Interrupted.judged >= Interrupted.left:
            raise KeyboardInterrupt
        Interrupted.judged += len(pictures)
        return [Answer(picture.std() ** self.scale) for picture in pictures]


@pytest.mark.parametrize(("scale", "saved"), [(1, 16), (2, 0)], ids=["same", "changed"])
def test_the_command_resumes_unless_the_model_has_changed(
    stripes, command, monkeypatch, tmp_path, scale, saved
):
    def run(left=None, scale=scale, status=0):
        for name, value in {"left": left, "judged": 0, "scale": scale}.items():
            monkeypatch.setattr(Interrupted, name, value)
        flags = "--task", f"{__name__}:Interrupted", "--unlabelled", "--json"
        return command(stripes, *flags, status=status), Interrupted.judged

    whole, passes = run()
    run(left=24, scale=1, status=130)
    resumed, rest = run()

    assert (resumed.stdout, rest) == (whole.stdout, passes - saved)
    assert "measuring the originals" in resumed.stderr
    assert not list((tmp_path / "cache").rglob("*.sqlite"))


def test_a_task_that_gives_no_answers_is_told_so(crops):
    class Bare(Task):
        answers, score = list, None

    with pytest.raises(foveate.FoveateError, match="an Answer for each"):
        evaluate(crops, Bare())
