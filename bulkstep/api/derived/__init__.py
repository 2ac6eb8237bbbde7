"""Graphs that are made from other graphs: subgraphs, contractions, and the edges above a threshold."""
