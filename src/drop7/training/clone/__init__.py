"""Supervised training of the clone on labels from a teacher policy."""
