"""Record linkage: records that share a value are joined by edges, and the components are the clusters."""
