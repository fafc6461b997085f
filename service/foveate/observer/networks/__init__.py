"""Running trained networks: model folders, ONNX Runtime sessions, and tiles."""
