"""Numba integration: decorators, the kernel cache, and bit and SIMD intrinsics."""

from drop7.jit.cache import on_compile
from drop7.jit.decorators import jit, kernel
from drop7.jit.memory import Struct, allocate_struct
from drop7.jit.source_digest import compute_source_digest

__all__ = ["Struct", "allocate_struct", "compute_source_digest", "jit", "kernel", "on_compile"]
