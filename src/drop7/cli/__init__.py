"""The `drop7` command: argument parsing and output."""

from drop7.cli.app import main

__all__ = ["main"]
