"""The station's side of a query that travels from node to node through a mesh."""
