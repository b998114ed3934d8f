"""Text and plots from rows and arrays."""
