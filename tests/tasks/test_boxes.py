import numpy as np
import torch
from torchvision import ops

from foveate.tasks.boxes import Box, corners, merge, overlaps, shares_inside


def random_boxes(count):
    random = np.random.default_rng(0)
    starts, sizes = random.uniform(0, 60, (count, 2)), random.uniform(5, 40, (count, 2))
    return [
        Box(*start, *(start + size), random.random(), str(random.integers(2)))
        for start, size in zip(starts, sizes, strict=True)
    ]


def test_overlaps_and_merging_agree_with_torchvision():
    boxes = random_boxes(200)
    edges = torch.from_numpy(corners(boxes))
    assert np.allclose(overlaps(corners(boxes), corners(boxes[:9])), ops.box_iou(edges, edges[:9]))
    scores = torch.tensor([box.score for box in boxes], dtype=torch.float64)
    kept = ops.batched_nms(edges, scores, torch.tensor([int(box.label) for box in boxes]), 0.5)
    assert merge(boxes) == tuple(boxes[n] for n in kept)
    assert len(kept) < len(boxes)


def test_a_share_inside_is_of_the_first_box():
    small, large = corners([Box(0, 0, 2, 2)]), corners([Box(1, 0, 11, 10)])
    assert shares_inside(small, large).item() == 0.5
    assert shares_inside(large, small).item() == 0.02


def test_no_boxes_and_empty_boxes_overlap_nothing():
    point = corners([Box(1, 1, 1, 1)])
    assert overlaps(corners([]), point).shape == (0, 1)
    assert overlaps(point, point).item() == 0
    assert merge([]) == ()
    assert Box(0, 0, 1, 1).clipped(Box(5, 5, 9, 9)).area == 0
