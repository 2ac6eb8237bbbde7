"""The only code that touches mpi4py: collectives, bounded exchange, launch and failure."""
