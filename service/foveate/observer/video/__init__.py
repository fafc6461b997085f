"""The `default` preset on video: it remembers the scene, and reads what has changed."""
