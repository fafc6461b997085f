"""The loop in torch's pipelines and on Ray."""
