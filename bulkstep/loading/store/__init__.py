"""Stored graphs: parsed once, then opened on any number of ranks. docs/stored-graphs.md gives the format.

A store holds the names in id order and the edges as rows by source id. So opening needs no numbering: each rank maps
the rows of one range of ids, and hands them whole to their owners. What the ranks build from them goes into a cache.

Kernels check no bounds, so nothing that comes from a file is used before its checksum has been compared.
"""
