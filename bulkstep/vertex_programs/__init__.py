"""The built-in algorithms: one short file each, written on the same public names as a user's program."""
