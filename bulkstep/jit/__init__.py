"""Compiling with numba: the `kernel` decorator, its cache, and a few machine-level helpers."""

from bulkstep.compile_cache import cache_folder
from bulkstep.jit.cache import inline, kernel, vector_kernel

__all__ = ["cache_folder", "inline", "kernel", "vector_kernel"]
