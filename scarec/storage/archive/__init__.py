"""History: everything that passed through the log."""
