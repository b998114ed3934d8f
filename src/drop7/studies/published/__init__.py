"""The experiments of drop7-bench, and their published figures."""
