import shutil
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import skimage.data
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio as psnr

import foveate
import foveate_weights
from foveate import Camera, Fovea, FoveateError, Models, Observer, Saccadic
from foveate.camera.sparse import Window
from foveate.observer.saccadic import convlstm

PRESETS = ["saccadic-4x4", "saccadic-7x7"]
PAPERS = Saccadic(networks="convlstm")


def foveae(result):
    return [glimpse.readout.fovea for glimpse in result.glimpses]


@pytest.mark.parametrize(
    ("preset", "glimpses", "side", "share"),
    [("saccadic-4x4", 5, 56, 0.41), (PAPERS, 5, 56, 0.41), ("saccadic-7x7", 7, 32, 0.28)],
)
def test_the_presets_read_what_the_paper_reads(photo, preset, glimpses, side, share):
    result = foveate.reconstruct(photo, preset=preset)

    assert len(set(foveae(result))) == glimpses
    assert round(result.share, 2) == share
    assert len({glimpse.readout.key for glimpse in result.glimpses}) == glimpses
    for readout in (glimpse.readout for glimpse in result.glimpses):
        assert (readout.fovea.rows, readout.fovea.columns) == (side, side)
        assert readout.periphery == pytest.approx(0.02 * (224**2 - side**2), abs=1)
        assert (result.image[readout.fovea.slices] == photo[readout.fovea.slices]).all()
    assert psnr(photo, result.image) > 18


@given(
    st.integers(1, 60),
    st.integers(1, 60),
    st.floats(0.02, 0.999),
    st.sampled_from([*PRESETS, PAPERS]),
)
@example(1, 1, 0.4, "saccadic-4x4")
@example(3, 2, 0.99, "saccadic-7x7")
@example(7, 5000, 0.28, "saccadic-7x7")
def test_any_scene_at_any_budget_is_kept_to_and_replayed(photo, height, width, budget, preset):
    result = foveate.reconstruct(np.tile(photo, (1, 23, 1))[:height, :width], budget, preset)

    assert (result.image.shape, result.image.dtype) == ((height, width, 3), np.uint8)
    allowance = max(int(budget * (height * width)), 1)
    assert allowance - len(result.glimpses) < result.pixels_read <= allowance

    replay = Observer(height, width, budget, preset)
    for glimpse in result.glimpses:
        replay.see(glimpse)
    assert replay.next_readout() is None
    np.testing.assert_array_equal(replay.reconstruct(), result.image)


@given(st.integers(60, 400), st.integers(60, 400), st.sampled_from([(4, 5), (7, 7)]))
def test_no_budget_means_the_papers_glimpses_whatever_the_sides(height, width, shape):
    style = Saccadic(*shape, saccades="random", fill=False)
    result = foveate.reconstruct(np.zeros((height, width), np.uint8), preset=style)
    assert len(result.glimpses) == style.glimpses


@pytest.mark.parametrize("preset", PRESETS)
def test_a_larger_budget_buys_a_better_picture(photo, preset):
    scene = photo[::2, ::2]
    scores = [
        psnr(scene, foveate.reconstruct(scene, b, preset).image) for b in (0.03, 0.3, 0.6, 0.99)
    ]
    assert scores == sorted(scores)


def test_the_first_fovea_is_random_and_rivals_share_it(photo):
    def first(seed, saccades):
        return Observer(224, 224, preset=Saccadic(saccades=saccades), seed=seed).next_readout()

    assert len({first(seed, "learned").fovea for seed in range(100)}) == 16
    assert first(1, "learned") == first(1, "random") == first(1, "centre")


def test_centre_first_takes_the_middle_cells(photo):
    result = foveate.reconstruct(photo, preset=Saccadic(saccades="centre", fill=False))
    assert {Window.of_cell(n, 4, 224, 224) for n in (5, 6, 9, 10)} < set(foveae(result))


def test_uniform_sampling_has_no_fovea_and_without_fill_the_rest_is_black():
    white = np.full((100, 100, 3), 255, np.uint8)
    result = foveate.reconstruct(white, preset=Saccadic(None, 5, 0.0825, fill=False))

    assert [glimpse.readout.periphery for glimpse in result.glimpses] == [825] * 5
    assert result.image.mean() / 255 == pytest.approx(1 - (1 - 0.0825) ** 5, abs=0.01)


@pytest.mark.parametrize("preset", ["saccadic-4x4", PAPERS])
def test_the_picture_and_the_saccades_depend_on_the_scene_only_through_its_samples(photo, preset):
    result = foveate.reconstruct(scene := photo[:96, :96], preset=preset)
    read = np.any([glimpse.readout.mask() for glimpse in result.glimpses], 0)
    other = foveate.reconstruct(np.where(read[..., None], scene, ~scene), preset=preset)
    np.testing.assert_array_equal(other.image, result.image)


def test_a_fovea_placed_by_hand_reads_its_cell_which_the_actor_then_avoids(photo):
    camera, observer = Camera(photo), Observer(224, 224, 0.99, Saccadic(saccades="centre"))
    observer.see(camera.read(readout := observer.readout_at(Fovea(60, 111.9))))

    assert readout.fovea == Window(56, 56, 56, 56)
    assert readout.fovea not in foveae(foveate.episode.run(camera, observer))


def test_a_large_scenes_tiles_give_the_picture_that_one_piece_would(photo, monkeypatch):
    style, scene = Saccadic(7, 7, saccades="random", networks="convlstm"), photo[:90, :130]
    whole = foveate.reconstruct(scene, preset=style).image
    monkeypatch.setattr(convlstm, "WHOLE", 0)
    monkeypatch.setattr(convlstm, "TILE", 48)
    assert np.abs(foveate.reconstruct(scene, preset=style).image.astype(int) - whole).max() <= 1


@pytest.mark.parametrize("preset", ["saccadic-4x4", PAPERS])
def test_a_large_scene_is_steered_without_holding_its_state(preset):
    camera = Camera(np.tile(skimage.data.astronaut(), (3, 4, 1)))
    observer = Observer(camera.height, camera.width, 0.17, preset)
    tracemalloc.start()
    glimpses = list(foveate.episode.saccades(camera, observer))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert len(glimpses) == 2
    assert peak < 15 * camera.height * camera.width


def test_the_picture_keeps_every_sample_and_the_networks_change_no_read(photo):
    ours, papers = (
        foveate.reconstruct(photo, preset=Saccadic(saccades="centre", networks=name))
        for name in (None, "convlstm")
    )
    read = np.any([glimpse.readout.mask() for glimpse in ours.glimpses], 0)

    assert ours.glimpses == papers.glimpses
    np.testing.assert_array_equal(ours.image[read], photo[read])


@pytest.mark.parametrize("side", [112, 224, 672])
@pytest.mark.parametrize(("row", "column"), [(0, 0), (0, 2), (2, 0)])
def test_learned_saccades_find_a_face_in_the_corner_of_a_plain_scene(side, row, column):
    scene = np.full((224, 224, 3), 170, np.uint8)
    scene[56 * row :, 56 * column :][:112, :112] = skimage.data.astronaut()[:224:2, 112:336:2]
    scene = np.asarray(Image.fromarray(scene).resize((side, side)))
    cells = {4 * (row + y) + column + x for y in (0, 1) for x in (0, 1)}
    wanted = {Window.of_cell(cell, 4, side, side) for cell in cells}

    assert len(wanted & set(foveae(foveate.reconstruct(scene, preset=Saccadic(fill=False))))) >= 3


@pytest.mark.parametrize("held", ["saccadic-convlstm", "saccadic-4x4"])
def test_a_folder_with_either_of_the_papers_networks_still_runs_them(photo, tmp_path, held):
    shutil.copy(foveate_weights.FOLDER / f"{held}.onnx", tmp_path)
    scene = photo[:64, :64]
    for preset, same in (("saccadic-4x4", PAPERS), (replace(PAPERS, networks="unet"), Saccadic())):
        np.testing.assert_array_equal(
            foveate.reconstruct(scene, preset=preset, models=tmp_path).image,
            foveate.reconstruct(scene, preset=same).image,
        )


def test_a_folder_replaces_only_the_presets_that_it_holds_files_for(photo, tmp_path):
    shutil.copy(foveate_weights.FOLDER / "saccadic-7x7.onnx", tmp_path / "saccadic-4x4.onnx")
    models, scene = Models(tmp_path).checked(), photo[:64, :64]

    for preset in ("default", "saccadic-7x7"):
        ours, shipped = (
            foveate.reconstruct(scene, preset=preset, models=m) for m in (models, None)
        )
        np.testing.assert_array_equal(ours.image, shipped.image)
    with pytest.raises(FoveateError, match="among 49 cells, but the grid has 16"):
        foveate.reconstruct(scene, preset="saccadic-4x4", models=models)
    with pytest.raises(FoveateError, match="holds no models"):
        foveate.reconstruct(scene, preset="saccadic-4x4", models=tmp_path / "nowhere")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"grid": 1}, "grid must be"),
        ({"periphery": -0.1}, "periphery must be"),
        ({"grid": None, "periphery": 0}, "above 0 without a grid"),
        ({"grid": 2, "glimpses": 5}, "one a cell"),
        ({"periphery": 0.5}, "would read 266%"),
        ({"saccades": "best"}, "saccades must be"),
        ({"networks": "lstm"}, "convlstm"),
        ({"networks": "unet", "saccades": "mine.onnx"}, "steers by the ConvLSTM"),
    ],
)
def test_a_bad_style_is_refused_by_name(options, cause):
    with pytest.raises(FoveateError, match=cause):
        Saccadic(**options)
