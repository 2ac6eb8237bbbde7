"""Compiling the user's code so that it gives Python's answer, or raises.

Left to itself, numba wraps integers round, cuts floats short, and reads variables that were never set. Each check
here is a branch that is never taken, and that the optimiser drops where it can.
"""
