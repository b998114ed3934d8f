"""Policies that run in a subprocess."""
