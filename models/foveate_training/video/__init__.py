"""The recurrent network of the `default` preset on video, and its training."""
