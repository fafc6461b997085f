import csv
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest

import foveate
from foveate.camera.bins import EvenBins
from foveate.errors import OptionError
from foveate.ledger import Ledger, Link, Totals, recording


@dataclass(frozen=True, eq=False)
class Dear(EvenBins):
    """A sensor whose cost is modelled."""

    sensor = "dear"

    @property
    def cost(self):
        return 5 * self.count


def clip(frames):
    """Two glimpses of 100 samples for each frame of 40×50."""
    scene = np.zeros((40, 50, 3), np.uint8)
    camera = foveate.Camera(scene)
    for _ in range(frames):
        yield [camera.read(EvenBins(40, 50, 10, 10)) for _ in range(2)]
        camera.advance(scene)


def test_repeats_count_and_each_frame_counts_once():
    totals = Totals.of(glimpse for frame in clip(3) for glimpse in frame)
    assert totals == Totals(
        frames=3,
        glimpses=6,
        samples=600,
        pixels_read=600,
        scene_pixels=6000,
        conversions=1800,
        rows=60,
        scene_rows=120,
    )
    assert (totals.bytes, totals.share) == (1800, 0.1)


def test_a_modelled_cost_is_kept_apart_from_the_samples():
    ledger = Ledger()
    ledger.record(Dear(40, 50, 2, 2))
    assert (ledger.totals.samples, ledger.totals.bytes, ledger.pixels_read) == (4, 12, 20)


def test_exposures_eat_into_the_gain_in_frame_rate():
    totals = Totals.of(next(clip(1)))
    free, slow = Link(2000), Link(2000, exposure=1)
    assert (free.frame_rate(totals), free.uniform_frame_rate(totals)) == (10, 1)
    assert (slow.frame_rate(totals), slow.uniform_frame_rate(totals)) == (1 / 2.1, 1 / 2)
    assert free.frame_rate(Totals()) == free.uniform_frame_rate(Totals()) == Totals().share == 0


@pytest.mark.parametrize(
    ("link", "named"), [((0, 0), "rate"), ((np.nan, 0), "rate"), ((1, -1), "exposure")]
)
def test_an_impossible_link_is_refused(link, named):
    with pytest.raises(OptionError, match=named):
        Link(*link)


def test_the_record_has_a_row_for_each_glimpse(tmp_path):
    path = tmp_path / "record.csv"
    with recording(path, Link(1000, 0.4)) as record:
        for glimpses in clip(2):
            record.write(glimpses, "=a, b.mp4")
        assert not path.exists()
    rows = list(csv.DictReader(path.read_text().splitlines()))

    def column(name):
        return [float(row[name]) for row in rows]

    assert column("frame") == [0, 0, 1, 1]
    assert column("sensor_clock") == [0.5, 1, 1.5, 2]
    assert column("pixels_per_second") == [200] * 4
    assert column("share") == [0.05] * 4
    assert sum(column("pixels_read")) == record.totals.pixels_read == 400
    assert record.totals.frames == 2
    assert {row["source"] for row in rows} == {"./=a, b.mp4"}


@pytest.mark.parametrize(
    "name",
    [
        *("x;=1+1;.jpg", "x|+1|.jpg", "x\t@A1\t.jpg", "x\n=1\r-1.jpg", '"=1";"=2.jpg', "1e5"),
        *("\t=1.jpg", "\r=1.jpg", " =1.jpg", "-1.jpg", "x =1 .jpg", "a%3B 5%.jpg", "\udcff.jpg"),
    ],
)
def test_a_source_stays_text_under_any_separator_and_can_be_recovered(tmp_path, name):
    with recording(path := tmp_path / "record.csv") as record:
        record.write(next(clip(1))[:1], name)
    _, line = path.read_text().splitlines()

    for separator in ",;\t| ":
        for cell in next(csv.reader([line], delimiter=separator)):
            assert not cell.strip(' "').startswith(tuple("=+-@"))
    source = next(csv.reader([line]))[0]
    assert not source[0].isdigit()
    assert Path(unquote(source, errors="surrogateescape")) == Path(name)
