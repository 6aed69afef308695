"""The policy for a model fitted to history: the station keeps a belief between queries."""
