"""Reading a set of files on all ranks at once: who reads what, and whether the parts fit together."""
