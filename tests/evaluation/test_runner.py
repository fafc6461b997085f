import shutil
from contextlib import closing

import numpy as np

import foveate
import foveate_weights
from foveate import Options
from foveate.evaluation.cache import ResultCache, fingerprint
from foveate.evaluation.labels import Example
from foveate.evaluation.runner import measure
from foveate.images import read_scene
from foveate.tasks.protocol import Answer


class Contrast:
    """A task that is no classifier: it measures contrast, and its score is the share kept."""

    judged = 0

    def frame(self, scene):
        return scene[:32]

    def answers(self, pictures):
        self.judged += len(pictures)
        return [Answer(float(picture.std())) for picture in pictures]

    def score(self, answer, truth):
        return answer.value / truth


def test_any_task_is_scored_against_its_answer_on_the_original(stripes):
    paths, run = sorted(stripes.glob("*/*.png")), Options(0.3, "uniform")
    done = measure([Example(path) for path in paths], Contrast(), [run])

    scenes = [read_scene(path)[:32] for path in paths]
    kept = [foveate.reconstruct(scene, options=run).image.std() / scene.std() for scene in scenes]
    np.testing.assert_allclose([trial.score for trial in done.trials(run)], kept)


def test_a_cache_resumes_and_gives_the_same_trials(stripes, tmp_path):
    examples, runs = [Example(path) for path in stripes.glob("*/*.png")], [Options(0.3, noise=2)]
    for part, judged in ((examples[:5], 2 * 5), (examples, 2 * 7)):
        with closing(ResultCache(tmp_path / "cache.sqlite", "contrast")) as cache:
            done = measure(part, task := Contrast(), runs, cache=cache)
        assert task.judged == judged
    assert done == measure(examples, Contrast(), runs)


def test_a_changed_model_changes_the_fingerprint(tmp_path):
    run = Options(models=tmp_path)
    shutil.copy(foveate_weights.FOLDER / "saccadic-4x4.onnx", tmp_path)
    before = fingerprint(run)
    shutil.copy(foveate_weights.FOLDER / "saccadic-7x7.onnx", tmp_path / "saccadic-4x4.onnx")
    assert fingerprint(run) != before
