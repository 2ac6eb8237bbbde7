"""What `rwr` needs round its vertex program: the queries, their vertices, and the batches in which they walk."""
