"""Training of the value network and of the clone."""
