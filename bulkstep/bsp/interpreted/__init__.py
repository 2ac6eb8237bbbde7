"""Running `compute` as ordinary Python, where print and pdb work and values may be anything that msgpack holds.

It shares no delivery code with the compiled path, so each is a check on the other.
"""
