"""A Pregel graph engine over MPI."""

__version__ = "0.1.0"
