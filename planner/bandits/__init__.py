"""Experiments on the monitor: regret against the oracle, its bounds, and the figures."""
