"""Training in torch, and export to ONNX: one trainer, and a folder for each family of networks."""
