"""Deciding what a file is from its first rows: its format, and which columns hold the ends, the ids and the weight."""
