"""Drawing a search on its scene."""

import numpy as np
from PIL import Image, ImageDraw

from foveate.arrays import Picture
from foveate.targeting.templates.finder import Finding


def annotate(scene: Picture, finding: Finding) -> Picture:
    """The scene with the scan path in yellow, and a green box round what was found."""
    image, weight = Image.fromarray(scene), max(scene.shape) // 512 + 1
    pen = ImageDraw.Draw(image)
    pen.line(finding.path, "yellow", weight)
    for centre in finding.path:
        pen.circle(centre, 3 * weight, "yellow")
    if finding.box:
        left, top, width, height = finding.box
        pen.rectangle((left, top, left + width - 1, top + height - 1), None, "lime", weight)
    return np.asarray(image)
