"""Plans whose rules follow a belief and a price: from history, for a lifetime, or with an alarm."""
