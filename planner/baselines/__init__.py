"""The simple alternatives to a plan on stated priors, and their comparison on the same draws."""
