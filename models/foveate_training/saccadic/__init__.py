"""Training the saccadic presets' networks: the ConvLSTM, the actor, and sign classifiers."""
