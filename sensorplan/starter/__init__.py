"""What `init` writes: a network.yaml that works as it stands."""
