"""network.yaml: reading it, checking it, and handing the planner a `Network`."""
