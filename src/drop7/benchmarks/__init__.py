"""One module for each benchmark, found by its name; `drop7 bench` runs them.

A benchmark has a docstring and `run_benchmark(bench)`, which yields `Measurement`s. It may also
have `compute_signature()`, which quickly returns results that no refactoring or speed-up may
change. `harness` has the shared timers.
"""
