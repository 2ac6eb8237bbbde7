"""What users hand to the library: frames, streams, other libraries' graphs, start values, and the keywords for them."""
