"""Files to batches of edges, and tables to files."""
