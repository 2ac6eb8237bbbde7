"""How a run's values become tables: typed columns, emitted rows, edges, clusters, joins and exports."""
