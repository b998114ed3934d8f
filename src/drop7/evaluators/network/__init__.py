"""Value networks: one package for each architecture, selected by the weights file."""
