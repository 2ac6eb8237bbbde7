"""Keeping a job within its memory: the budget, the model of what each stage needs, and edges in scratch files.

Vertex data always stays in memory. An array with an item for each edge may instead be a mapped scratch file, which
kernels cannot tell from any other array. A pass over such an array goes a window at a time, and gives the pages back
behind it. Only a pass that would jump about the file needs another way, and all of those go through `graph/band_file`.
"""
