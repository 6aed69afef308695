"""From a network to a plan: priors, fitting, distances, tours, policies and bounds."""
