"""Samples in, picture and next readout out. Nothing here can reach a scene."""
