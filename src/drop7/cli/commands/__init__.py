"""One module per command, discovered by name. A sub-package is a group of commands.

A module has a Typer function `run_command`, whose docstring is its help, and may have
`CONTEXT_SETTINGS`. `drop7 --help` imports them all, so NumPy, Numba and the rest of drop7 are
imported with `lazy import`. Typer evaluates the annotations of `run_command`, so they must not use
a lazy name. A `Drop7Error` ends the command with its message and exit status 2.
"""
