"""PEGASUS's two front ends: its shell, over a workspace of stored graphs, and its scripts."""
