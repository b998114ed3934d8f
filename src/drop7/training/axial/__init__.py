"""Training of the axial network with PyTorch, an optional extra."""
