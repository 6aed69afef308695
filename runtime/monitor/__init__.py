"""Catching events under per-node budgets: Combes, Jiang and Srikant, Bandits with Budgets."""
