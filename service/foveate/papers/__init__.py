"""The simulations and experiments of the two papers that this project builds on."""
