"""The `windows` presets: a binned overview, then rectangles round the few things that matter."""
