"""Compiling with numba: the `kernel` decorator, its cache, and a few machine-level helpers."""

from bulkstep.jit.cache import inline, kernel, vector_kernel

__all__ = ["inline", "kernel", "vector_kernel"]
