"""The policy for stated priors: rules looked up by energy spent and best estimate so far."""
