"""The second paper for users: `monitor` and `regret`."""
