"""The manual's own sensor and preset, as a user's module; and the checker that it passes."""

import pickle
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import foveate
from foveate import FoveateError, Readout
from foveate.camera.bins import EvenBins
from foveate.images import read_scene
from foveate.observer.fixed_presets import EvenGaze
from foveate.observer.presets import BUILT_IN, Preset
from tests import programs


@pytest.fixture
def plugin(tmp_path, png, monkeypatch):
    page = (Path(__file__).parents[1] / "docs/integrations.md").read_text("utf-8")
    example = page.partition("## Your own sensor")[2].partition("```python")[2].partition("```")[0]
    (tmp_path / "my_camera.py").write_text(example, "utf-8")
    (tmp_path / "photo.png").write_bytes(png)
    monkeypatch.chdir(tmp_path)


def test_a_command_imports_the_module_that_a_preset_names(plugin, photo):
    done = programs.foveate(
        "reconstruct", "photo.png", "-o", "out.png", "--preset", "my_camera:rows"
    )
    assert done.returncode == 0, done.stderr
    np.testing.assert_array_equal(read_scene("out.png"), photo[::4].repeat(4, 0))


def test_an_installed_package_is_found_by_its_entry_point(plugin, tmp_path):
    (info := tmp_path / "rows-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: rows\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[foveate.plugins]\nrows = my_camera\n")
    use = "import foveate; print(foveate.reconstruct('photo.png', preset='rows').share)"
    assert subprocess.check_output([sys.executable, "-c", use]) == b"0.25\n"


@pytest.mark.parametrize("preset", sorted(BUILT_IN))
def test_our_presets_pass_the_checker(preset):
    assert foveate.check_preset(preset) is None


@dataclass(frozen=True, eq=False)
class Unregistered(EvenBins):
    pass


def test_a_subclass_does_not_take_over_its_sensors_name():
    ours, theirs = EvenBins(8, 8, 2, 2), Unregistered(8, 8, 2, 2)
    assert type(Readout.from_bytes(ours.to_bytes())) is EvenBins
    assert type(pickle.loads(pickle.dumps(theirs))) is Unregistered
    with pytest.raises(FoveateError, match="'binned' is taken by EvenBins"):
        foveate.register_sensor("binned")(Unregistered)
    with pytest.raises(FoveateError, match="must be new"):
        foveate.register_preset("default", EvenGaze)


class Greedy(EvenGaze):
    def __init__(self, config):
        super().__init__(replace(config, allowance=2 * config.allowance))


class Unseeded(EvenGaze):
    def picture(self):
        return super().picture() ^ np.random.default_rng().integers(256, size=3, dtype=np.uint8)


class Floating(EvenGaze):
    def picture(self):
        return super().picture() / 255


class Nameless(EvenGaze):
    def readouts(self, allowance):
        yield Unregistered(self.config.height, self.config.width, 2, 2)


class Forgetful(EvenGaze):
    planned = 0

    def readouts(self, allowance):
        self.planned = 1
        return super().readouts(allowance)

    def picture(self):
        return super().picture() + self.planned


class Twice(EvenGaze):
    def readouts(self, allowance):
        return iter([EvenBins(self.config.height, self.config.width, 2, 2)] * 2)


@dataclass(frozen=True, eq=False)
class Lattice(Readout):
    steps: tuple
    count = measure = draw = None


def test_the_default_geometry_keeps_its_tuples():
    assert Lattice.unpack(8, 8, Lattice(8, 8, (1, (2, 3))).pack()).steps == (1, (2, 3))


@pytest.mark.parametrize(
    ("gaze", "fault"),
    [
        (Greedy, "past its allowance"),
        (Unseeded, "two runs differ"),
        (Floating, "`picture` must give uint8"),
        (Twice, "more glimpses than its `exposures`"),
        (Nameless, "register_sensor"),
        (Forgetful, "change state only in `absorb`"),
    ],
)
def test_the_checker_names_the_rule_that_is_broken(gaze, fault):
    with pytest.raises(FoveateError, match=fault):
        foveate.check_preset(Preset(gaze))
