"""How the values of a run become rows: typed columns, emitted rows, edges and joins."""
