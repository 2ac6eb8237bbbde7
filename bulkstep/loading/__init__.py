"""Batches of edges to a graph: encoding, numbering, shuffling and cleaning."""
