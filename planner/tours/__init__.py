"""Which nodes to visit, and in what order, for the most prize within a limit on travel."""
