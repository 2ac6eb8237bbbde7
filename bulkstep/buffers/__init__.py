"""Columns of numbers and text as raw buffers: between Arrow and NumPy, and the kernels that hash and sort names."""
