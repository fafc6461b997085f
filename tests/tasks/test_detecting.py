import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import foveate
from foveate.camera.windows import Window, Windows
from foveate.tasks.boxes import corners, overlaps
from foveate.tasks.detecting import find_in_views, find_on_sheets
from foveate.tasks.detectors import load_detector
from foveate.tasks.sheets import box_of, lay_out
from tests.tasks.squares import SQUARES, find_red, scene_with


def views_of(scene, bin, *windows):
    height, width, _ = scene.shape
    readout = Windows(height, width, (Window(0, 0, width, height, bin), *windows))
    return readout.views(foveate.Camera(scene).read(readout).samples)


def edges(boxes):
    return np.array(sorted(box.edges for box in boxes))


def test_each_target_is_found_once_in_one_small_call():
    shown = []
    found = foveate.detect(scene_with(), lambda sheet: shown.append(sheet) or find_red(sheet), 0.02)
    assert edges(found.boxes) == pytest.approx(np.array(SQUARES), abs=2)
    (sheet,) = shown
    assert sheet.size < scene_with().size / 2
    result = foveate.reconstruct(scene_with(), 0.02, "windows")
    assert (found.windows, found.pixels_read) == (result.windows, result.pixels_read)
    assert found.share == result.share <= 0.02


def test_a_sheet_holds_no_grey_that_detr_would_take_for_its_padding():
    shown = []
    foveate.detect(scene_with(), shown.append, 0.02)
    assert (np.ptp(shown[0], axis=2) == 0).any()
    assert not shown[0][np.ptp(shown[0], axis=2) == 0].any()


def test_other_presets_give_the_detector_their_picture():
    shown = []
    found = foveate.detect(scene := scene_with(height=99, width=130), shown.append, 0.1, "default")
    assert np.array_equal(shown, [foveate.reconstruct(scene, 0.1).image])
    assert found.boxes == found.windows == ()


def test_a_whole_box_beats_a_cut_one_and_a_fine_class_beats_a_coarse_one():
    large, small = (200, 200, 520, 440), (704, 96, 736, 128)
    scene = scene_with([large, small])
    scene[110:114, 718:722] = 230, 255, 255  # the overview cannot see this mark
    views = views_of(scene, 16, Window(180, 180, 80, 80, 2), Window(690, 80, 60, 60, 1))

    def classify(sheet):
        return [
            (
                *box,
                0.9,
                "marked" if sheet[box[1] : box[3], box[0] : box[2], 2].max() > 200 else "plain",
            )
            for box in find_red(sheet)
        ]

    boxes = sorted(find_in_views(load_detector(classify), views), key=lambda box: box.left)
    assert [box.label for box in boxes] == ["plain", "marked"]
    assert edges(boxes) == pytest.approx(np.array([large, small]), abs=8)


def test_a_view_larger_than_a_sheet_is_tiled_and_loses_no_target():
    squares = [(x, y, x + 6, y + 6) for x in range(3, 950, 53) for y in range(3, 590, 61)]
    boxes = find_on_sheets(load_detector(find_red, size=200), views_of(scene_with(squares), 1), 0.3)
    assert edges(boxes) == pytest.approx(np.array(squares), abs=0.6)


def test_a_reader_reads_each_window_by_itself():
    windows = Window(90, 50, 44, 44, 2), Window(300, 300, 40, 40, 1), Window(690, 390, 60, 60, 1)

    def read(picture):
        found = find_red(picture)
        return f"{found[0][2] - found[0][0]} wide" if len(found) == 1 else ""

    boxes = find_in_views(load_detector(read), views_of(scene_with(), 8, *windows))
    assert {box.edges: box.text for box in boxes} == {
        box_of(windows[0]).edges: "12 wide",
        box_of(windows[2]).edges: "32 wide",
    }


def test_a_word_that_spans_two_near_windows_is_read_whole():
    windows = Window(90, 50, 50, 44, 1), Window(150, 50, 60, 44, 1)
    views = views_of(scene_with([(100, 60, 200, 84)]), 4, *windows)
    reader = load_detector(lambda picture: f"{find_red(picture)[0][2] - 10} wide")
    assert [box.text for box in find_in_views(reader, views)] == ["100 wide"]


def test_a_loose_box_on_the_overview_is_not_a_second_target():
    def loosely(sheet):
        return np.add(find_red(sheet), [-3, -3, 3, 3])

    views = views_of(
        scene_with([(400, 192, 640, 240)], 1600, 2400), 8, Window(380, 170, 280, 90, 2)
    )
    (box,) = find_in_views(load_detector(loosely, size=400), views)
    assert box.edges == pytest.approx((400, 192, 640, 240), abs=8)


def test_a_detector_of_one_box_a_picture_is_shown_each_view_by_itself():
    def round_all_red(picture):
        rows, columns = np.nonzero(picture[..., 0] > 160)
        return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1] if len(rows) else None

    found = foveate.detect(scene_with(SQUARES[:1]), round_all_red)
    assert edges(found.boxes) == pytest.approx(np.array(SQUARES[:1]), abs=2)


@st.composite
def windows_in_a_scene(draw):
    width, height = draw(st.integers(1, 3000)), draw(st.integers(1, 3000))
    windows = [Window(0, 0, width, height, draw(st.integers(4, 32)))]
    for _ in range(draw(st.integers(0, 7))):
        left, top = draw(st.integers(0, width - 1)), draw(st.integers(0, height - 1))
        sides = (draw(st.integers(1, min(room, 400))) for room in (width - left, height - top))
        windows.append(Window(left, top, *sides, draw(st.integers(1, 4))))
    return windows


@given(windows_in_a_scene(), st.integers(64, 700), st.integers(64, 700))
def test_tiles_lie_apart_on_their_sheets_and_show_every_sample(windows, height, width):
    sheets = lay_out(windows, height, width)
    for sheet in sheets:
        places = corners(sheet.places)
        assert (places[:, 2:] <= [width, height]).all()
        assert np.array_equal(overlaps(places, places), np.eye(len(places)))
    for window in windows:
        tiles = (tile for sheet in sheets for tile in sheet.tiles if tile.window == window)
        sharp = [tile.region for tile in tiles if tile.grain <= window.bin * 1.001]
        assert sum(part.clipped(box_of(window)).area for part in sharp) >= box_of(window).area - 0.1


def test_nothing_as_large_as_the_scene_is_made():
    scene = scene_with(height=4000, width=6000)
    tracemalloc.start()
    try:
        found = foveate.detect(scene, find_red, 0.005)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(found.boxes) == len(SQUARES)
    assert peak < scene.nbytes / 2
