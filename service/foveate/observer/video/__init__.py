"""The `default` preset on video: one exposure a frame, fused with what is remembered."""
