"""Networks, hidden groups and answers."""
