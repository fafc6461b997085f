"""Finding a template in a picture, and tracking what moves in a video, from glimpses alone."""
