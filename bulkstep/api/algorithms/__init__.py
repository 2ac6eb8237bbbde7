"""The built-in algorithms, a file each. `api/catalog.py` finds every file here, and says how to describe one."""
