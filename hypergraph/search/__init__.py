"""Search spaces, and the k-NN search that gives each sample its hyperedges."""
