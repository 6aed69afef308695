"""Planning from stated, independent priors: the paper's policy, the default one, and bounds."""
