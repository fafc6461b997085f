"""Training the saccade policy and the reconstructor in torch, and exporting them to ONNX."""
