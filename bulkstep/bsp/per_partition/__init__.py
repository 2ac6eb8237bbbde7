"""Programs that see all of one rank's vertices at once, as arrays: `compute_partition(self, part, step)`."""
