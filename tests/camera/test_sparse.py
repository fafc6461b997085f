import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from foveate import Camera, FoveateError, Readout
from foveate.camera.sparse import KEYS, Sparse, Window


@st.composite
def readouts(draw):
    height, width, grid = (
        draw(st.integers(1, 70)),
        draw(st.integers(1, 70)),
        draw(st.integers(1, 7)),
    )
    fovea = Window.of_cell(draw(st.integers(0, grid**2 - 1)), grid, height, width)
    periphery = draw(st.integers(0, height * width - fovea.area))
    return Sparse(height, width, fovea, periphery, draw(st.integers(0, KEYS - 1)))


@given(readouts())
def test_it_reads_the_whole_fovea_and_so_many_other_pixels_once_each(photo, readout):
    scene = photo[: readout.height, : readout.width]
    glimpse, read = Camera(scene).read(readout), readout.mask()

    assert read[readout.fovea.slices].all()
    assert read.sum() == len(glimpse.samples) == readout.fovea.area + readout.periphery
    np.testing.assert_array_equal(glimpse.draw(), scene * read[..., None])
    assert Readout.from_bytes(readout.to_bytes()) == readout


@given(st.integers(1, 90), st.integers(1, 90), st.integers(2, 9))
def test_a_grids_cells_tile_the_scene(height, width, grid):
    covered = np.zeros((height, width), int)
    for cell in range(grid**2):
        covered[Window.of_cell(cell, grid, height, width).slices] += 1
    assert (covered == 1).all()


def test_the_periphery_is_as_even_and_as_clumped_as_independent_draws():
    masks = np.array([Sparse(50, 60, Window(), 150, key).mask() for key in range(600)])
    assert stats.chisquare(masks.sum(0).ravel()).pvalue > 0.01
    for axis in range(3):  # the next key, the next row and the next column
        assert (masks & np.roll(masks, 1, axis)).mean() == pytest.approx(0.05**2, rel=0.06)


def header(side):
    return struct.pack("<BHHB", 1, side, side, 6) + b"sparse"


def test_a_stored_readout_always_names_the_same_pixels():
    readout = Readout.from_bytes(header(100) + struct.pack("<4H2I", 25, 50, 25, 25, 5, 7))
    assert readout.places.tolist() == [5599, 6094, 6802, 8341, 9923]


def test_a_huge_readout_is_counted_without_being_drawn():
    readout = Readout.from_bytes(header(65535) + struct.pack("<4H2I", 0, 0, 0, 0, 4 * 10**9, 0))
    assert readout.count == 4 * 10**9
    assert len(set(Sparse(65535, 65535, Window(9, 9, 5000, 5000), 50, KEYS - 1).places)) == 50


@pytest.mark.parametrize(
    ("geometry", "cause"),
    [
        (struct.pack("<4H2I", 5, 0, 6, 1, 0, 0), "does not fit"),
        (struct.pack("<4H2I", 0, 0, 5, 5, 76, 0), "has 75 pixels"),
        (bytes(15), "cut short"),
        (bytes(17), "malformed"),
    ],
)
def test_a_malformed_geometry_is_refused(geometry, cause):
    with pytest.raises(FoveateError, match=cause):
        Readout.from_bytes(header(10) + geometry)
