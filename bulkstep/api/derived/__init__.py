"""Partitions that are made from others: subgraphs, contractions, and the same vertices with other edges."""
