"""Running `compute` as machine code: the user's Python is translated, and inlined into one loop over the vertices."""
