"""Tables, diagnostics, exports and the explorer of a graph."""
