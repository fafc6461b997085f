"""Tracking simulated targets with one fovea. As in the paper, a camera here is a model of
observation noise and of pixels a second; `foveate.targeting.video` reads real pixels."""
