"""Training the `default` preset's networks: the saccade policy and the reconstructor."""
