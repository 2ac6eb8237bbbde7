"""Batches of edges to a graph: encoding, numbering, distributing and cleaning."""
