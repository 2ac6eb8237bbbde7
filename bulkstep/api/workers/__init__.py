"""Worker ranks for an ordinary script or notebook, which is their *driver*: what `ranks=N` starts.

The workers are a local MPI job that runs what a script under mpirun would run: every rank makes every call. The driver
sends each whole call to all of them, and rank 0 returns the answer. A graph or a table is not returned. It stays on the
workers, and the driver holds a *handle* that stands for it in later calls.

The trap is a call that ends on some ranks only, through an error or an interrupt, and leaves the others waiting inside
an exchange. A rank that waits long says so. When all the ranks that are left are waiting at once, none can ever go on,
so the driver has them give up. They then take a new communicator, since the old one holds half an exchange.
"""
