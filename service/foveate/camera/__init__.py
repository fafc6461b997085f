"""Scene in, samples out: the camera, its sensors and the values that cross to the observer."""
