"""The Open Inference Protocol over HTTP, which KServe and Triton speak: messages, and a client."""
